package bundles_test

import (
	"fmt"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/pkg/names"
)

func TestNothingOfAnOrderIsCarriedOutOrRememberedUntilItIsStored(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	jobs := spoke.Creations("jobs")
	s.Apply(bundle("shop", manifests(job("seed", flow.Pods("seed:1")), configMap("settings", "1"), configMap("dropped", "1"))))
	s.AwaitReady("bundle/shop")
	// Only the ledger then says that the Job has run.
	spoke.Kubectl("delete", "job", "seed")

	lift := spoke.Deny("assignments.nave.dev", "not on a Friday")
	s.Apply(bundle("shop", manifests(job("seed", flow.Pods("seed:2")), configMap("settings", "2"))))
	s.AwaitStalled("bundle/shop", "StoreRefused", "not on a Friday")
	spoke.Kubectl("delete", "configmap", "settings")
	rig.Await(spoke, "settings", holds("1"))
	rig.Must(t, spoke.Fetch("dropped", &corev1.ConfigMap{}), spoke.Absent("seed", &batchv1.Job{}), rig.Equal(1, jobs()))

	lift()
	s.AwaitReady("bundle/shop")
	rig.Await(spoke, "settings", holds("2"))
	spoke.AwaitGone("dropped", &corev1.ConfigMap{})
	rig.Must(t, rig.Equal(2, jobs()))
}

func TestADamagedRecordNeverReadsAsAnEmptyLedger(t *testing.T) {
	s := fleet.Scene(t)
	s.Apply(bundle("shop", manifests(configMap("settings", "1"))))
	s.AwaitReady("bundle/shop")
	start, system := s.Stop(eu), s.On(eu).In(names.SystemNamespace)
	stored := rig.Get[v1alpha1.Assignment](system, s.AssignmentName("Bundle", "shop"))
	system.Patch(stored, `{"spec": {"record": "{damaged"}}`)
	start()
	s.AwaitStalled("bundle/shop", "InventoryUnreadable")
	s.Apply(bundle("shop", manifests(configMap("settings", "2"))))
	s.AwaitStalled("bundle/shop", "InventoryUnreadable", "delete the Assignment")
	rig.Await(s.On(eu), "settings", holds("1"))

	system.Delete(stored)
	rig.Await(s.On(eu), "settings", holds("2"))
	s.AwaitReady("bundle/shop")
}

// largeBundle has a ServiceAccount and a ConfigMap of its own name.
func largeBundle(name string) string {
	return bundle(name, manifests(flow.Object("v1", "ServiceAccount", name), configMap(name, strings.Repeat("x", 130<<10))))
}

func TestATenantsLargeBundlesLeaveTheAgentsWorkersToOthers(t *testing.T) {
	t.Parallel()
	slow, other := fleet.Scene(t), fleet.Scene(t)
	slow.Apply(largeBundle("first"))
	slow.AwaitReady("bundle/first")
	waiting, failed, lift := slow.On(eu).Stall("serviceaccounts")
	// These are more than the agent has workers.
	for i := range 10 {
		slow.Apply(largeBundle(fmt.Sprint("page-", i)))
	}
	rig.Await[v1alpha1.Assignment](slow.Mailbox(eu), slow.AssignmentName("Bundle", "page-9"))
	rig.Eventually(t, func() error { return rig.Expect(waiting.Load() > 0, "no write waits") })

	other.Apply(largeBundle("quick"))
	other.AwaitReady("bundle/quick")
	rig.Must(t, rig.Expect(waiting.Load()-failed.Load() <= 1, "%d of one tenant's large bundles are applied at once", waiting.Load()-failed.Load()))
	lift()
	slow.AwaitReady("bundle/page-9")
}

func TestABundleWaitsForADependencyWhoseNewOrderIsNotStoredYet(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	base := func(version string) string { return bundle("base", manifests(configMap("schema", version))) }
	site := func(version string) string {
		return bundle("site", "dependsOn: [{kind: Bundle, name: base}]", manifests(configMap("page", version)))
	}
	s.Apply(flow.Documents(base("1"), site("1")))
	s.AwaitReady("bundle/site")

	waiting, _, lift := spoke.Stall("assignments.nave.dev", "request.name.endsWith('.base')")
	s.Apply(base("2"))
	rig.Eventually(t, func() error { return rig.Expect(waiting.Load() > 0, "no write waits") })
	s.Apply(site("2"))
	s.AwaitNotReady("bundle/site", "waiting for Bundle base to be ready")
	rig.Await(spoke, "page", holds("1"))
	lift()
	rig.Await(spoke, "page", holds("2"))
}

func TestAnOrderThatWaitsForItsTurnGivesWayToTheNext(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.Apply(largeBundle("first"))
	s.AwaitReady("bundle/first")
	waiting, _, lift := spoke.Stall("serviceaccounts")
	s.Apply(largeBundle("slow"))
	rig.Eventually(t, func() error { return rig.Expect(waiting.Load() > 0, "no write waits") })
	s.Apply(largeBundle("shop"))
	rig.Await[v1alpha1.Assignment](s.Mailbox(eu), s.AssignmentName("Bundle", "shop"))
	s.AwaitHeartbeats(eu, 2)

	s.Apply(bundle("shop", manifests(configMap("settings", "2"))))
	s.AwaitReady("bundle/shop")
	rig.Must(t, rig.Equal(1, rig.Get[v1alpha1.Assignment](spoke.In(names.SystemNamespace), s.AssignmentName("Bundle", "shop")).Generation))
	lift()
	s.AwaitReady("bundle/slow")
}
