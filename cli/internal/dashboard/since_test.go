package dashboard

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
)

func TestAWaitStartsAgainWithAUsersWriteAndAfterASoakButNotWithAStatus(t *testing.T) {
	at := func(minute int64) *metav1.Time { return new(metav1.Unix(60*minute, 0)) }
	kind, err := kinds.Named("App")
	expect(t, "the kind", nil, err)
	r := kind.New()
	app := r.Object().(*v1alpha1.App)

	app.CreationTimestamp = *at(1)
	expect(t, "before any status", at(1).Time, lastProgress(r))
	app.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, LastTransitionTime: *at(2)}}
	app.ManagedFields = []metav1.ManagedFieldsEntry{{Time: at(1)}, {Subresource: "status", Time: at(9)}}
	expect(t, "once it is not ready", at(2).Time, lastProgress(r))
	app.ManagedFields[0].Time = at(3)
	expect(t, "after an approval", at(3).Time, lastProgress(r))
	app.Spec.Rollout = &v1alpha1.Rollout{Stages: []v1alpha1.Stage{{Name: "canary", Soak: &metav1.Duration{Duration: time.Hour}}}}
	app.Status.Rollout = &v1alpha1.RolloutStatus{Stages: []v1alpha1.StageStatus{{Name: "canary", SoakStartedAt: at(4)}}}
	expect(t, "with a soak", at(64).Time, lastProgress(r))
}
