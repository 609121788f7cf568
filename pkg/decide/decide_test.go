package decide_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
)

// web is the spec of an App with one component.
func web(image string, replicas int, more string) string {
	return fmt.Sprintf("components: [{name: web, replicas: %d, template: {spec: {containers: [{name: c, image: '%s'}]}}}], %s", replicas, image, more)
}

const (
	divided = "placement: {replicaMode: Divide}"
	staged  = "rollout: {stages: [{name: first, clusters: [eu]}]}"
)

func TestWhatAChangeMakesTheHubWriteAndSay(t *testing.T) {
	fail := v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseFailed, Reason: "Invalid"}
	for name, tc := range map[string]struct {
		more            string
		change          func(*fleet)
		writes, verdict string
	}{
		"nothing changes": {change: func(*fleet) {}, verdict: "True Ready"},
		"a new image":     {change: func(f *fleet) { f.apply("app", web("v2", 4, "")) }, writes: "eu Run 4, us Run 4", verdict: "False Progressing"},
		"divided replicas are scaled": {
			more: divided, change: func(f *fleet) { f.apply("app", web("v1", 6, divided)) }, writes: "eu Run 3, us Run 3", verdict: "False Progressing",
		},
		"an invalid spec leaves the last revision running": {change: func(f *fleet) { f.apply("app", web("", 4, "")) }, verdict: "False InvalidSpec stalled"},
		"an override that fails for one cluster holds the revision back from all": {
			change: func(f *fleet) {
				f.apply("app", web("v2", 4, "overrides: [{clusters: [us], jsonPatch: [{op: remove, path: /nothing}]}]"))
			},
			verdict: "False InvalidOverride stalled",
		},
		"a spec that cannot be decoded changes nothing": {
			change: func(f *fleet) {
				f.apply("app", web("", 9, ""))
				f.Unreadable = true
			},
			verdict: "False InvalidSpec stalled",
		},
		"a cluster is no longer chosen": {
			change: func(f *fleet) { f.apply("app", web("v1", 4, "placement: {clusters: [eu]}")) }, writes: "us Remove", verdict: "True Ready",
		},
		"a silent cluster is unknown, and keeps its order": {change: func(f *fleet) { f.silence("us") }, verdict: "Unknown ClusterUnknown"},
		"a cluster that leaves keeps what it runs":         {change: func(f *fleet) { f.leave("us") }, writes: "us Release", verdict: "True Ready"},
		"a spoke fails": {change: func(f *fleet) { f.report("us", fail) }, verdict: "False Invalid stalled"},
		"a spoke is degraded": {
			change:  func(f *fleet) { f.report("us", v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseDegraded}) },
			verdict: "False Unhealthy",
		},
		"a staged change reaches only the first stage": {
			more: staged, change: func(f *fleet) { f.apply("app", web("v2", 4, staged)) }, writes: "eu Run 4", verdict: "False Progressing",
		},
		"a stage that fails is rolled back": {
			more: staged,
			change: func(f *fleet) {
				f.apply("app", web("v2", 4, staged))
				f.step()
				f.report("eu", fail)
			},
			writes: "eu Run 4 back", verdict: "False RolledBack stalled",
		},
		"a spoke that holds a later order is not overruled": {change: func(f *fleet) { f.refuse("us") }, verdict: "False Rewound stalled"},
		"a resume overrules it, and keeps the data of what the hub never saw": {
			change: func(f *fleet) {
				f.refuse("us")
				f.annotate(v1alpha1.AnnotationResume, "now")
			},
			writes: "eu Run 4, us Run 4 keep", verdict: "False Progressing",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, "eu", "us")
			f.apply("app", web("v1", 4, tc.more))
			f.rest()
			tc.change(f)
			f.want("writes", f.step(), tc.writes)
			f.want("verdict", verdict(f.Resource.Status().Conditions), tc.verdict)
		})
	}
}

func TestAfterARollbackAComponentDoesNotSeemToAwaitAnUpdate(t *testing.T) {
	f := newFleet(t, "eu", "us")
	message := func() string { return f.Resource.Object().(*v1alpha1.App).Status.Components[0].Message }
	f.apply("app", web("v1", 4, staged))
	f.rest()
	f.apply("app", web("v2", 4, staged))
	f.step()
	f.want("during the update", message(), "eu: not updated yet")
	f.report("eu", v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseFailed, Reason: "Invalid"})
	f.step()
	f.rest()
	f.want("after the rollback", message(), "an earlier revision runs on eu, us")
}

func TestReadyReplicasCountOnWhicheverRevisionTheirClusterIsToRun(t *testing.T) {
	const gated = "rollout: {stages: [{name: all, requireApproval: true}]}"
	f := newFleet(t, "eu", "us")
	component := func() string {
		c := f.Resource.Object().(*v1alpha1.App).Status.Components[0]
		return fmt.Sprintf("%s %d/%d %s", c.Ready, c.ReadyReplicas, c.Replicas, c.Message)
	}
	f.apply("app", web("v1", 5, ""))
	f.rest()
	first := f.Resource.Status().Revision
	f.apply("app", web("v2", 5, gated))
	f.rest()
	f.want("while a stage awaits approval", component(), "True 10/10 an earlier revision runs on eu, us")
	f.apply("app", web("v2", 5, ""))
	f.rest()
	f.want("once it is rolled out", component(), "True 10/10 ")
	f.annotate(v1alpha1.AnnotationUndo, f.Resource.Status().Revision+"/"+first+"/x")
	f.step()
	f.want("during an undo", component(), "False 0/10 eu: not updated yet")
	f.rest()
	f.want("after it", component(), "True 10/10 an earlier revision runs on eu, us")
}

func TestAPausedRolloutIsPausedAndNotProgressing(t *testing.T) {
	for _, more := range []string{"", staged} {
		f := newFleet(t, "eu", "us")
		f.apply("app", web("v1", 4, more))
		f.rest()
		f.annotate(v1alpha1.AnnotationPaused, "true")
		f.rest()
		f.want("with nothing to roll out", verdict(f.Resource.Status().Conditions), "True Ready")
		f.apply("app", web("v2", 4, more))
		f.rest()
		f.want("with a change held back", verdict(f.Resource.Status().Conditions), "False Paused")
		f.annotate(v1alpha1.AnnotationPaused, "false")
		f.step()
		f.want("once resumed", verdict(f.Resource.Status().Conditions), "False Progressing")
	}
}

func TestAClusterThatWasSilentThroughARolloutStillWaitsForApproval(t *testing.T) {
	const gated = "rollout: {stages: [{name: first, clusters: [eu]}, {name: second, clusters: [us], requireApproval: true}]}"
	f := newFleet(t, "eu", "us")
	f.apply("app", web("v1", 1, ""))
	f.rest()
	first := f.Assignments["us"].Spec.Revision
	f.silence("us")
	f.apply("app", web("v2", 1, gated))
	f.rest()
	f.setReady("us", metav1.ConditionTrue)
	f.rest()
	f.want("the first stage", f.Assignments["eu"].Spec.Revision, f.Resource.Status().Revision)
	f.want("the second stage", f.Assignments["us"].Spec.Revision, first)
}

func TestAMoveGrowsTheNewShareBeforeItRemovesTheOld(t *testing.T) {
	f := newFleet(t, "eu", "us")
	f.apply("app", web("v1", 2, "placement: {clusters: [eu]}"))
	f.rest()
	f.apply("app", web("v1", 2, "placement: {clusters: [us]}"))
	changes := f.decide().Changes
	if len(changes) != 2 || changes[0].Effect != decide.Shrinks || changes[1].Effect != decide.Grows {
		t.Errorf("want eu to shrink and us to grow, got %+v", changes)
	}
	f.want("at first", f.step(), "eu Run 2, us Run 2")
	f.want("while us has not answered", f.step(), "")
	f.succeed("us")
	f.want("once us is ready", f.step(), "eu Remove")
	f.succeed("eu")
	f.want("once eu has finished", f.step(), "eu deleted")
}

func TestAOnceJobRunsOnOneClusterWhichIsStoredFirst(t *testing.T) {
	f := newFleet(t, "eu", "us")
	f.apply("app", "components: [{name: migrate, type: Job, job: {scope: Once}, template: {spec: {containers: [{name: c, image: v1}]}}}]")
	if !f.decide().Durable {
		t.Error("the choice of a cluster is not durable")
	}
	f.want("writes", f.step(), "eu Run 1, us Run 0")
	f.silence("eu")
	f.want("with its cluster silent", f.step(), "")
	f.want("verdict", verdict(f.Resource.Status().Conditions), "False JobLost stalled")
}

func TestReservationsAreMissingOnlyWhereRoomMatters(t *testing.T) {
	for spec, want := range map[string]bool{web("v1", 2, ""): false, web("v1", 2, "placement: {replicaMode: DivideByCapacity}"): true} {
		f := newFleet(t, "eu")
		f.apply("app", spec)
		f.Reserved = nil
		if got := decide.Decide(f.World).Missing.Reserved; got != want {
			t.Errorf("%s: want %t, got %t", spec, want, got)
		}
	}
}

func TestOnlyAStatusOfProgressCanWait(t *testing.T) {
	f := newFleet(t, "eu")
	canWait := func(when string, want bool) {
		t.Helper()
		if got := decide.CanWait(f.World, f.decide()); got != want {
			t.Errorf("%s: want %t, got %t", when, want, got)
		}
		f.step()
	}
	f.apply("bundle", "manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}]")
	canWait("sent", true)
	f.report("eu", v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseProgressing})
	canWait("progressing", true)
	f.succeed("eu")
	canWait("ready", false)
	edit := func(generation int64, spec string) {
		f.apply("bundle", spec)
		f.Resource.Object().SetGeneration(generation)
	}
	edit(2, "manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}]")
	canWait("edited", true)
	f.succeed("eu")
	canWait("ready again", false)
	edit(2, "manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: as-from-a-source}}]")
	canWait("other content in the same generation", false)
	f.succeed("eu")
	f.step()
	edit(3, "manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}], placement: {clusters: [none]}")
	canWait("edited into a fault", false)
	edit(4, "manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}]")
	canWait("mended", false)
	f.succeed("eu")
	f.step()
	f.silence("eu")
	canWait("silent", false)
}

// disturb makes one random change to the resource, a cluster or the time.
func disturb(f *fleet, random *rand.Rand) {
	cluster := f.Clusters[random.IntN(len(f.Clusters))].Name
	switch random.IntN(6) {
	case 0, 1:
		more := []string{"", divided, staged, "placement: {count: 1}", "overrides: [{clusters: [us], merge: {components: [{name: web, replicas: 1}]}}]"}
		f.apply("app", web(fmt.Sprint("v", random.IntN(3)), random.IntN(6), more[random.IntN(len(more))]))
	case 2:
		f.setReady(cluster, []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionUnknown}[random.IntN(2)])
	case 3:
		f.Now = f.Now.Add(time.Duration(random.IntN(600)) * time.Second)
	default:
		if f.Assignments[cluster] != nil {
			f.succeed(cluster)
		}
	}
}

func TestADecisionChangesNoInputAndDependsOnNothingElse(t *testing.T) {
	snapshot := func(f *fleet) string {
		var records []assignment.Record
		for _, cluster := range f.Clusters {
			if stored := f.Assignments[cluster.Name]; stored != nil {
				records = append(records, stored.Record)
			}
		}
		encoded, err := json.Marshal([]any{f.Resource.Object(), f.Assignments, records, f.History, f.Draft})
		if err != nil {
			t.Fatal(err)
		}
		return string(encoded)
	}
	for seed := range uint64(30) {
		random, f := rand.New(rand.NewPCG(seed, 0)), newFleet(t, "ap", "eu", "us")
		f.apply("app", web("v0", 3, ""))
		for step := range 30 {
			disturb(f, random)
			first := f.decide()
			before := snapshot(f)
			if second := decide.Decide(f.World); !reflect.DeepEqual(first, second) || snapshot(f) != before {
				t.Fatalf("seed %d, step %d: deciding again has changed the outcome or the world", seed, step)
			}
			f.step()
		}
	}
}
