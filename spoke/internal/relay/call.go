package relay

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/exec"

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

func (c *call) answer(ctx context.Context) error {
	if err := c.Pods.WaitForSync(ctx); err != nil {
		return err
	}
	switch c.Verb {
	case tunnel.Pods:
		return c.list()
	case tunnel.Logs:
		return c.logs(ctx)
	case tunnel.Exec, tunnel.Attach:
		return c.enter(ctx)
	case tunnel.Secrets:
		return c.secrets(ctx)
	case tunnel.Lookup:
		return c.lookup(ctx)
	}
	return fmt.Errorf("its agent is too old for %s; upgrade it with `nave join NAME --spoke-kubeconfig FILE`", c.Verb)
}
