package dashboard

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
)

// readySince returns when an object's Ready condition last changed, or else when the object was created.
func readySince(object metav1.Object, conditions []metav1.Condition) time.Time {
	if ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady); ready != nil {
		return ready.LastTransitionTime.Time
	}
	return object.GetCreationTimestamp().Time
}

// lastProgress returns the time from which a resource that is not ready counts as waiting. Ready stays False through a
// whole rollout, so an edit, an approval and the end of a soak each start the time again. That end may be yet to come.
func lastProgress(r kinds.Resource) time.Time {
	object, status := r.Object(), r.Status()
	times := []time.Time{readySince(object, status.Conditions)}
	if deleted := object.GetDeletionTimestamp(); deleted != nil {
		times = append(times, deleted.Time)
	}
	for _, write := range object.GetManagedFields() {
		if write.Subresource != "status" && write.Time != nil {
			times = append(times, write.Time.Time)
		}
	}
	if spec := r.Policy().Rollout; spec != nil && status.Rollout != nil {
		for _, stage := range status.Rollout.Stages {
			i := slices.IndexFunc(spec.Stages, func(s v1alpha1.Stage) bool { return s.Name == stage.Name })
			if i >= 0 && spec.Stages[i].Soak != nil && stage.SoakStartedAt != nil {
				times = append(times, stage.SoakStartedAt.Add(spec.Stages[i].Soak.Duration))
			}
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}
