package decide

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
)

// CanWait reports whether the write of an outcome's status may be put off a moment. That is so if the new status has the
// stored one's verdict, and differs only in figures that are still moving: the progress of a change, usage, or what a Monitor counts.
// It is also so for the start of an edit: the stored status then says by its generation that it is about the earlier spec.
func CanWait(world World, outcome Outcome) bool {
	stored, decided := world.Resource, outcome.Resource
	before := meta.FindStatusCondition(stored.Status().Conditions, v1alpha1.ConditionReady)
	after := meta.FindStatusCondition(decided.Status().Conditions, v1alpha1.ConditionReady)
	switch {
	case before != nil && before.Status == metav1.ConditionTrue && before.ObservedGeneration < after.ObservedGeneration:
		return after.Reason == ReasonProgressing && !slices.ContainsFunc(outcome.Events, func(event kinds.Event) bool { return event.Warning || event.Milestone })
	case len(outcome.Events) > 0:
		return false
	case before == nil:
		return after.Reason == ReasonProgressing
	case before.Reason != after.Reason || before.ObservedGeneration != after.ObservedGeneration:
		return false
	case after.Reason == ReasonProgressing:
		return true
	case world.History.Latest() != nil && world.History.Latest().Demand.WatchesOnly:
		return !equality.Semantic.DeepEqual(stored.Object(), decided.Object())
	case len(stored.Status().Clusters) != len(decided.Status().Clusters) || equality.Semantic.DeepEqual(stored.Status().Usage, decided.Status().Usage):
		return false
	}
	stored = stored.Copy()
	was, is := stored.Status(), decided.Status()
	was.Usage = is.Usage
	for i := range was.Clusters {
		was.Clusters[i].Usage = is.Clusters[i].Usage
	}
	return equality.Semantic.DeepEqual(stored.Object(), decided.Object())
}
