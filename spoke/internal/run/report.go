package run

import (
	"encoding/json"
	"fmt"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
)

func (p *pass) report() (v1alpha1.AssignmentStatus, error) {
	detail := assignment.RunDetail{Phase: p.phase()}
	var running []string
	ended, failed := 0, 0
	for _, s := range p.Steps {
		detail.Steps = append(detail.Steps, s.StepStatus)
		switch {
		case s.Phase == v1alpha1.StepRunning && s.Message != "":
			running = slices.Insert(running, 0, fmt.Sprintf("%s (%s)", s.Name, s.Message))
		case s.Phase == v1alpha1.StepRunning:
			running = append(running, s.Name)
		case s.Phase == v1alpha1.StepFailed:
			failed++
		}
		if s.Phase.Ended() {
			ended++
		}
	}
	verdict := health.Progressing("%d of %d steps have ended; running %s", ended, len(p.Steps), text.List(running, 3))
	switch {
	case detail.Phase == v1alpha1.RunSucceeded:
		verdict = health.Healthy()
	case detail.Phase.Ended():
		verdict = health.Verdict{Health: v1alpha1.HealthFailed, Reason: p.Doom.Reason, Message: p.Doom.Message}
	case p.spec.Suspend && p.Doom == nil && len(running) > 0:
		verdict.Message = "suspending; " + verdict.Message
	case len(running) == 0:
		verdict = health.Progressing("suspended after %d of %d steps", ended, len(p.Steps))
	}
	status := local.Report(verdict)
	if verdict.Fine() {
		if status.Message = text.Count(len(p.Steps)-failed, "step") + " succeeded"; failed > 0 {
			status.Message += ", and " + text.Count(failed, "optional one") + " failed"
		}
	}
	if verdict.Replicas.Wanted = 1; p.scheduled || detail.Phase.Ended() {
		verdict.Replicas.Scheduled = 1
	}
	status.Units = []v1alpha1.UnitStatus{local.Unit(assignment.UnitSteps, verdict)}
	encoded, err := json.Marshal(detail)
	status.Detail = string(encoded)
	return status, err
}
