package relay

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/remotecommand"

	"nave.dev/nave/pkg/tunnel"
)

// input is what a caller sends to a command.
type input struct {
	reader *io.PipeReader
	writer *io.PipeWriter
	// sizes holds the latest terminal size that the command has not been told yet.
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

// take handles one frame from the caller. It blocks until the command has read the frame's input.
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
			in.resize(size)
		}
	default:
	}
}

// resize replaces a size that the command has not been told yet. Only one goroutine may call it.
func (in *input) resize(size tunnel.Size) {
	select {
	case <-in.sizes:
	default:
	}
	in.sizes <- size
}

// held is output that pauses for as long as the caller asks.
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
