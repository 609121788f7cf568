package remote

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"nave.dev/nave/pkg/tunnel"
)

// Console is the local end of a remote command.
type Console struct {
	// In is nil for a command that gets no input.
	In       io.Reader
	Out, Err io.Writer
	// Interactive gives the command a terminal, if In and Out are both terminals.
	Interactive bool
}

// terminal returns the descriptors of In and Out, if the command is to have a terminal.
func (c Console) terminal() (in, out int, has bool) {
	input, _ := c.In.(*os.File)
	output, _ := c.Out.(*os.File)
	if !c.Interactive || input == nil || output == nil {
		return 0, 0, false
	}
	in, out = int(input.Fd()), int(output.Fd())
	return in, out, term.IsTerminal(in) && term.IsTerminal(out)
}

func sizeOf(out int) tunnel.Size {
	width, height, _ := term.GetSize(out)
	return tunnel.Size{Width: uint16(width), Height: uint16(height)}
}

// Run makes a call that runs a command, and returns its exit code.
func (c Console) Run(ctx context.Context, request tunnel.Request, start func(context.Context, tunnel.Request) (*tunnel.Conn, error)) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	in, out, hasTerminal := c.terminal()
	request.Stdin = c.In != nil
	if hasTerminal {
		request.Terminal = new(sizeOf(out))
	}
	call, err := start(ctx, request)
	if err != nil {
		return 0, err
	}
	if hasTerminal {
		// In raw mode Ctrl-C is a byte like any other, which the remote terminal turns into the signal.
		before, err := term.MakeRaw(in)
		if err != nil {
			return 0, fmt.Errorf("take over the terminal: %w", err)
		}
		defer func() { _ = term.Restore(in, before) }()
		go followSize(ctx, call, out)
	}
	if c.In != nil {
		// Nothing can interrupt a read of standard input, so this goroutine may outlive the call.
		go func() {
			_, _ = io.Copy(call.Writer(tunnel.Stdin), c.In)
			_ = call.Send(tunnel.Frame{Kind: tunnel.StdinClosed})
		}()
	}
	return receive(call, func(frame tunnel.Frame) (err error) {
		switch frame.Kind {
		case tunnel.Stdout:
			_, err = c.Out.Write(frame.Payload)
		case tunnel.Stderr:
			_, err = c.Err.Write(frame.Payload)
		default:
		}
		return err
	})
}

func followSize(ctx context.Context, call *tunnel.Conn, out int) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	for {
		// The first frame covers a resize that happened while the call was being set up.
		_ = call.Send(tunnel.Encode(tunnel.Resized, sizeOf(out)))
		select {
		case <-ctx.Done():
			return
		case <-resized:
		}
	}
}
