package rollout

import (
	"cmp"
	"slices"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// soak completes a healthy stage once it has stayed healthy for its soak time, and its checks have held for as long.
func (p *planner) soak(i int) {
	s := p.stages[i]
	s.set(v1alpha1.StageComplete, "")
	if s.Soak == nil || s.Soak.Duration <= 0 || len(s.clusters) == 0 || p.passed(i) {
		return
	}
	if s.status.SoakStartedAt == nil {
		s.status.SoakStartedAt = p.timestamp()
	}
	end := s.status.SoakStartedAt.Add(s.Soak.Duration)
	over, trial := p.reached(end), p.trialOf(s)
	unproven, doubt := unprovenIn(s, trial)
	if over && unproven == "" {
		s.status.ChecksPassed = len(s.Checks) > 0
		return
	}
	waiting := "soaking until " + end.UTC().Format(time.RFC3339)
	if over {
		waiting = "waiting for the checks to hold through a whole soak on " + unproven
	}
	s.set(v1alpha1.StageSoaking, cmp.Or(doubt, waiting))
	for _, c := range s.clusters {
		if trial != nil && c.answers() {
			p.Trials[c.Name] = trial
		}
	}
}

// trialOf returns what the agents of a stage have to find out, or nil. A soak that starts again has another trial.
func (p *planner) trialOf(s *stage) *v1alpha1.Trial {
	if len(s.Checks) == 0 || s.Soak == nil || s.status.SoakStartedAt == nil || s.status.ChecksPassed {
		return nil
	}
	trial := &v1alpha1.Trial{Soak: *s.Soak, Checks: s.Checks}
	trial.ID = names.Hash(16, []byte(p.in.Revision), text.JSON(s.status.SoakStartedAt), text.JSON(trial))
	return trial
}

// verdictOn returns the zero value unless the cluster has reported on this very trial.
func (c Cluster) verdictOn(trial *v1alpha1.Trial) v1alpha1.TrialStatus {
	if trial == nil || c.Trial == nil || c.Trial.ID != trial.ID {
		return v1alpha1.TrialStatus{}
	}
	return *c.Trial
}

// unprovenIn names the clusters that have yet to pass a trial, and quotes the first that has a check which does not hold.
func unprovenIn(s *stage, trial *v1alpha1.Trial) (unproven, doubt string) {
	if trial == nil {
		return "", ""
	}
	if i := slices.IndexFunc(s.clusters, func(c Cluster) bool { return c.answers() && c.verdictOn(trial).Message != "" }); i >= 0 {
		doubt = "on " + s.clusters[i].Name + ", " + s.clusters[i].Trial.Message
	}
	return named(s.clusters, func(c Cluster) bool { return c.answers() && c.verdictOn(trial).Phase != v1alpha1.TrialPassed }), doubt
}
