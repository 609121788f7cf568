// Package runs starts the runs of Workflows, for `nave run` and for the dashboard.
package runs

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/manifest"
)

// Request describes a new run.
type Request struct {
	Namespace, Workflow string
	Parameters          map[string]string
	// Cluster is empty to go by the Workflow's placement.
	Cluster string
}

// Start creates a run, unless the hub would refuse its parameters or does not have its cluster.
func Start(ctx context.Context, hub *hubclient.Hub, request Request) (v1alpha1.ResourceID, error) {
	if err := hub.CheckCluster(ctx, request.Cluster); err != nil {
		return v1alpha1.ResourceID{}, err
	}
	var workflow v1alpha1.Workflow
	if err := hub.Read(ctx, hubclient.ID(assignment.KindWorkflow, request.Namespace, request.Workflow), &workflow); err != nil {
		return v1alpha1.ResourceID{}, err
	}
	run := &v1alpha1.WorkflowRun{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: request.Namespace, GenerateName: workflow.Name + "-", Labels: map[string]string{v1alpha1.LabelTrigger: v1alpha1.TriggerCommand},
		},
		Spec: v1alpha1.WorkflowRunSpec{WorkflowName: workflow.Name, Parameters: request.Parameters},
	}
	if request.Cluster != "" {
		run.Spec.Placement = &v1alpha1.SinglePlacement{Match: v1alpha1.Match{Clusters: []string{request.Cluster}}}
	}
	// The hub makes the same check, but only after the run exists.
	if _, err := kinds.Freeze(&manifest.Reader{}, &workflow, run, nil); err != nil {
		return v1alpha1.ResourceID{}, fmt.Errorf("workflow/%s: %w", workflow.Name, err)
	}
	if err := hub.Create(ctx, run); err != nil {
		return v1alpha1.ResourceID{}, fmt.Errorf("start a run: %w", err)
	}
	return hubclient.ID(assignment.KindWorkflowRun, run.Namespace, run.Name), nil
}
