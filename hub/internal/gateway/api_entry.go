package gateway

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/tunnel"
)

var entryReasons = map[string]string{"exec": "Exec", "attach": "Attach", "portforward": "PortForward"}

// announceEntry finds the resource of the pod that a request enters, and adds an event to it. If the pod is no resource's, it
// returns the zero ID, and the agent refuses the request.
func (c apiCaller) announceEntry(ctx context.Context, cluster string, asked access.Request) (owner v1alpha1.ResourceID, err error) {
	owner, err = c.ownerOf(ctx, cluster, asked)
	if err != nil || owner.Name == "" {
		return owner, err
	}
	subject, err := c.subject(ctx, owner)
	if err != nil {
		return v1alpha1.ResourceID{}, client.IgnoreNotFound(err)
	}
	kube.SendEvent(context.WithoutCancel(ctx), c.hub, subject, kube.Event{Source: tunnel.Gateway, Reason: entryReasons[asked.Subresource], Message: fmt.Sprintf(
		"Asked for the %s of %s on %s (%s)", asked.Subresource, asked.Name, cluster, c.bearer)})
	return owner, nil
}

// ownerOf asks an agent whose pod a request enters. The request has been counted already, so this takes none of the cluster's calls.
func (c apiCaller) ownerOf(ctx context.Context, cluster string, asked access.Request) (owner v1alpha1.ResourceID, _ error) {
	caller := c.bearer.caller()
	agent, err := c.tunnels.open(ctx, cluster, tunnel.Request{
		Verb: tunnel.Pods, Caller: caller, Resource: v1alpha1.ResourceID{Namespace: caller.Namespace}, PodNamespace: asked.Namespace, Pod: asked.Name,
	})
	if err != nil {
		return owner, err
	}
	defer agent.Close()
	defer context.AfterFunc(ctx, agent.Close)()
	frame, err := agent.Next()
	for err == nil && frame.Kind != tunnel.Listed && frame.Kind != tunnel.End {
		frame, err = agent.Next()
	}
	if err != nil {
		return owner, errTunnelBroke
	}
	if pod, err := tunnel.Decode[tunnel.Pod](frame); err == nil && pod.Resource.Namespace == caller.Namespace {
		owner = pod.Resource
	}
	return owner, nil
}
