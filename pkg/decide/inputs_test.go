package decide_test

import (
	"fmt"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"pgregory.net/rapid"

	"nave.dev/nave/api/v1alpha1"
)

// setVar gives clusters the var v, or with no value takes it away.
func (f *fleet) setVar(value string, clusters ...string) {
	for _, cluster := range clusters {
		f.edit(cluster, func(spoke *v1alpha1.SpokeCluster) {
			if spoke.Spec.Vars = nil; value != "" {
				spoke.Spec.Vars = map[string]apiextensionsv1.JSON{"v": {Raw: []byte(`"` + value + `"`)}}
			}
		})
	}
}

// varying is a Bundle's spec with one value that has the var v in it.
func varying(prefix, rollout string) string {
	return "placement: {}, manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {key: '" + prefix + "=${nave.var.v}'}}]" + rollout
}

// holds returns that value on each cluster.
func (f *fleet) holds() string {
	var all []string
	for _, cluster := range f.Clusters {
		all = append(all, f.valueOn(cluster.Name))
	}
	return strings.Join(all, " ")
}

func (f *fleet) valueOn(cluster string) string {
	if !f.Assignments[cluster].Runs() {
		return "-"
	}
	_, rest, _ := strings.Cut(f.Assignments[cluster].Spec.Payload.Inline, `"key":"`)
	value, _, _ := strings.Cut(rest, `"`)
	return value
}

func (f *fleet) says(words ...string) {
	f.t.Helper()
	message := meta.FindStatusCondition(f.Resource.Status().Conditions, v1alpha1.ConditionReady).Message
	for _, word := range words {
		if !strings.Contains(message, word) {
			f.t.Errorf("want %q in %q", word, message)
		}
	}
}

const oneAtATime = ", rollout: {stages: [{name: canary, clusters: [a]}, {name: prod, clusters: [b, c], maxConcurrent: 1}]}"

func TestAMissingVariableStallsItsClusterAndHoldsUpNoOther(t *testing.T) {
	for _, rollout := range []string{"", oneAtATime} {
		f := newFleet(t, "a", "b", "c")
		f.setVar("x", "a", "c")
		f.apply("Bundle", varying("1", rollout))
		f.rest()
		f.want("at first", f.holds()+", "+verdict(f.Resource.Status().Conditions), "1=x - 1=x, False MissingVariable stalled")
		f.says("b: ConfigMap a: data.key: ${nave.var.v} is not set")

		f.setVar("y", "b")
		f.rest()
		f.want("with the variable", f.holds()+", "+verdict(f.Resource.Status().Conditions), "1=x 1=y 1=x, True Ready")

		f.setVar("", "b")
		f.apply("Bundle", varying("2", rollout))
		f.rest()
		f.want("without it again", f.holds()+", "+verdict(f.Resource.Status().Conditions), "2=x 1=y 2=x, False MissingVariable stalled")
	}
}

func TestARevisionThatNoCanaryCanTryGoesNoFurther(t *testing.T) {
	f := newFleet(t, "a", "b", "c")
	f.setVar("x", "b", "c")
	f.apply("Bundle", varying("1", oneAtATime))
	f.rest()
	f.want("the clusters", f.holds(), "- - -")
	f.want("the rollout", f.Resource.Status().Rollout.Message, "stage canary: no cluster can try the revision, since it does not render for a")
}

func TestAChangedVariableGoesStageByStageWithinMaxConcurrentAndNotDuringAPause(t *testing.T) {
	f := newFleet(t, "a", "b", "c")
	f.setVar("x", "a", "b", "c")
	f.apply("Bundle", varying("1", oneAtATime))
	f.rest()
	f.annotate(v1alpha1.AnnotationPaused, "true")
	f.setVar("y", "a", "b", "c")
	f.want("paused", f.step()+verdict(f.Resource.Status().Conditions), "False Paused")
	f.annotate(v1alpha1.AnnotationPaused, "")
	for _, cluster := range []string{"a", "b", "c"} {
		f.want("the next", f.step(), cluster+" Run")
		f.want("while that is not ready", f.step(), "")
		f.succeed(cluster)
	}
	f.want("at the end", f.step()+f.holds()+", "+verdict(f.Resource.Status().Conditions), "1=y 1=y 1=y, True Ready")
}

func TestARollbackReleasesNoVariableThatAPauseHolds(t *testing.T) {
	for _, edit := range [][3]string{{"x", "y", "1=x"}, {"x", "", "1=x"}, {"", "y", "1=default"}} {
		spec := func(version string) string {
			return strings.Replace(varying(version, oneAtATime), "nave.var.v", "nave.var.v:-default", 1)
		}
		f := newFleet(t, "a", "b", "c")
		f.setVar("x", "b", "c")
		f.setVar(edit[0], "a")
		f.apply("Bundle", spec("1"))
		f.rest()
		f.apply("Bundle", spec("2"))
		f.step()
		f.annotate(v1alpha1.AnnotationPaused, "true")
		f.setVar(edit[1], "a")
		f.report("a", v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseFailed})
		f.want(fmt.Sprintf("the rollback after %q", edit), f.step()+", "+f.holds(), "a Run back, "+edit[2]+" 1=x 1=x")
	}
}

func TestAnInputThatChangesNoObjectChangesNoOrder(t *testing.T) {
	f := newFleet(t, "a", "b")
	f.setVar("x", "a", "b")
	f.apply("Bundle", varying("1", ", overrides: [{clusters: [a], merge: {data: {key: fixed}}}]"))
	f.rest()
	f.setVar("", "a")
	f.step()
	if sequence := f.Assignments["a"].Spec.Sequence; sequence != 1 || f.holds() != "fixed 1=x" || verdict(f.Resource.Status().Conditions) != "True Ready" {
		t.Errorf("the order has the sequence %d, the clusters have %s, and the status is %v", sequence, f.holds(), f.Resource.Status().Conditions)
	}
}

func TestEveryKindTakesVariablesAndNoneInANameOrADividedCount(t *testing.T) {
	const pod = "template: {spec: {nodeSelector: {pool: '${nave.var.v}'}, containers: [{name: main, image: 'web:${nave.cluster}'}]}}"
	deployment := func(name, replicas string) string {
		return "manifests: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: '" + name + "'}, spec: {replicas: '" + replicas + "', " + pod + "}}]"
	}
	for _, c := range [][3]string{
		{"App", "placement: {count: 1}, components: [{name: web, " + pod + "}]", `"image":"web:a"`},
		{"App", "placement: {}, components: [{name: web, " + pod + "}], overrides: [{merge: {components: [{name: web, replicas: '${nave.var.n:-4}'}]}}]", `"replicas":4`},
		{"App", "placement: {}, components: [{name: web, " + pod + "}], " + deployment("other", "${nave.var.n:-4}"), `"replicas":4`},
		{"WorkerPool", "placement: {}, maxWorkers: 1, " + pod, `"pool":"x"`},
		{"Monitor", "placement: {}, selector: {matchLabels: {at: '${nave.cluster}'}}", `"at":"a"`},
		{"Bundle", "placement: {}, " + deployment("web", "${nave.var.n:-4}"), `"replicas":4`},
		{"Bundle", "placement: {}, " + deployment("web", "${nave.var.v}"), "False InvalidVariable stalled"},
		{"Bundle", "placement: {}, " + deployment("web-${nave.cluster}", "${nave.var.n:-4}"), "False InvalidManifest stalled"},
		{"Bundle", "placement: {replicaMode: Divide}, " + deployment("web", "${nave.var.n:-4}"), "False InvalidDivision stalled"},
	} {
		f := newFleet(t, "a")
		f.setVar("x", "a")
		f.edit("a", func(spoke *v1alpha1.SpokeCluster) {
			spoke.Status.Capacity.NodeLabels, spoke.Status.Capacity.NodeGroups[0].LabelSet = &v1alpha1.NodeLabels{Common: map[string]string{"pool": "x"}, Sets: []v1alpha1.LabelSet{{}}}, new(int32(0))
		})
		f.apply(c[0], c[1])
		f.rest()
		got := verdict(f.Resource.Status().Conditions)
		if f.Assignments["a"].Runs() {
			got = f.Assignments["a"].Spec.Payload.Inline
		}
		if !strings.Contains(got, c[2]) || strings.Contains(got, "${nave.") {
			t.Errorf("%s with %s: want %s, got %s: %v", c[0], c[1], c[2], got, f.Resource.Status().Conditions)
		}
	}
}

func TestThroughAnyEditsOfVariablesTheLimitsHoldAndEachClusterEndsWithItsOwn(t *testing.T) {
	clusters := []string{"a", "b", "c"}
	rapid.Check(t, func(r *rapid.T) {
		f := newFleet(t, clusters...)
		f.setVar("x", clusters...)
		f.apply("Bundle", varying("0", oneAtATime))
		f.rest()
		revision, paused := 0, false
		for range rapid.IntRange(1, 30).Draw(r, "steps") {
			cluster := rapid.SampledFrom(clusters).Draw(r, "cluster")
			switch rapid.IntRange(0, 7).Draw(r, "event") {
			case 0, 1, 2:
				f.setVar(rapid.SampledFrom([]string{"", "x", "y", "z"}).Draw(r, "value"), cluster)
			case 3:
				paused = !paused
				f.annotate(v1alpha1.AnnotationPaused, fmt.Sprint(paused))
			case 4:
				revision++
				f.apply("Bundle", varying(fmt.Sprint(revision), oneAtATime))
			default:
				f.succeed(cluster)
			}
			before := f.holds()
			f.step()
			if paused && f.holds() != before {
				r.Fatalf("during a pause, %s became %s", before, f.holds())
			}
			unready := func(cluster string) bool {
				return f.Assignments[cluster].Phase() == "" && f.spokes[cluster].Spec.Vars != nil
			}
			if unready("b") && unready("c") && f.holds() != before {
				r.Fatalf("two clusters are in mid-update, after %s became %s", before, f.holds())
			}
		}
		f.annotate(v1alpha1.AnnotationPaused, "")
		for _, cluster := range clusters {
			f.setVar(cluster, cluster)
		}
		f.rest()
		if want := fmt.Sprintf("%d=a %[1]d=b %[1]d=c", revision); f.holds() != want || verdict(f.Resource.Status().Conditions) != "True Ready" {
			r.Fatalf("want %s and Ready, got %s and %v", want, f.holds(), f.Resource.Status().Conditions)
		}
	})
}
