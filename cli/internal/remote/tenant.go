package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/tenantview"
	"nave.dev/nave/pkg/tunnel"
)

// ConnectAsTenant gets a token for a namespace's view of the fleet. A namespace that has had no work lacks nave's ServiceAccounts,
// so its first plan goes by the one that Kubernetes gives every namespace.
func ConnectAsTenant(ctx context.Context, hub *hubclient.Hub, namespace string) (Gateway, error) {
	gateway, err := ConnectToView(ctx, hub, namespace)
	if !errors.Is(err, ErrNoWork) {
		return gateway, err
	}
	gateway, err = Connect(ctx, hub, namespace, tunnel.DefaultAccount)
	switch {
	case apierrors.IsForbidden(err):
		return gateway, fmt.Errorf("until the namespace %s has work on a cluster, this needs the role edit there: %w", namespace, err)
	case errors.Is(err, ErrNoWork):
		return gateway, fmt.Errorf("the hub has no ServiceAccount to call its gateway as; check that the namespace %s exists, and has the ServiceAccount %s",
			namespace, tunnel.DefaultAccount)
	}
	return gateway, err
}

// View returns the namespace's view of the fleet. The verb is tunnel.Fleet, or tunnel.Clusters to do without the Assignments.
func (g Gateway) View(ctx context.Context, verb tunnel.Verb) (tenantview.View, error) {
	answer, err := g.output(ctx, tunnel.Request{Verb: verb})
	if err != nil {
		return tenantview.View{}, err
	}
	return tenantview.Read(answer)
}

// Stored returns the data of a Secret that the hub keeps for a resource in a cluster's mailbox, or nil if there is no such Secret.
func (g Gateway) Stored(ctx context.Context, id v1alpha1.ResourceID, cluster, name string) (data map[string][]byte, _ error) {
	answer, err := g.output(ctx, tunnel.Request{Verb: tunnel.Stored, Resource: id, Cluster: cluster, Stored: name})
	if err != nil || answer.Len() == 0 {
		return nil, err
	}
	if json.Unmarshal(answer.Bytes(), &data) != nil {
		return nil, assignment.ErrMalformed
	}
	return data, nil
}

// Selectable returns the rules that say which kinds a Bundle may select.
func (g Gateway) Selectable(ctx context.Context) (rules []rbacv1.PolicyRule, _ error) {
	answer, err := g.output(ctx, tunnel.Request{Verb: tunnel.Selectable})
	if err == nil {
		err = json.Unmarshal(answer.Bytes(), &rules)
	}
	return rules, err
}

// output makes a call, and returns all of its output.
func (g Gateway) output(ctx context.Context, request tunnel.Request) (*bytes.Buffer, error) {
	call, err := g.Call(ctx, request)
	if err != nil && !tunnel.Answered(err) && !errors.Is(err, errOldHub) {
		return nil, fmt.Errorf("%w; try again, or ask the hub's administrator whether `nave hub` is running", err)
	} else if err != nil {
		return nil, err
	}
	var output bytes.Buffer
	_, err = receive(call, func(frame tunnel.Frame) error {
		if frame.Kind == tunnel.Stdout {
			output.Write(frame.Payload)
		}
		return nil
	})
	return &output, err
}
