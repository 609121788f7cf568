package run

import (
	"fmt"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
)

func (d *driver) report() v1alpha1.AssignmentStatus {
	detail := assignment.RunDetail{Phase: d.phase()}
	var running []string
	ended, failed := 0, 0
	for _, s := range d.steps {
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
	verdict := health.Progressing("%d of %d steps have ended; running %s", ended, len(d.steps), text.List(running, 3))
	switch {
	case detail.Phase == v1alpha1.RunSucceeded:
		verdict = health.Healthy()
	case detail.Phase.Ended():
		verdict = health.Verdict{Health: v1alpha1.HealthFailed, Reason: d.End.Reason, Message: d.End.Message}
	case d.spec.Suspend && d.End == nil && len(running) > 0:
		verdict.Message = "suspending; " + verdict.Message
	case len(running) == 0:
		verdict = health.Progressing("suspended after %d of %d steps", ended, len(d.steps))
	}
	status := local.Report(verdict)
	if verdict.Fine() {
		status.Message = text.Count(len(d.steps)-failed, "step") + " succeeded"
		if failed > 0 {
			status.Message += ", and " + text.Count(failed, "optional one") + " failed"
		}
	}
	verdict.Replicas.Wanted = 1
	if d.scheduled || detail.Phase.Ended() {
		verdict.Replicas.Scheduled = 1
	}
	status.Units = []v1alpha1.UnitStatus{local.Unit(assignment.UnitSteps, verdict)}
	status.Detail = string(text.JSON(detail))
	return status
}
