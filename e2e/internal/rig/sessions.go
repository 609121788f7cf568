package rig

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"nave.dev/nave/api/v1alpha1"
)

// AwaitSession waits until a Session is in a phase at its present generation, and its condition Ready mentions the words.
func (s Scene) AwaitSession(name string, phase v1alpha1.SessionPhase, words ...string) *v1alpha1.Session {
	s.T.Helper()
	return Await(s, name, func(session *v1alpha1.Session) error {
		ready := meta.FindStatusCondition(session.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || session.Status.Phase != phase || ready.ObservedGeneration != session.Generation {
			return Expect(false, "want the Session %s to be %s, got %+v", name, phase, session.Status)
		}
		return Mentions(ready.Reason+": "+ready.Message, words...)
	})
}

// AwaitWorkers waits until a pool has those counts across the fleet.
func (s Scene) AwaitWorkers(pool string, want v1alpha1.WorkerCounts) *v1alpha1.WorkerPool {
	s.T.Helper()
	return Await(s, pool, func(found *v1alpha1.WorkerPool) error { return Equal(want, found.Status.WorkerCounts) })
}
