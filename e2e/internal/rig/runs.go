package rig

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"nave.dev/nave/api/v1alpha1"
)

// AwaitRun waits until a run is in a phase at its present generation, and its condition Ready mentions the words.
func (s Scene) AwaitRun(name string, phase v1alpha1.RunPhase, words ...string) *v1alpha1.WorkflowRun {
	s.T.Helper()
	return Await(s, name, func(run *v1alpha1.WorkflowRun) error {
		if run.Status.Phase != phase || run.Status.ObservedGeneration != run.Generation {
			return Expect(false, "want the run %s to be %s, got %+v", name, phase, run.Status)
		}
		ready := meta.FindStatusCondition(run.Status.Conditions, v1alpha1.ConditionReady)
		return Mentions(ready.Reason+": "+ready.Message, words...)
	})
}

// Steps sums a run's steps up, as in "fetch=Succeeded lint=Failed".
func Steps(run *v1alpha1.WorkflowRun) string {
	var each []string
	for _, step := range run.Status.Steps {
		each = append(each, step.Name+"="+string(step.Phase))
	}
	return strings.Join(each, " ")
}
