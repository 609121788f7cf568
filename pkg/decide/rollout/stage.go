package rollout

import (
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/text"
)

// A stage joins a stage's spec, its clusters and its progress.
type stage struct {
	v1alpha1.Stage

	clusters []Cluster
	status   v1alpha1.StageStatus
}

// stagesOf returns the stages of a spec with the implicit last one.
func stagesOf(spec *v1alpha1.Rollout) []v1alpha1.Stage {
	var stages []v1alpha1.Stage
	if spec != nil {
		stages = slices.Clone(spec.Stages)
	}
	rest := v1alpha1.Stage{Name: "rest"}
	if slices.ContainsFunc(stages, func(s v1alpha1.Stage) bool { return s.Name == rest.Name }) {
		rest.Name = "(rest)" // The schema allows no stage this name.
	}
	return append(stages, rest)
}

// groupByStage finds each stage's stored progress by name, since the stages may be edited in mid-rollout.
func groupByStage(spec *v1alpha1.Rollout, members []Cluster, stored []v1alpha1.StageStatus) []*stage {
	var stages []*stage
	for _, s := range stagesOf(spec) {
		status := v1alpha1.StageStatus{Name: s.Name, Phase: v1alpha1.StagePending}
		if i := slices.IndexFunc(stored, func(old v1alpha1.StageStatus) bool { return old.Name == s.Name }); i >= 0 {
			status = stored[i]
		}
		stages = append(stages, &stage{Stage: s, status: status})
	}
	for _, c := range members {
		s := stages[min(max(c.Stage, 0), len(stages)-1)]
		s.clusters = append(s.clusters, c)
	}
	return stages
}

func (s *stage) set(phase v1alpha1.StagePhase, message string) {
	s.status.Phase, s.status.Message = phase, message
}

// interrupt sets the phase of a stage that is not known to be healthy, and restarts its soak time.
func (s *stage) interrupt(phase v1alpha1.StagePhase, message string) {
	s.set(phase, message)
	s.status.SoakStartedAt, s.status.ChecksPassed = nil, false
}

func (p *planner) stageStatuses() []v1alpha1.StageStatus {
	if p.in.Spec == nil {
		return nil
	}
	var statuses []v1alpha1.StageStatus
	for i, s := range p.stages {
		if i < len(p.in.Spec.Stages) || len(s.clusters)+len(s.status.Silent) > 0 {
			statuses = append(statuses, p.counted(s))
		}
	}
	return statuses
}

func (p *planner) counted(s *stage) v1alpha1.StageStatus {
	status := s.status
	status.Clusters, status.Updated, status.Ready = 0, 0, 0
	for _, c := range s.clusters {
		status.Clusters++
		if p.Targets[c.Name].Revision != p.in.Revision {
			continue
		}
		status.Updated++
		if c.healthyOn(p.in.Revision) {
			status.Ready++
		}
	}
	return status
}

// named lists the clusters that satisfy a condition, briefly enough for a message. It is empty if none does.
func named(clusters []Cluster, want func(Cluster) bool) string {
	var names []string
	for _, c := range clusters {
		if want(c) {
			names = append(names, c.Name)
		}
	}
	return text.List(names, 3)
}
