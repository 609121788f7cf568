package compat_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
)

func TestWhatEachReleaseStoredRunsOnUntouched(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
		s := newFleet(t)
		there := s.On(spoke)
		startHub, startAgent := s.Stop(testbed.Hub), s.Stop(spoke)
		onHub, onSpoke := load(s, r), load(there, r)
		for _, object := range onHub {
			// The fleet has a member of that name, with a credential of its own.
			if object.GetKind() == "SpokeCluster" {
				object.SetName("former-" + object.GetName())
			}
		}
		// Only the ledger then says that this Job and this step have run.
		onSpoke = onSpoke.without("Job shop/seed", "Pod shop/going-first-")
		onHub.plant(s)
		onSpoke.plant(there)
		hubWrites, spokeWrites := s.Writes(), there.Writes()

		t.Log("An order to remove, which comes before the agent has run, has only the stored inventory to go by")
		startHub()
		orderRemoval(s, "leaving")
		startAgent()
		there.AwaitGone("leaving", &corev1.ConfigMap{})
		onSpoke = onSpoke.without("ConfigMap shop/leaving")

		t.Log("The hub takes up each resource, and the agent each order, with nothing to change")
		for _, resource := range placed {
			s.Kubectl("patch", resource, "--type=json", "--patch", `[{"op": "add", "path": "/spec/placement/count", "value": 1}]`)
		}
		awaitSettled(s)
		s.AwaitHeartbeats(spoke, 6)
		changed := slices.DeleteFunc(spokeWrites(), func(w rig.Write) bool {
			// A worker or a step's pod gets the annotations for node autoscalers. Its identity below shows that it is the same pod.
			annotated := w.ObjectRef.Resource == "pods" && w.Verb == "patch"
			return annotated || w.ObjectRef.Namespace != tenant || w.DryRun() || w.ObjectRef.Resource == "rolebindings" || w.ObjectRef.Name == "leaving"
		})
		added := slices.DeleteFunc(hubWrites(), func(w rig.Write) bool {
			return !w.Created() || !slices.Contains([]string{"controllerrevisions", "assignments", "secrets"}, w.ObjectRef.Resource)
		})
		rig.Must(t, rig.Expect(len(changed)+len(added) == 0, "the spoke got the writes %+v, and the hub %+v", changed, added),
			rig.Equal(onSpoke.identities(), gather(there).identities()))

		t.Log("The agent repairs from the orders that it holds")
		for name, object := range map[string]client.Object{"shop-web": &corev1.Service{}, "plain": &appsv1.Deployment{}} {
			rig.Must(t, there.Fetch(name, object))
			there.Delete(object)
			uid := object.GetUID()
			rig.Eventually(t, func() error {
				return rig.Expect(there.Fetch(name, object) == nil && object.GetUID() != uid, "%s has not come back", name)
			})
		}

		t.Log("The run goes on from its step, the Session keeps its worker, and the earlier revision can be gone back to")
		for _, pod := range there.Pods(client.MatchingLabels{testbed.ManualLabel: "true"}) {
			there.Play(&pod, rig.Exited(0))
		}
		s.AwaitRun("going", v1alpha1.RunSucceeded)
		worker := s.AwaitSession("debug", v1alpha1.SessionActive).Status.Pod
		s.Kubectl("delete", "session/debug")
		there.AwaitGone(worker, &corev1.Pod{})
		s.Nave("rollout", "undo", "app/shop")
		rig.Await(there, "shop-web", rig.Image("web:1"))

		t.Log("That order has taken the ledger along into the present format")
		rig.Await(there.In("nave-system"), s.AssignmentName("App", "shop"), func(a *v1alpha1.Assignment) error {
			a.Status.Ledger = nil
			_, ledger, err := assignment.LedgerOf(a)
			return errors.Join(err, rig.Mentions(string(ledger), "shop-web"))
		})

		t.Log("Deletion leaves nothing behind")
		s.Kubectl("delete", "app/shop", "bundle/plain", "clusterbundle/policy", "workerpool/shells", "workflowruns/going", "workflowruns/done")
		rig.Eventually(t, func() error {
			left := slices.DeleteFunc(gather(there), func(object *unstructured.Unstructured) bool { return object.GetLabels()[v1alpha1.LabelOwner] == "" })
			return rig.Equal([]string(nil), left.identities())
		})
	})
}

// orderRemoval deletes a Bundle, and stores the order to remove it on the spoke, as a courier would just before it stopped.
func orderRemoval(s rig.Scene, bundle string) {
	s.Kubectl("delete", "bundle", bundle, "--wait=false")
	name := s.AssignmentName("Bundle", bundle)
	order := rig.Await(s.Mailbox(spoke), name, func(a *v1alpha1.Assignment) error { return rig.Equal(v1alpha1.StateRemove, a.Spec.State) })
	there := s.On(spoke).In("nave-system")
	held := rig.Get[v1alpha1.Assignment](there, name)
	order.Spec.Record, order.Spec.Follows = held.Spec.Record, nil
	held.Spec = order.Spec
	rig.Must(s.T, there.Client().Update(s.T.Context(), held))
}

// without leaves out the objects whose descriptions start so.
func (objects stored) without(prefixes ...string) stored {
	return slices.DeleteFunc(slices.Clone(objects), func(object *unstructured.Unstructured) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(kube.Describe(object), prefix) })
	})
}

// identities lists what would differ if an object had been changed, or made anew.
func (objects stored) identities() (lines []string) {
	for _, object := range objects {
		if object.GetKind() != "Assignment" {
			lines = append(lines, fmt.Sprint(kube.Describe(object), " ", object.GetUID(), " ", object.GetGeneration()))
		}
	}
	slices.Sort(lines)
	return lines
}
