package membership_test

import (
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/kube"
)

func crd(plural string) *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{ObjectMeta: named("", plural+".nave.dev")}
}

func TestAHubWithOlderCRDsStartsNoNewerProcessAndTakesNoFreeze(t *testing.T) {
	config, err := fleet.RESTConfig(testbed.Hub)
	name := newName(t)
	rig.Must(t, err, hub.Create(t.Context(), member(name)), hub.Delete(t.Context(), crd("approvals")))
	awaitServed := func(want bool) {
		rig.Eventually(t, func() error {
			served, err := kube.Probe(t.Context(), config)
			return errors.Join(err, rig.Equal(want, slices.Contains(served, "approvals")))
		})
	}
	awaitServed(false)
	// The process ends before it stands for election, so in a rolling update it never replaces a leader that works.
	refused(t, "(approvals.nave.dev); run this version's `nave init`", "hub", "--metrics-bind-address=0", "--health-probe-bind-address=0")
	freeze := []string{"freeze", name, "--for", "1h", "--reason", "audit"}
	refused(t, "too old to keep a freeze", freeze...)
	rig.Must(t, rig.Equal("", get(t, hub, member(name)).Annotations[v1alpha1.AnnotationFrozenUntil]))

	nave(t, "init", "--no-deploy")
	awaitServed(true)
	nave(t, freeze...)
}

func TestASpokeWithAnOlderAgentTakesNoFreezeByItsOwner(t *testing.T) {
	t.Parallel()
	s, name := takeSpoke(t), newName(t)
	s.join(t, name)
	rig.Must(t, s.Patch(t.Context(), crd("assignments"), client.RawPatch(types.JSONPatchType,
		[]byte(`[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/trial"}]`))))
	freeze := []string{"freeze", name, "--for", "1h", "--reason", "audit", "--spoke-kubeconfig", s.kubeconfig}
	refused(t, "too old to keep a freeze", freeze...)
	rig.Must(t, rig.Equal("", get(t, s, &corev1.Namespace{ObjectMeta: named("", system)}).Annotations[v1alpha1.AnnotationFrozenUntil]))

	s.join(t, name)
	nave(t, freeze...)
	nave(t, "unfreeze", name, "--spoke-kubeconfig", s.kubeconfig)
}

func TestADrainIsPlannedOnAHubWhoseAssignmentsHaveNoSelectableFields(t *testing.T) {
	name := newName(t)
	rig.Must(t, hub.Create(t.Context(), member(name)),
		hub.Patch(t.Context(), crd("assignments"), client.RawPatch(types.JSONPatchType, []byte(`[{"op": "remove", "path": "/spec/versions/0/selectableFields"}]`))))
	defer nave(t, "init", "--no-deploy")
	rig.Eventually(t, func() error {
		return rig.Fails(hub.List(t.Context(), &v1alpha1.AssignmentList{}, client.MatchingFields{"status.phase": "Ready"}), "not supported")
	})
	rig.Must(t, rig.Mentions(nave(t, "plan", "--drain", name).stdout, name))
}
