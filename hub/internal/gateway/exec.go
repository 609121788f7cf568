package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/tunnel"
)

// exec connects the caller to a command in one pod.
func (c *call) exec(ctx context.Context) (outcome tunnel.Outcome, err error) {
	subject, err := c.subject(ctx, c.request.Resource)
	if err == nil {
		err = c.checkTarget(ctx, subject)
	}
	if err != nil {
		return outcome, err
	}
	// The event comes before the agent is asked, so that hanging up at once cannot avoid it.
	kube.SendEvent(context.WithoutCancel(ctx), c.hub, subject, c.event())
	return c.forward(ctx)
}

// forward connects the caller to the agent of the request's one cluster.
func (c *call) forward(ctx context.Context) (outcome tunnel.Outcome, err error) {
	cluster := c.request.Cluster
	err = c.tunnels.call(ctx, cluster, c.request, func(agent *tunnel.Conn) error {
		c.input = agent
		close(c.piped)
		outcome, err = tunnel.Forward(agent, c.caller)
		if err != nil {
			return errTunnelBroke
		}
		return nil
	})
	if err != nil {
		err = fmt.Errorf("%s: %w", cluster, err)
	}
	return outcome, err
}

// checkTarget makes sure that the request goes to a cluster that runs the resource. The agent checks that the pod belongs to
// the resource.
func (c *call) checkTarget(ctx context.Context, subject *unstructured.Unstructured) error {
	if c.bearer.link && (len(c.request.Command) > 0 || c.request.Container != "") {
		return errors.New("a shared link runs the Session's own command only, in its first container")
	}
	if c.request.Resource.Kind == assignment.KindSession {
		return c.targetSession(subject)
	}
	clusters, _, err := c.clusters(ctx)
	if err == nil && !slices.Contains(clusters, c.request.Cluster) {
		err = fmt.Errorf("%s is not on the cluster %q", c.request.Resource, c.request.Cluster)
	}
	return err
}

func (c *call) targetSession(subject *unstructured.Unstructured) error {
	var session v1alpha1.Session
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(subject.Object, &session); err != nil {
		return err
	}
	switch ready := meta.FindStatusCondition(session.Status.Conditions, v1alpha1.ConditionReady); {
	case session.DeletionTimestamp != nil || (c.request.Verb == tunnel.Attach && string(session.UID) != c.uid):
		return fmt.Errorf("the Session %s has been deleted", session.Name)
	case ready == nil:
		return fmt.Errorf("the Session %s has no worker yet", session.Name)
	case session.Status.Phase != v1alpha1.SessionActive:
		return fmt.Errorf("the Session %s is %s: %s", session.Name, session.Status.Phase, ready.Message)
	}
	c.request.Cluster, c.request.Pod = session.Status.Cluster, session.Status.Pod
	return nil
}

// event describes the call. It names only a command's program, since the arguments may be secret.
func (c *call) event() kube.Event {
	reason, what := "Attach", "Opened the terminal"
	switch request := c.request; {
	case request.Upload != "":
		reason, what = "Upload", "Uploaded "+request.Upload
	case request.Download != "":
		reason, what = "Download", "Downloaded "+request.Download
	case len(request.Command) > 0:
		program, _, _ := strings.Cut(request.Command[0], " ")
		what = "Ran " + program
	}
	if c.request.Verb == tunnel.Exec {
		reason = "Exec"
	}
	return kube.Event{Source: tunnel.Gateway, Reason: reason, Message: fmt.Sprintf("%s in %s on %s (%s)", what, c.request.Pod, c.request.Cluster, c.bearer)}
}
