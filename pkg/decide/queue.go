package decide

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/healthrule"
)

// RunEntry is what a Workflow needs to know of one of its runs.
type RunEntry struct {
	Name    string
	Created time.Time
	// Ticket is the resource version that the run was made with, which sorts the runs that were made in the same second.
	Ticket  string
	Trigger string
	Phase   v1alpha1.RunPhase
	// Started says that it has a cluster, whether or not its status says so yet.
	Started bool
	// Aside says that a queued run is suspended, stalled or being deleted, and so holds up no other.
	Aside    bool
	Stalled  bool
	Going    bool
	Finished time.Time
}

func textOf(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}

// EntryOf reads only a few fields of a run, since decoding all the steps of all the runs would cost much more.
func EntryOf(run *unstructured.Unstructured) RunEntry {
	entry := RunEntry{
		Name: run.GetName(), Created: run.GetCreationTimestamp().Time, Going: run.GetDeletionTimestamp() != nil,
		Ticket:  cmp.Or(textOf(run, "metadata", "annotations", assignment.AnnotationTicket), run.GetResourceVersion()),
		Trigger: textOf(run, "metadata", "labels", v1alpha1.LabelTrigger),
		Phase:   v1alpha1.RunPhase(textOf(run, "status", "phase")),
		Started: textOf(run, "status", "cluster") != "",
	}
	entry.Finished, _ = time.Parse(time.RFC3339, textOf(run, "status", "finishedAt"))
	suspended, _, _ := unstructured.NestedBool(run.Object, "spec", "suspend")
	entry.Stalled = healthrule.ConditionOf(run, v1alpha1.ConditionStalled).Status == string(metav1.ConditionTrue)
	entry.Aside = suspended || entry.Going || entry.Stalled
	return entry
}

// RunLimit returns a Workflow's maxConcurrentRuns, or nil if it has none or does not exist.
func RunLimit(workflow *unstructured.Unstructured) *int32 {
	if workflow == nil {
		return nil
	}
	if limit, set, _ := unstructured.NestedInt64(workflow.Object, "spec", "maxConcurrentRuns"); set {
		return new(int32(limit))
	}
	return nil
}

func arrival(a, b RunEntry) int {
	// If the tickets cannot be compared, the names decide.
	byTicket, _ := resourceversion.CompareResourceVersion(a.Ticket, b.Ticket)
	return cmp.Or(a.Created.Compare(b.Created), byTicket, cmp.Compare(a.Name, b.Name))
}

// Due names the queued runs that may start now: the first, for as many places as are free.
func Due(runs []RunEntry, limit *int32) (names []string) {
	free := len(runs)
	if limit != nil {
		free = int(*limit)
	}
	for _, run := range runs {
		if run.Started && !run.Phase.Ended() {
			free--
		}
	}
	for _, run := range slices.SortedFunc(slices.Values(runs), arrival) {
		if !run.Started && !run.Phase.Ended() && !run.Aside && len(names) < free {
			names = append(names, run.Name)
		}
	}
	return names
}
