package dashboard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/history"
)

// graph holds a run's steps and their dependencies.
type graph struct {
	Steps []node `json:"steps"`
	// Note says why the run's real dependencies may differ.
	Note string `json:"note,omitempty"`
}

type node struct {
	Name      string   `json:"name"`
	DependsOn []string `json:"dependsOn,omitempty"`
	Finally   bool     `json:"finally,omitempty"`
	Optional  bool     `json:"optional,omitempty"`
}

// graph prefers the run's own copy of the steps. That copy is in Secrets, so a user who may not read Secrets gets the
// Workflow's steps.
func (s *server) graph(ctx context.Context, key objectKey) (graph, error) {
	if err := s.checkKey(key, true); err != nil {
		return graph{}, err
	}
	var stored v1alpha1.WorkflowRun
	if err := s.hub.Get(ctx, client.ObjectKey(key), &stored); err != nil {
		return graph{}, fmt.Errorf("read the run: %w", err)
	}
	id := v1alpha1.ResourceID{Kind: assignment.KindWorkflowRun, Namespace: key.Namespace, Name: key.Name}
	if frozen, err := history.Thaw(ctx, s.hub, id, stored.Status.Frozen); err == nil {
		g := graph{Steps: []node{}}
		for _, step := range frozen.Steps {
			g.Steps = append(g.Steps, node{step.Name, step.DependsOn, step.Finally, step.Optional})
		}
		return g, nil
	}
	var source v1alpha1.Workflow
	if err := s.hub.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: stored.Spec.WorkflowName}, &source); err != nil {
		return graph{}, fmt.Errorf("the run's own steps cannot be read, nor can its Workflow: %w", err)
	}
	return graphOf(&source.Spec, stored.Status.Steps)
}

func graphOf(spec *v1alpha1.WorkflowSpec, steps []v1alpha1.StepStatus) (graph, error) {
	g := graph{Steps: []node{}}
	for i, step := range slices.Concat(spec.Steps, spec.Finally) {
		g.Steps = append(g.Steps, node{step.Name, step.DependsOn, i >= len(spec.Steps), step.Optional})
	}
	// The hub has yet to make the run's copy, and will make it of these steps.
	if len(steps) == 0 {
		return g, nil
	}
	g.Note = "The arrows are those of the Workflow as it is now, since the run's own copy is in Secrets that cannot be read."
	if !slices.EqualFunc(g.Steps, steps, func(n node, step v1alpha1.StepStatus) bool { return n.Name == step.Name }) {
		return graph{}, errors.New("the run's own steps cannot be read, and its Workflow has changed since")
	}
	return g, nil
}
