package decide

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
)

// ReasonDeliveryFailed means that the hub's API server refuses one of nave's own writes.
const ReasonDeliveryFailed = "DeliveryFailed"

// Refused returns the conditions of a resource of any kind for which a write is refused. It starts from the stored ones, so
// that a refusal which lasts changes nothing, and takes only Available from the decided ones.
func Refused(stored, decided []metav1.Condition, generation int64, now time.Time, words string) []metav1.Condition {
	list := slices.Clone(stored)
	if available := meta.FindStatusCondition(decided, v1alpha1.ConditionAvailable); available != nil {
		meta.SetStatusCondition(&list, *available)
	}
	conditions{list: &list, generation: generation, now: now}.say(refusedWith(words))
	return list
}

func refusedWith(words string) verdict {
	return verdict{ready: metav1.ConditionFalse, stalled: true, reason: ReasonDeliveryFailed, message: words}
}

// Undelivered corrects a status for the changes that did not reach the mailboxes, given the mailboxes as they are afterwards.
func Undelivered(status *v1alpha1.FleetStatus, changes []Change, mailboxes map[string]*Assignment) {
	for _, change := range changes {
		stored := mailboxes[change.Cluster]
		i := slices.IndexFunc(status.Clusters, func(c v1alpha1.ClusterStatus) bool { return c.Name == change.Cluster })
		if i >= 0 && change.Spec != nil && (stored == nil || stored.Spec.Sequence != change.Spec.Sequence) {
			status.Clusters[i].Message = "the hub could not write its order"
		}
	}
}
