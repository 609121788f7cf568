package decide

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
)

// decideOn decides on a new Bundle of 8 MiB, which an override makes different for each of so many clusters.
func decideOn(t *testing.T, clusters int) (Outcome, *v1alpha1.FleetStatus) {
	t.Helper()
	world := World{History: &revision.History{}, Now: time.Now()}
	var objects, overrides []string
	for i := range 16 {
		objects = append(objects, fmt.Sprintf("{apiVersion: example.com/v1, kind: Thing, metadata: {name: t%d}}", i))
	}
	overrides = append(overrides, "{merge: {spec: {a: "+strings.Repeat("x", 512<<10)+"}}}")
	for i := range clusters {
		spoke := &v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("c%02d", i)}}
		spoke.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}}
		world.Clusters = append(world.Clusters, placement.NewCluster(spoke))
		overrides = append(overrides, fmt.Sprintf("{clusters: [%s], target: {name: t0}, merge: {spec: {b: %d}}}", spoke.Name, i))
	}
	world.Place = func(request placement.Request) placement.Decision {
		return placement.Decide(placement.Fleet{Clusters: world.Clusters}, request)
	}
	draftBundle(t, &world, objects, overrides)
	outcome, err := Decide(t.Context(), world)
	if err != nil {
		t.Fatal(err)
	}
	return outcome, world.Resource.Status()
}

// draftBundle gives a world a new Bundle.
func draftBundle(t *testing.T, world *World, objects, overrides []string) {
	t.Helper()
	object := &unstructured.Unstructured{}
	err := yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: nave.dev/v1alpha1, kind: Bundle, metadata: {name: a, namespace: team}, spec: {manifests: [%s], overrides: [%s]}}",
		strings.Join(objects, ", "), strings.Join(overrides, ", ")), object)
	kind, _ := kinds.Named("bundle")
	if err == nil {
		world.Resource, err = kind.Decode(object)
	}
	if err == nil {
		world.Draft, err = revision.Gather(t.Context(), revision.Hub{}, world.Resource, world.History)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestPlacementKnowsOfDataBeforeAnyClusterHasIt(t *testing.T) {
	for kind, want := range map[string]bool{"ConfigMap": false, "PersistentVolumeClaim": true} {
		world := World{History: &revision.History{}}
		draftBundle(t, &world, []string{"{apiVersion: v1, kind: " + kind + ", metadata: {name: a}}"}, nil)
		if request, placed := PlacementRequest(world); !placed || request.HoldsData != want {
			t.Errorf("with a %s: placed is %t, and the request is %+v", kind, placed, request)
		}
	}
}

func TestAllVariantsOfARevisionHaveATotalOfTheirOwn(t *testing.T) {
	if outcome, _ := decideOn(t, 5); len(outcome.Changes) != 5 {
		t.Errorf("40 MiB for five clusters: got %d orders", len(outcome.Changes))
	}
	outcome, status := decideOn(t, 40)
	stalled := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled)
	if len(outcome.Changes) > 0 || outcome.Revision != nil || stalled.Reason != kinds.ReasonInvalidOverride || !strings.Contains(stalled.Message, "256 MiB") {
		t.Errorf("320 MiB for forty clusters: got %d orders and %+v", len(outcome.Changes), stalled)
	}
}
