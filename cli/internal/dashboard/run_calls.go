package dashboard

import (
	"context"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/runs"
	"nave.dev/nave/pkg/assignment"
)

// runCall names a Workflow, and optionally a cluster.
type runCall struct {
	objectKey
	Parameters map[string]string `json:"parameters"`
	Cluster    string            `json:"cluster"`
}

// parameters returns those that a Workflow's runs take.
func (s *server) parameters(ctx context.Context, key objectKey) ([]v1alpha1.Parameter, error) {
	if err := s.checkKey(key, true); err != nil {
		return nil, err
	}
	var workflow v1alpha1.Workflow
	err := s.hub.Read(ctx, hubclient.ID(assignment.KindWorkflow, key.Namespace, key.Name), &workflow)
	return append([]v1alpha1.Parameter{}, workflow.Spec.Parameters...), err
}

// startRun returns the new run's name.
func (s *server) startRun(ctx context.Context, call runCall) (string, error) {
	if err := s.checkKey(call.objectKey, true); err != nil {
		return "", err
	}
	id, err := runs.Start(ctx, s.hub, runs.Request{Namespace: call.Namespace, Workflow: call.Name, Parameters: call.Parameters, Cluster: call.Cluster})
	return id.Name, err
}
