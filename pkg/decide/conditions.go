package decide

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/text"
)

// verdict is what the conditions say.
type verdict struct {
	ready metav1.ConditionStatus
	// ended says that the work is over, so that it is not reconciling although it is not ready.
	stalled, ended  bool
	reason, message string
}

// conditions writes the conditions of one generation.
type conditions struct {
	list       *[]metav1.Condition
	generation int64
	now        time.Time
}

func (c conditions) say(v verdict) {
	c.set(v1alpha1.ConditionReady, v.ready, v.reason, v.message)
	abnormal := func(kind string, holds bool) {
		if holds {
			c.set(kind, metav1.ConditionTrue, v.reason, v.message)
		} else {
			c.set(kind, metav1.ConditionFalse, "Not"+kind, "")
		}
	}
	abnormal(v1alpha1.ConditionReconciling, v.ready != metav1.ConditionTrue && !v.stalled && !v.ended)
	abnormal(v1alpha1.ConditionStalled, v.stalled)
}

// sayAll also sets Available, for a kind that is available exactly when it is ready.
func (c conditions) sayAll(v verdict) {
	c.say(v)
	c.set(v1alpha1.ConditionAvailable, v.ready, v.reason, "")
}

func (c conditions) set(kind string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(c.list, metav1.Condition{
		Type:               kind,
		Status:             status,
		Reason:             reason,
		Message:            text.Clip(message, 2*text.MaxMessage),
		ObservedGeneration: c.generation,
		LastTransitionTime: metav1.NewTime(c.now).Rfc3339Copy(),
	})
}
