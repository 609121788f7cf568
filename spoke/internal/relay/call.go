package relay

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/exec"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/tunnel"
)

// call is one stream of the tunnel.
type call struct {
	Relay
	tunnel.Request
	caller *tunnel.Conn
	input  *input
}

func (r Relay) take(ctx context.Context, caller *tunnel.Conn) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer caller.Close()
	request, err := caller.Request()
	if err != nil || caller.Send(tunnel.Frame{Kind: tunnel.Alive}) != nil {
		return
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	c := &call{Relay: r, Request: request, caller: caller, input: newInput(request)}
	c.Tenants = r.Tenants.For(request.Caller)
	if request.Verb == tunnel.API {
		c.serveAPI(ctx)
		return
	}
	context.AfterFunc(ctx, c.input.close)
	helpers.Go(func() { caller.Listen(c.input.take, hangUp) })
	helpers.Go(func() {
		// This also notices a caller who has gone while Listen is blocked by a command that reads no input.
		defer hangUp()
		_ = wait.PollUntilContextCancel(ctx, tunnel.AliveInterval, false, func(context.Context) (bool, error) {
			return false, caller.Send(tunnel.Frame{Kind: tunnel.Alive})
		})
	})

	err = c.answer(ctx)
	c.input.close()
	outcome := tunnel.Failure(err)
	if exit, exited := errors.AsType[exec.CodeExitError](err); exited {
		outcome = tunnel.Outcome{Code: exit.Code}
	}
	caller.Finish(outcome, ctx.Done())
}

// levels says what a cluster's owner has to allow for each verb. A lookup is part of delivering a chart, and no user's call.
var levels = map[tunnel.Verb]access.Level{
	tunnel.Pods: access.LevelView, tunnel.Logs: access.LevelView, tunnel.Objects: access.LevelView, tunnel.Events: access.LevelView,
	tunnel.Exec: access.LevelAdmin, tunnel.Attach: access.LevelAdmin, tunnel.Secrets: access.LevelAdmin,
}

func (c *call) answer(ctx context.Context) error {
	if err := c.Level.Allows(levels[c.Verb]); err != nil && c.Verb != tunnel.Lookup {
		return err
	}
	if err := c.Pods.WaitForSync(ctx); err != nil {
		return err
	}
	if c.Verb != tunnel.Lookup && c.Verb != tunnel.Secrets {
		c.awaitVisits(ctx)
	}
	switch c.Verb {
	case tunnel.Pods:
		return c.list(ctx)
	case tunnel.Objects:
		return c.objects(ctx)
	case tunnel.Events:
		return c.events(ctx)
	case tunnel.Logs:
		return c.logs(ctx)
	case tunnel.Exec, tunnel.Attach:
		return c.enter(ctx)
	case tunnel.Secrets:
		return c.secrets(ctx)
	case tunnel.Lookup:
		return c.lookup(ctx)
	}
	return fmt.Errorf("its agent is too old for this call (%s); upgrade it with `nave join NAME --spoke-kubeconfig FILE`", c.Verb)
}

// visitPatience is how long a call waits for an agent that has just started.
const visitPatience = 3 * time.Second

// awaitVisits waits until the agent knows the pods of the resources in question. If that takes too long, it tells the caller,
// who would otherwise take an empty answer for the truth.
func (c *call) awaitVisits(ctx context.Context) {
	var unvisited []v1alpha1.ResourceID
	_ = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, visitPatience, true, func(context.Context) (_ bool, err error) {
		unvisited, err = c.Runner.Unvisited(ctx, c.Covers)
		return len(unvisited) == 0, err
	})
	if len(unvisited) > 0 {
		_ = c.caller.Send(tunnel.Encode(tunnel.Missed, tunnel.Gap{Cause: fmt.Sprintf("its agent has not looked at %s since it started; try again", unvisited[0])}))
	}
}
