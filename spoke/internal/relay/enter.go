package relay

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/client-go/tools/remotecommand"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/tunnel"
	"nave.dev/nave/spoke/internal/tenant"
)

// bestShell is a Session's command if it names none.
var bestShell = []string{"sh", "-c", "command -v bash >/dev/null && exec bash; exec sh"}

func (c *call) enter(ctx context.Context) error {
	switch c.Resource.Kind {
	case assignment.KindWorkerPool:
		return idleWorker(c.Resource)
	case assignment.KindSession:
		terminal := c.Verb == tunnel.Attach && c.Upload+c.Download == ""
		return c.Workers.Enter(ctx, c.Resource, terminal, func(ctx context.Context, in tenant.Container, spec assignment.Session) error {
			in.Name = cmp.Or(c.Container, in.Name)
			return c.exec(ctx, in, inSession(spec, c.command()))
		})
	}
	found := c.pods(ctx)
	if c.Pod == "" || c.Resource.Name == "" || len(found) != 1 {
		return fmt.Errorf("%s has no pod %q there", c.Resource, c.Pod)
	}
	return c.exec(ctx, found[0].container(cmp.Or(c.Container, found[0].DefaultContainer)), c.command())
}

func idleWorker(pool v1alpha1.ResourceID) error {
	return fmt.Errorf("a pool's workers are for Sessions only, since each Session must get an unused worker; use `nave shell --pool %s -n %s`", pool.Name, pool.Namespace)
}

// command passes a path as an argument, so that it is never read as a command.
func (c *call) command() []string {
	switch {
	case c.Upload != "":
		return []string{"sh", "-c", tenant.InputToFile, "sh", c.Upload}
	case c.Download != "":
		return []string{"sh", "-c", `cat < "$1"`, "sh", c.Download}
	}
	return c.Command
}

// inSession adds a Session's defaults and its environment to a command.
func inSession(spec assignment.Session, command []string) []string {
	if len(command) == 0 {
		command = spec.Command
	}
	if len(command) == 0 {
		command = bestShell
	}
	if len(spec.Env) == 0 {
		return command
	}
	withEnv := []string{"env"}
	for _, variable := range spec.Env {
		withEnv = append(withEnv, variable.Name+"="+variable.Value)
	}
	return append(withEnv, command...)
}

func (c *call) exec(ctx context.Context, in tenant.Container, command []string) error {
	streams := remotecommand.StreamOptions{Stdout: held{c.caller.Writer(tunnel.Stdout), c.input}, Stderr: c.caller.Writer(tunnel.Stderr)}
	if c.Stdin {
		streams.Stdin = c.input.reader
	}
	if c.Terminal != nil {
		streams.Tty, streams.TerminalSizeQueue, streams.Stderr = true, c.input, nil
	}
	return c.Tenants.Exec(ctx, in, command, streams)
}
