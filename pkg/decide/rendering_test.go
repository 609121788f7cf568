package decide_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
)

// decideOn decides on a new Bundle of 8 MiB, which an override makes different for each of so many clusters.
func decideOn(t *testing.T, count int) decide.Outcome {
	t.Helper()
	var objects, clusters []string
	for i := range 16 {
		objects = append(objects, fmt.Sprintf("{apiVersion: example.com/v1, kind: Thing, metadata: {name: t%d}}", i))
	}
	overrides := []string{"{merge: {spec: {a: " + strings.Repeat("x", 512<<10) + "}}}"}
	for i := range count {
		clusters = append(clusters, fmt.Sprintf("c%02d", i))
		overrides = append(overrides, fmt.Sprintf("{clusters: [%s], target: {name: t0}, merge: {spec: {b: %d}}}", clusters[i], i))
	}
	f := newFleet(t, clusters...)
	f.apply("bundle", fmt.Sprintf("manifests: [%s], overrides: [%s]", strings.Join(objects, ", "), strings.Join(overrides, ", ")))
	return f.decide()
}

func TestAllVariantsOfARevisionHaveATotalOfTheirOwn(t *testing.T) {
	if outcome := decideOn(t, 5); len(outcome.Changes) != 5 {
		t.Errorf("40 MiB for five clusters: got %d orders", len(outcome.Changes))
	}
	outcome := decideOn(t, 40)
	stalled := meta.FindStatusCondition(outcome.Resource.Status().Conditions, v1alpha1.ConditionStalled)
	if len(outcome.Changes) > 0 || outcome.Revision != nil || stalled.Reason != kinds.ReasonInvalidOverride || !strings.Contains(stalled.Message, "256 MiB") {
		t.Errorf("320 MiB for forty clusters: got %d orders and %+v", len(outcome.Changes), stalled)
	}
}

func TestPlacementKnowsOfDataBeforeAnyClusterHasIt(t *testing.T) {
	for kind, want := range map[string]bool{"ConfigMap": false, "PersistentVolumeClaim": true} {
		f := newFleet(t)
		f.apply("bundle", "manifests: [{apiVersion: v1, kind: "+kind+", metadata: {name: a}}]")
		if request, placed := decide.PlacementRequest(f.World); !placed || request.HoldsData != want {
			t.Errorf("with a %s: placed is %t, and the request is %+v", kind, placed, request)
		}
	}
}

func TestEachVariantIsRenderedOnceAndSharesNothingWithAnother(t *testing.T) {
	f := newFleet(t, "ap", "eu-1", "eu-2", "us")
	f.apply("bundle", `manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {key: base}}], overrides: [
		{clusters: [eu-1, eu-2], merge: {data: {key: europe}}},
		{clusters: [us], jsonPatch: [{op: test, path: /metadata, value: {name: a}}, {op: test, path: /data/key, value: base}]}]`)
	f.rest()
	f.want("rendered besides the draft itself", strings.Join(f.rendered, " "), "0 1")
	f.want("verdict", verdict(f.Resource.Status().Conditions), "True Ready")
	for cluster, want := range map[string]string{"ap": "base", "eu-1": "europe", "eu-2": "europe", "us": "base"} {
		if inline := f.Assignments[cluster].Spec.Payload.Inline; !strings.Contains(inline, `"key":"`+want+`"`) {
			t.Errorf("%s: want %s, got %s", cluster, want, inline)
		}
	}
}
