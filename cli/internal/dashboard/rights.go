package dashboard

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/sessions"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/history"
)

// refusalCall names an action, and the resource that it would be taken on.
type refusalCall struct {
	resourceCall
	Action string `json:"action"`
}

// refusal says why the user may not take an action, or nothing. It only informs the page: the API server checks each action.
func (s *server) refusal(ctx context.Context, call refusalCall) (string, error) {
	id, err := s.idOf(call.resourceCall)
	if err != nil {
		return "", err
	}
	rights, known := rightsByAction(id)[call.Action]
	if !known {
		return "", fmt.Errorf("unknown action %q", call.Action)
	}
	return s.hub.Refusal(ctx, rights...)
}

// rightsByAction returns what each action on a resource needs. To steer is to approve a stage, pause, resume or restart.
func rightsByAction(id v1alpha1.ResourceID) map[string][]hubclient.Right {
	get, patch, attach := hubclient.RightTo("get", id), hubclient.RightTo("patch", id), sessions.RightToAttach(id.Namespace)
	create := func(kind string) hubclient.Right {
		return hubclient.RightTo("create", hubclient.ID(kind, id.Namespace, ""))
	}
	return map[string][]hubclient.Right{
		"steer":   {patch, get},
		"approve": {get, hubclient.RightTo("create", hubclient.ID("Approval", history.Namespace(id), ""))},
		"undo":    {patch, get, {Verb: "list", Group: appsv1.GroupName, Resource: "controllerrevisions", Namespace: history.Namespace(id)}},
		"run":     {create(assignment.KindWorkflowRun), get},
		"open":    {create(assignment.KindSession), attach},
		"attach":  {attach},
		"end":     {hubclient.RightTo("delete", id)},
	}
}
