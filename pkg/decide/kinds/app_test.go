package kinds_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/manifest"
)

const pods = "template: {spec: {containers: [{name: main, image: web}]}}"

func TestOnlyContentIsPartOfAnAppsRevision(t *testing.T) {
	contentOf := func(spec string) string {
		content, _, err := resource(t, "app", spec).Content(&manifest.Reader{})
		if err != nil {
			t.Fatal(err)
		}
		return string(content.Spec)
	}
	base := contentOf("{components: [{name: web, " + pods + "}]}")
	for spec, same := range map[string]bool{
		"{components: [{name: web, replicas: 9, perCluster: true, type: Deployment, " + pods + "}]}":    true,
		"{placement: {count: 2}, rollout: {onFailure: Pause}, components: [{name: web, " + pods + "}]}": true,
		"{components: [{name: web, service: {ports: [{port: 80}]}, " + pods + "}]}":                     false,
	} {
		if got := contentOf(spec) == base; got != same {
			t.Errorf("%s: want same=%t", spec, same)
		}
	}
}

func TestAChangedSecretChangesOnlyTheComponentsThatUseIt(t *testing.T) {
	app := resource(t, "app", "{components: [{name: plain, "+pods+"}, "+
		"{name: keyed, template: {spec: {containers: [{name: main, image: web, envFrom: [{secretRef: {name: key}}]}]}}}]}")
	units := func(value string) map[string]string {
		rendering, err := render(app, object(t, "{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: team}, data: {key: "+value+"}}"))
		if err != nil {
			t.Fatal(err)
		}
		return rendering.Units
	}
	if before, after := units("b25l"), units("dHdv"); before["plain"] != after["plain"] || before["keyed"] == after["keyed"] {
		t.Errorf("got %v, and then %v", before, after)
	}
}

func TestAnOverrideCannotChangeWhatPlacementKnows(t *testing.T) {
	for override, words := range map[string]string{
		"merge: {components: [{name: web, type: StatefulSet}]}":  "the same on every cluster",
		"merge: {components: [{name: web, dependsOn: [other]}]}": "the same on every cluster",
		"merge: {components: [{name: web, replicas: 3}]}":        "divided",
		"merge: {components: [{name: new, " + pods + "}]}":       `no component "new"`,
		"merge: {components: [{name: [web]}]}":                   "overrides[0]",
		"jsonPatch: [{op: remove, path: /components/1}]":         "cannot be removed",
		"jsonPatch: [{op: add, path: /placement, value: {}}]":    "placement",
	} {
		_, err := render(resource(t, "app", "{placement: {replicaMode: Divide}, overrides: [{"+override+"}], "+
			"components: [{name: web, "+pods+"}, {name: other, "+pods+"}]}"))
		wantProblem(t, err, kinds.ReasonInvalidOverride, words)
	}
}

func TestAComponentIsReadyOnlyByWhatIsKnownOfWhatItsClustersAreToRun(t *testing.T) {
	report := func(cluster string, phase v1alpha1.AssignmentPhase, ready int32, edit func(*kinds.Report)) kinds.Report {
		r := kinds.Report{
			Cluster: cluster, Answered: true, Updated: true, Share: []v1alpha1.UnitShare{{Name: "web", Replicas: 2}},
			Status:      v1alpha1.AssignmentStatus{Units: []v1alpha1.UnitStatus{{Name: "web", Phase: phase, Replicas: 2, Ready: ready}}},
			NewestUnits: map[string]string{"web": "newest"},
		}
		edit(&r)
		return r
	}
	healthy := func(edit func(*kinds.Report)) kinds.Report { return report("b", v1alpha1.PhaseReady, 2, edit) }
	unchanged := func(*kinds.Report) {}
	first := report("a", v1alpha1.PhaseReady, 2, unchanged)
	type verdict struct {
		Ready                   metav1.ConditionStatus
		Replicas, ReadyReplicas int32
	}
	for name, c := range map[string]struct {
		reports []kinds.Report
		want    verdict
	}{
		"on no cluster":         {nil, verdict{"False", 0, 0}},
		"healthy":               {[]kinds.Report{first, healthy(unchanged)}, verdict{"True", 4, 4}},
		"one is degraded":       {[]kinds.Report{first, report("b", v1alpha1.PhaseDegraded, 1, unchanged)}, verdict{"False", 4, 3}},
		"one is silent":         {[]kinds.Report{first, healthy(func(r *kinds.Report) { r.Silent = true })}, verdict{"Unknown", 4, 2}},
		"one has yet to answer": {[]kinds.Report{first, healthy(func(r *kinds.Report) { r.Answered, r.Updated = false, false })}, verdict{"False", 4, 2}},
		"one is held back":      {[]kinds.Report{first, healthy(func(r *kinds.Report) { r.Updated = false })}, verdict{"True", 4, 4}},
		"one lacks it so far":   {[]kinds.Report{first, healthy(func(r *kinds.Report) { r.Earlier, r.Updated, r.Status.Units = true, false, nil })}, verdict{"False", 4, 2}},
		"one is leaving":        {[]kinds.Report{first, healthy(func(r *kinds.Report) { r.Leaving = true })}, verdict{"True", 2, 2}},
	} {
		app := resource(t, "app", "{components: [{name: web, "+pods+"}]}")
		app.Fold(assignment.Demand{}, c.reports)
		got := app.Object().(*v1alpha1.App).Status.Components[0]
		if diff := cmp.Diff(c.want, verdict{got.Ready, got.Replicas, got.ReadyReplicas}); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if events := app.Fold(assignment.Demand{}, c.reports).Events; len(events) > 0 {
			t.Errorf("%s: the same reports gave %v again", name, events)
		}
	}
}
