package apps_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
)

// tally counts writes by their verb and resource.
type tally map[string]int

// tallyOf leaves out what a namespace needs only once, and the conflict of a write that a controller's status has overtaken.
func tallyOf(s rig.Scene, writes []rig.Write) tally {
	counts := tally{}
	for _, write := range writes {
		ref := write.ObjectRef
		once := ref.Resource == "serviceaccounts" || ref.Resource == "namespaces" || ref.Resource == "rolebindings"
		overtaken := ref.Resource == "deployments" && write.ResponseStatus.Code == http.StatusConflict
		if strings.Contains(ref.Namespace+ref.Name, s.Namespace) && !once && !overtaken {
			rig.Must(s.T, rig.Expect(write.ResponseStatus.Code < 300 || write.ResponseStatus.Code == http.StatusNotFound, "%s %s was refused", write.Verb, write.RequestURI))
			if write.ResponseStatus.Code < 300 {
				counts[write.Verb+" "+strings.TrimSuffix(ref.Resource+"/"+ref.Subresource, "/")]++
			}
		}
	}
	return counts
}

// costs makes a change, and compares its writes with those wanted. Only time may add any: a status or a report of progress for each
// hold that passes, and then the events of a component that was seen unready.
func costs(s rig.Scene, kind string, change func(), onHub, onSpoke tally) {
	s.T.Helper()
	hubWrites, spokeWrites, began := s.Writes(), s.On(canary).Writes(), time.Now()
	change()
	rig.Eventually(s.T, func() error {
		got, holds := tallyOf(s, hubWrites()), int(time.Since(began)/pace.Hold)
		for write, more := range map[string]int{"patch assignments/status": 3 * holds, "patch " + kind + "s/status": holds, "create events": 2 * min(holds, 1)} {
			if got[write] -= min(max(got[write]-onHub[write], 0), more); got[write] == 0 {
				delete(got, write)
			}
		}
		if err := rig.Equal(onHub, got); err != nil {
			return err
		}
		return rig.Equal(onSpoke, tallyOf(s, spokeWrites()))
	})
}

func TestWhatACreateAnUpdateAndADeleteCostInWrites(t *testing.T) {
	t.Parallel()
	for kind, manifest := range map[string]func(image string) string{
		"App": func(image string) string {
			return flow.App("shop", "{}", flow.Components(flow.Component("web", flow.Pods(image))))
		},
		"Bundle": func(image string) string {
			return flow.Resource("Bundle", "shop", "placement: {}", flow.List("manifests", flow.Object("apps/v1", "Deployment", "shop-web",
				"spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: '"+image+"'}]}}}")))
		},
	} {
		s := fleet.Scene(t)
		stored, name, lower := s.On(canary).In(names.SystemNamespace), s.AssignmentName(kind, "shop"), strings.ToLower(kind)
		apply := func(image string) func() {
			return func() {
				s.Apply(manifest(image))
				s.AwaitReady(lower + "/shop")
			}
		}
		finalizer, status := "patch "+lower+"s", "patch "+lower+"s/status"
		costs(s, lower, apply("a:1"),
			tally{finalizer: 1, "create controllerrevisions": 1, "create assignments": 3, "patch assignments/status": 3, status: 1},
			tally{"create assignments": 1, "patch deployments": 1})
		// The one write has entered the Deployment in the ledger.
		copied := rig.Get[v1alpha1.Assignment](stored, name)
		_, ledger, err := assignment.LedgerOf(copied)
		rig.Must(t, err, rig.Equal(1, copied.Generation), rig.Mentions(string(ledger), "shop-web"))

		costs(s, lower, apply("a:2"),
			tally{"create controllerrevisions": 1, "patch assignments": 3, "patch assignments/status": 3, status: 1, "create events": 1},
			tally{"update assignments": 1, "patch deployments": 1})
		for _, place := range []rig.Scene{s.Mailbox(canary), stored} {
			rig.Must(t, rig.Equal(0, len(rig.Get[v1alpha1.Assignment](place, name).ManagedFields)))
		}

		costs(s, lower, func() {
			s.Kubectl("delete", lower, "shop")
			stored.AwaitGone(name, &v1alpha1.Assignment{})
			rig.Must(t, s.On(canary).Absent("shop-web", &appsv1.Deployment{}))
		},
			tally{"patch assignments": 3, "patch assignments/status": 3, "delete assignments": 3, "delete controllerrevisions": 2, finalizer: 1},
			tally{"update assignments": 1, "delete deployments": 1, "delete assignments": 1})
	}
}

func TestAComponentWhoseOnlyObjectIsRefusedStillScales(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	apply := func(replicas, template string) {
		s.Apply(flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", "replicas: "+replicas, template))))
	}
	apply("1", flow.Pods("web:1"))
	s.AwaitReady("app/shop")
	refused := flow.Pods("web:2", "volumeMounts: [{name: missing, mountPath: /data}]")
	apply("1", refused)
	s.AwaitStalled("app/shop", "Deployment", "shop-web", "missing")
	apply("3", refused)
	rig.Await(s.On(canary), "shop-web", rig.Replicas(3), rig.Image("web:1"))
}

func TestAServiceDoesNotChangeInFrontOfAWorkloadThatWasRefusedEarlier(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	apply := func(port, template string) {
		s.Apply(flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", "service: {ports: [{port: "+port+"}]}", template))))
	}
	apply("80", flow.Pods("web:1"))
	s.AwaitReady("app/shop")
	refused := flow.Pods("web:2", "volumeMounts: [{name: missing, mountPath: /data}]")
	for _, port := range []string{"80", "81"} {
		apply(port, refused)
		s.AwaitStalled("app/shop", "Deployment", "shop-web", "missing")
	}
	rig.Must(t, rig.Equal(80, rig.Get[corev1.Service](s.On(canary), "shop-web").Spec.Ports[0].Port))
	apply("81", flow.Pods("web:2"))
	s.AwaitReady("app/shop")
	rig.Must(t, rig.Equal(81, rig.Get[corev1.Service](s.On(canary), "shop-web").Spec.Ports[0].Port))
}
