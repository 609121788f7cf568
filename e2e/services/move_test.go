package services_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/names"
)

// start plays the kubelet of a manual pod, and gives the pod an address too.
func start(spoke rig.Scene, pod *corev1.Pod) {
	spoke.T.Helper()
	address := client.RawPatch(types.MergePatchType, []byte(`{"status":{"podIP":"10.244.9.9","podIPs":[{"ip":"10.244.9.9"}]}}`))
	spoke.Play(pod, rig.Running())
	rig.Must(spoke.T, spoke.Client().Status().Patch(spoke.T.Context(), pod, address))
}

func TestWorkThatMovesKeepsItsNameAndAddressOnBothClustersAndIsWithdrawnBeforeItGoes(t *testing.T) {
	s := exposed(t)
	s.Apply(stock("{count: 1, clusters: ["+prodA+", "+prodB+"], prefer: [{clusters: ["+prodA+"], weight: 1}]}", 1, flow.ManualPods("api:1")))
	start(s.On(prodA), s.On(prodA).AwaitPendingPod(rig.Of("api")))
	s.AwaitReady("app/stock")
	awaitBorrowed(s.On(prodB), "stock-api", prodA)
	before := map[string]*corev1.Service{prodA: rig.Get[corev1.Service](s.On(prodA), "stock-api"), prodB: rig.Get[corev1.Service](s.On(prodB), "stock-api")}
	writes := map[string]func() []rig.Write{canary: s.On(canary).Writes(), prodA: s.On(prodA).Writes(), prodB: s.On(prodB).Writes()}

	drain := s.StartNave("drain", prodA)
	arriving := s.On(prodB).AwaitPendingPod(rig.Of("api"))
	awaitExport(s.On(prodB), "stock-api", "Ready", metav1.ConditionTrue, "no ready endpoint")
	// The App has the Service now, which still leads to the old cluster.
	taken := rig.Get[corev1.Service](s.On(prodB), "stock-api")
	rig.Must(t, rig.Equal("api", taken.Spec.Selector[v1alpha1.LabelComponent]), rig.Equal(0, len(taken.OwnerReferences)),
		rig.Equal("", taken.Annotations[v1alpha1.AnnotationAdopted]), rig.Equal(0, len(deleted(writes[prodB](), s, "endpointslices"))))
	awaitBorrowed(s.On(prodB), "stock-api", prodA)

	start(s.On(prodB), arriving)
	rig.Must(t, rig.Expect(drain.AwaitExit() == 0, "the drain has failed:\n%s", drain.Printed()))
	awaitBorrowed(s.On(prodB), "stock-api")
	awaitBorrowed(s.On(prodA), "stock-api", prodB)
	for cluster, was := range before {
		is := rig.Get[corev1.Service](s.On(cluster), "stock-api")
		rig.Must(t, rig.Equal(was.UID, is.UID), rig.Equal(was.Spec.ClusterIP, is.Spec.ClusterIP))
	}
	// The endpoints of the pods that have gone do not linger.
	rig.Eventually(t, func() error {
		var list discoveryv1.EndpointSliceList
		rig.Must(t, s.On(prodA).Client().List(t.Context(), &list, client.InNamespace(s.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: "stock-api"}))
		return rig.Equal(1, len(list.Items))
	})
	removal := deleted(writes[prodA](), s, "deployments")[0].Received
	withdrawals := deleted(writes[canary](), s, "endpointslices")
	rig.Must(t, rig.Equal(2, len(withdrawals)))
	for _, withdrawal := range withdrawals {
		rig.Must(t, rig.Expect(withdrawal.Received.Before(removal), "the pods were removed at %s, and the importer followed at %s", removal, withdrawal.Received))
	}
	lent := slices.IndexFunc(writes[prodA](), func(w rig.Write) bool { return strings.HasPrefix(w.ObjectRef.Name, "stock-api-plain-") })
	rig.Must(t, rig.Expect(writes[prodA]()[lent].Received.Before(removal), "the old cluster's own callers had nowhere to go"))
}

// deleted returns the deletions of one resource in the namespace that succeeded.
func deleted(writes []rig.Write, s rig.Scene, resource string) []rig.Write {
	return slices.DeleteFunc(writes, func(w rig.Write) bool {
		return w.Verb != "delete" || w.ObjectRef.Resource != resource || w.ObjectRef.Namespace != s.Namespace || w.ResponseStatus.Code != http.StatusOK
	})
}

func TestADrainWaitsWhileNoOtherClusterExposesTheService(t *testing.T) {
	s := exposed(t)
	setSpec(s, prodB, "null")
	s.Apply(stock("{replicaMode: Divide, clusters: ["+prodA+", "+prodB+"]}", 4))
	awaitSources(s.On(canary), "stock-api", prodA)
	drain := s.StartNave("drain", prodA)
	drain.AwaitLine("keeps its replicas until another cluster serves the exported Service stock-api")
	rig.Must(t, rig.Equal([]int32{0, 2, 4}, s.Shares("stock-api")))
	setSpec(s, prodB, nodePorts)
	rig.Must(t, rig.Expect(drain.AwaitExit() == 0, "the drain has failed:\n%s", drain.Printed()))
	awaitSources(s.On(canary), "stock-api", prodB)
}

func TestASilentClusterKeepsItsCallersUntilFailoverAfterAndTheLastOneForGood(t *testing.T) {
	s := exposed(t)
	s.Apply(stock("{clusters: ["+prodA+", "+prodB+"], failover: {after: 1h}}", 1))
	s.Apply(flow.App("only", "{clusters: ["+prodA+"], failover: {after: 1s}}",
		flow.Components(flow.Component("api", "export: true", "service: {ports: [{port: 80}]}", flow.Pods("api:1")))))
	awaitSources(s.On(canary), "stock-api", prodA, prodB)
	awaitSources(s.On(canary), "only-api", prodA)
	s.AwaitReady("app/stock")
	s.AwaitReady("app/only")

	written := linkWrites(s)
	back := s.Silence(prodA)
	s.AwaitHeartbeats(canary, 6)
	rig.Must(t, rig.Equal(0, written()))
	s.Apply(stock("{clusters: ["+prodA+", "+prodB+"], failover: {after: 1s}}", 1))
	awaitSources(s.On(canary), "stock-api", prodB)
	awaitSources(s.On(canary), "only-api", prodA)
	rig.Eventually(t, func() error { return rig.Equal(len(fleet.Spokes()), written()) })
	back()
	awaitSources(s.On(canary), "stock-api", prodA, prodB)
}

func TestAnImportIsRepairedWithoutTheHubAndOutlivesItsLink(t *testing.T) {
	s := exposed(t)
	s.Apply(stock("{clusters: ["+prodA+"]}", 1))
	awaitSources(s.On(canary), "stock-api", prodA)
	s.AwaitReady("app/stock")
	importer, name := s.On(canary), names.ServiceLink(s.Namespace, "stock-api")
	want, derived := borrowed(importer, "stock-api"), services(importer)["import"]

	// A new hub has no links. The agent starts again meanwhile, and so remembers nothing either.
	startHub := s.Stop(testbed.Hub)
	for _, cluster := range fleet.Spokes() {
		s.Delete(rig.Await[v1alpha1.ServiceLink](s.Mailbox(cluster), name))
	}
	s.Stop(canary)()
	importer.Kubectl("delete", "endpointslices", "--all")
	importer.Kubectl("delete", "service", "stock-api")
	rig.Await[corev1.Service](importer, "stock-api")
	rig.Eventually(t, func() error {
		return errors.Join(rig.Equal(want, borrowed(importer, "stock-api")), rig.Equal(want, borrowed(importer, derived.Name)))
	})

	writes := s.SpokeWrites("services")
	startHub()
	rig.Await[v1alpha1.ServiceLink](s.Mailbox(canary), name)
	awaitExport(s.On(prodA), "stock-api", "Ready", metav1.ConditionTrue, "callers are sent")
	rig.Must(t, rig.Equal(0, len(deleted(writes(), s, "services"))), rig.Equal(want, borrowed(importer, "stock-api")))

	// A restart of the hub or of an exporter's agent rewrites nothing.
	rig.Await[v1alpha1.ServiceLink](s.Mailbox(prodB), name)
	s.AwaitHeartbeats(canary, 2)
	written, writes := linkWrites(s), s.SpokeWrites("services")
	s.Stop(testbed.Hub)()
	s.Stop(prodA)()
	s.Apply(stock("{clusters: ["+prodA+"]}", 2))
	rig.Await(s.On(prodA), "stock-api", func(d *appsv1.Deployment) error { return rig.Equal(2, d.Status.ReadyReplicas) })
	s.AwaitReady("app/stock")
	s.AwaitHeartbeats(prodA, 2)
	rig.Must(t, rig.Equal(0, written()), rig.Equal(0, len(writes())))
}

func TestASingletonsServiceKeepsItsAddressesWhileNoClusterRunsIt(t *testing.T) {
	s := exposed(t)
	s.Apply(stock("{count: 1, atMostOnce: true, clusters: ["+prodA+", "+prodB+"], prefer: [{clusters: ["+prodA+"], weight: 1}]}", 1))
	for _, cluster := range fleet.Spokes() {
		awaitSources(s.On(cluster), "stock-api", prodA)
	}
	s.AwaitReady("app/stock")
	writes := s.SpokeWrites("services")
	// The work has no cluster for as long as this agent is away.
	restart := s.Stop(prodB)
	drain := s.StartNave("drain", prodA)
	awaitSources(s.On(canary), "stock-api")
	restart()
	awaitSources(s.On(canary), "stock-api", prodB)
	drain.AwaitExit()
	for _, write := range deleted(writes(), s, "services") {
		rig.Must(t, rig.Mentions(write.ObjectRef.Name, "-export-"))
	}
	s.Kubectl("delete", "app", "stock")
	s.On(canary).AwaitGone("stock-api", &corev1.Service{})
	s.AwaitCluster(prodB, metav1.ConditionTrue)
}
