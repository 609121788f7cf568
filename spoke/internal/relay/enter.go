package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/remotecommand"

	"nave.dev/nave/internal/wire"
	"nave.dev/nave/pkg/tunnel"
	"nave.dev/nave/spoke/internal/tenant"
)

// bestShell is a Session's command if it names none.
var bestShell = []string{"sh", "-c", "command -v bash >/dev/null && exec bash; exec sh"}

func (c *call) enter(ctx context.Context) error {
	switch c.Resource.Kind {
	case wire.KindWorkerPool:
		return errors.New("a pool's workers are for Sessions only, each of which must find its own untouched; use `nave shell --pool`")
	case wire.KindSession:
		terminal := c.Verb == tunnel.Attach && c.Upload+c.Download == ""
		return c.Desk.Enter(ctx, c.Resource, terminal, func(ctx context.Context, in tenant.Container, spec wire.Session) error {
			in.Name = cmp.Or(c.Container, in.Name)
			return c.exec(ctx, in, inSession(spec, c.command()))
		})
	}
	found := c.pods()
	if c.Pod == "" || c.Resource.Name == "" || len(found) != 1 {
		return fmt.Errorf("%s has no pod %q there", c.Resource, c.Pod)
	}
	return c.exec(ctx, found[0].container(cmp.Or(c.Container, found[0].DefaultContainer)), c.command())
}

// command passes a path as an argument, so that it is never read as a command.
func (c *call) command() []string {
	switch {
	case c.Upload != "":
		return []string{"sh", "-c", `cat > "$1"`, "sh", c.Upload}
	case c.Download != "":
		return []string{"sh", "-c", `cat < "$1"`, "sh", c.Download}
	}
	return c.Command
}

// inSession adds a Session's defaults and its environment to a command.
func inSession(spec wire.Session, command []string) []string {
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

// input is what a caller sends to a command.
type input struct {
	reader *io.PipeReader
	writer *io.PipeWriter
	// sizes holds the latest one that the command has not been told.
	sizes  chan tunnel.Size
	closed chan struct{}
	close  func()
	// heldUntil is in nanoseconds since the epoch.
	heldUntil atomic.Int64
}

func newInput(request tunnel.Request) *input {
	in := &input{sizes: make(chan tunnel.Size, 1), closed: make(chan struct{})}
	in.reader, in.writer = io.Pipe()
	in.close = sync.OnceFunc(func() {
		_ = in.reader.Close()
		close(in.closed)
	})
	if request.Terminal != nil {
		in.sizes <- *request.Terminal
	}
	if !request.Stdin {
		_ = in.writer.Close()
	}
	return in
}

// take holds the caller up until the command has read its input.
func (in *input) take(frame tunnel.Frame) {
	switch frame.Kind {
	case tunnel.Stdin:
		// Input for a command that has ended is dropped.
		_, _ = in.writer.Write(frame.Payload)
	case tunnel.StdinClosed:
		_ = in.writer.Close()
	case tunnel.Hold:
		in.heldUntil.Store(time.Now().Add(tunnel.HoldTime).UnixNano())
	case tunnel.Resized:
		if size, err := tunnel.Decode[tunnel.Size](frame); err == nil {
			select {
			case <-in.sizes:
			default:
			}
			in.sizes <- size
		}
	default:
	}
}

// held is output that waits for as long as the caller asks.
type held struct {
	io.Writer
	by *input
}

func (h held) Write(data []byte) (int, error) {
	for {
		left := time.Until(time.Unix(0, h.by.heldUntil.Load()))
		if left <= 0 {
			return h.Writer.Write(data)
		}
		time.Sleep(left)
	}
}

// Next implements remotecommand.TerminalSizeQueue.
func (in *input) Next() *remotecommand.TerminalSize {
	select {
	case size := <-in.sizes:
		return &remotecommand.TerminalSize{Width: size.Width, Height: size.Height}
	case <-in.closed:
		return nil
	}
}
