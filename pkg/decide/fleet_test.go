package decide_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/names"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// fleet plays the API server and the spokes for one resource, in memory.
type fleet struct {
	t testing.TB
	decide.World
	spokes map[string]*v1alpha1.SpokeCluster
	// rendered lists each variant that a decision has asked for, as often as it has.
	rendered []string
	events   []kinds.Event
}

// newFleet returns Ready clusters, each with one empty node and no Assignment.
func newFleet(t testing.TB, clusters ...string) *fleet {
	f := &fleet{t: t, spokes: map[string]*v1alpha1.SpokeCluster{}}
	f.Now, f.Assignments, f.Reserved = epoch, map[string]*decide.Assignment{}, decide.Reserved{}
	for _, name := range clusters {
		f.spokes[name] = &v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
		f.spokes[name].Status.Capacity = &v1alpha1.Capacity{NodeGroups: []v1alpha1.NodeGroup{
			{Count: 1, Free: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")}},
		}}
		f.setReady(name, metav1.ConditionTrue)
	}
	return f
}

func (f *fleet) edit(cluster string, change func(*v1alpha1.SpokeCluster)) {
	change(f.spokes[cluster])
	f.Clusters = nil
	for _, name := range slices.Sorted(maps.Keys(f.spokes)) {
		f.Clusters = append(f.Clusters, placement.NewCluster(f.spokes[name].DeepCopy()))
	}
}

func (f *fleet) setReady(cluster string, ready metav1.ConditionStatus) {
	f.edit(cluster, func(spoke *v1alpha1.SpokeCluster) {
		spoke.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: ready, LastTransitionTime: metav1.NewTime(f.Now)}}
	})
}

func (f *fleet) silence(cluster string) { f.setReady(cluster, metav1.ConditionUnknown) }

func (f *fleet) leave(cluster string) {
	f.edit(cluster, func(spoke *v1alpha1.SpokeCluster) { spoke.DeletionTimestamp = &metav1.Time{Time: f.Now} })
}

func (f *fleet) decode(kindName, spec string) kinds.Resource {
	f.t.Helper()
	object := &unstructured.Unstructured{}
	kind, _ := kinds.Named(kindName)
	if err := yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: nave.dev/v1alpha1, kind: %s, metadata: {name: a, namespace: team}, spec: {%s}}", kind.Name, spec), object); err != nil {
		f.t.Fatal(err)
	}
	resource, err := kind.Decode(object)
	if err != nil {
		f.t.Fatal(err)
	}
	return resource
}

// apply gives the resource a new spec, which names no hub object.
func (f *fleet) apply(kind, spec string) {
	f.t.Helper()
	resource := f.decode(kind, spec)
	if f.Resource != nil {
		*resource.Status() = *f.Resource.Status()
		resource.Object().SetAnnotations(f.Resource.Object().GetAnnotations())
	}
	draft, err := (&gather.Loader{}).Draft(f.t.Context(), resource, f.History, nil)
	if err != nil {
		f.t.Fatal(err)
	}
	f.Resource, f.Draft = resource, draft
}

func (f *fleet) annotate(key, value string) {
	f.Resource.Object().SetAnnotations(map[string]string{key: value})
}

// decide decides until nothing is missing.
func (f *fleet) decide() decide.Outcome {
	f.t.Helper()
	loader := &gather.Loader{}
	for {
		outcome := decide.Decide(f.World)
		if !outcome.Missing.Any() {
			return outcome
		}
		for _, need := range outcome.Missing.Renderings {
			f.rendered = append(f.rendered, string(need.Variant))
		}
		if err := gather.NewFootprints().Supply(f.t.Context(), nil, &f.Situation, outcome.Missing.Footprints); err != nil {
			f.t.Fatal(err)
		}
		if err := loader.Supply(f.t.Context(), f.Resource, outcome.Missing.Renderings); err != nil {
			f.t.Fatal(err)
		}
	}
}

// step decides, stores the outcome, and describes its writes.
func (f *fleet) step() string {
	f.t.Helper()
	outcome := f.decide()
	if added := outcome.Revision; added != nil {
		added.Number = 1
		others := slices.DeleteFunc(f.History, func(r *revision.Revision) bool { return r.Name == added.Name })
		f.History = append(revision.History{added}, others...)
	}
	for _, stored := range f.History {
		stored.Shed()
	}
	f.Resource, f.events = outcome.Resource, append(f.events, outcome.Events...)
	return f.write(outcome.Changes)
}

// rest lets the hub and healthy spokes go on until the hub writes nothing.
func (f *fleet) rest() {
	f.t.Helper()
	for range 20 {
		for _, cluster := range f.Clusters {
			if stored := f.Assignments[cluster.Name]; stored != nil && cluster.Ready {
				f.succeed(cluster.Name)
			}
		}
		if f.step() == "" {
			return
		}
	}
	f.t.Fatal("the hub does not come to rest")
}

// write describes changes as in "eu Run 2, us Remove keep, ap deleted": a cluster, a state, and the replicas of each unit.
func (f *fleet) write(changes []decide.Change) string {
	var described []string
	for _, change := range changes {
		if change.Spec == nil {
			delete(f.Assignments, change.Cluster)
			described = append(described, change.Cluster+" deleted")
			continue
		}
		written := &v1alpha1.Assignment{ObjectMeta: metav1.ObjectMeta{Namespace: names.Mailbox(change.Cluster)}, Spec: *change.Spec}
		if stored := f.Assignments[change.Cluster]; stored != nil {
			written.Status = stored.Status
		}
		f.Assignments[change.Cluster] = decide.Parse(written)
		words := change.Cluster + " " + string(change.Spec.State)
		for _, share := range change.Spec.Share {
			words += fmt.Sprint(" ", share.Replicas)
		}
		described = append(described, words+flag(change.Spec.KeepData, " keep")+flag(change.Spec.DeleteAll, " all")+flag(change.Spec.Rollback, " back"))
	}
	return strings.Join(described, ", ")
}

func flag(set bool, word string) string {
	if set {
		return word
	}
	return ""
}

// report has a spoke answer its present order.
func (f *fleet) report(cluster string, report v1alpha1.AssignmentStatus) {
	answered := f.Assignments[cluster].DeepCopy()
	report.Sequence, report.Digest = answered.Spec.Sequence, assignment.Digest(answered.Spec.Order)
	answered.Status = report
	f.Assignments[cluster] = decide.Parse(answered)
}

func (f *fleet) succeed(cluster string) {
	report := v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseFinished}
	if f.Assignments[cluster].Runs() {
		report.Phase, report.Available = v1alpha1.PhaseReady, true
	}
	for _, share := range f.Assignments[cluster].Spec.Share {
		report.Units = append(report.Units, v1alpha1.UnitStatus{
			Name: share.Name, Phase: v1alpha1.PhaseReady, Replicas: share.Replicas, Ready: share.Replicas, Scheduled: share.Replicas,
		})
	}
	f.report(cluster, report)
}

// refuse has a spoke keep to a later order than the hub knows.
func (f *fleet) refuse(cluster string) {
	f.report(cluster, v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseRewound, Held: &v1alpha1.HeldOrder{Sequence: 9, Digest: "later", Revision: "unknown", Described: true}})
}

// verdict describes conditions as in "False Progressing" or "False InvalidSpec stalled".
func verdict(conditions []metav1.Condition) string {
	ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
	return string(ready.Status) + " " + ready.Reason + flag(meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled), " stalled")
}

func (f *fleet) want(what, got, want string) {
	f.t.Helper()
	if got != want {
		f.t.Errorf("%s: want %q, got %q", what, want, got)
	}
}
