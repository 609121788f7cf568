// Package tunnel is how callers, the gateway and agents talk.
//
// A call is a WebSocket to the gateway, which passes it on as a stream of the tunnel that a cluster's agent keeps open.
// On both legs it is a series of frames: one Ask from the caller, then data both ways, and last one End to the caller,
// who hangs up. Nothing is buffered on the way but one window of the tunnel, so a slow reader slows the writer.
package tunnel

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"nave.dev/nave/pkg/text"
)

// Kind says what a frame holds. A reader ignores the kinds that it does not know.
type Kind byte

// The kinds of frame. The numbers are on the wire, and the browser's terminal knows them too.
const (
	// Ask holds a Request.
	Ask Kind = 1
	// Alive is empty. An agent sends it at once, and then every AliveInterval.
	Alive Kind = 2
	// End holds an Outcome.
	End Kind = 3

	Stdin       Kind = 4
	StdinClosed Kind = 5
	Stdout      Kind = 6
	Stderr      Kind = 7
	// Resized holds a Size.
	Resized Kind = 8

	// Listed holds a Pod, Logged a Line, and Missed a Gap.
	Listed Kind = 9
	Logged Kind = 10
	Missed Kind = 11

	// Hold is empty, and pauses a command's output for HoldTime. A browser cannot stop reading, so it sends Hold to keep up.
	Hold Kind = 12

	// Revealed holds a Secret.
	Revealed Kind = 13

	// Opened is empty, and is the last frame of a call with the verb API. HTTP follows it.
	Opened Kind = 14
	// Found holds an Object, and Happened an Event.
	Found    Kind = 15
	Happened Kind = 16
)

const (
	// AliveInterval is the longest that a working call is silent.
	AliveInterval = 15 * time.Second

	// HoldTime is how long one Hold lasts. There is no frame to resume, since it could get stuck behind unread input.
	HoldTime = 250 * time.Millisecond

	// maxPayload bounds one frame. Data is cut into chunks of chunkSize.
	maxPayload = 256 << 10
	chunkSize  = 32 << 10
	headerSize = 5

	// lastReadTimeout is how long a slow reader has for the last frames of a call.
	lastReadTimeout = 10 * time.Minute
)

// Frame is one message: on the wire, its kind, the payload's length in four bytes, and the payload.
type Frame struct {
	Kind    Kind
	Payload []byte
}

// Message is what a frame can hold as JSON.
type Message interface {
	Request | Outcome | Size | Pod | Line | Gap | Secret | Object | Event
}

// Encode makes a frame of a message.
func Encode[T Message](kind Kind, message T) Frame {
	return Frame{Kind: kind, Payload: text.JSON(message)}
}

// Decode reads a frame's message.
func Decode[T Message](frame Frame) (message T, err error) {
	if json.Unmarshal(frame.Payload, &message) != nil {
		err = fmt.Errorf("a frame of kind %d is malformed", frame.Kind)
	}
	return message, err
}

// Conn is one end of a call. Many goroutines may send, and one may receive.
type Conn struct {
	conn    net.Conn
	sending sync.Mutex
}

// NewConn frames a connection.
func NewConn(conn net.Conn) *Conn {
	return &Conn{conn: conn}
}

// Send writes a frame in one piece, which makes it one message of a WebSocket.
func (c *Conn) Send(frame Frame) error {
	if len(frame.Payload) > maxPayload {
		return fmt.Errorf("a message of %d KiB is over the limit of %d", len(frame.Payload)>>10, maxPayload>>10)
	}
	whole := binary.BigEndian.AppendUint32(append(make([]byte, 0, headerSize+len(frame.Payload)), byte(frame.Kind)), uint32(len(frame.Payload)))
	c.sending.Lock()
	defer c.sending.Unlock()
	_, err := c.conn.Write(append(whole, frame.Payload...))
	return err
}

// Receive waits for the next frame: for ever, if patience is zero.
func (c *Conn) Receive(patience time.Duration) (Frame, error) {
	if patience > 0 {
		_ = c.conn.SetReadDeadline(time.Now().Add(patience))
		defer func() { _ = c.conn.SetReadDeadline(time.Time{}) }()
	}
	var header [headerSize]byte
	if _, err := io.ReadFull(c.conn, header[:]); err != nil {
		return Frame{}, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > maxPayload {
		return Frame{}, fmt.Errorf("a frame of %d bytes is over the limit", size)
	}
	frame := Frame{Kind: Kind(header[0]), Payload: make([]byte, size)}
	_, err := io.ReadFull(c.conn, frame.Payload)
	return frame, err
}

// Next is Receive for the side that gets Alive frames. It fails after three of them are missed.
func (c *Conn) Next() (Frame, error) {
	return c.Receive(3 * AliveInterval)
}

// Request reads the frame that starts a call.
func (c *Conn) Request() (Request, error) {
	frame, err := c.Receive(AliveInterval)
	if err == nil && frame.Kind != Ask {
		err = fmt.Errorf("a call cannot start with a frame of kind %d", frame.Kind)
	}
	if err != nil {
		return Request{}, err
	}
	return Decode[Request](frame)
}

// Listen hands each frame to heard, until the other end hangs up or the Conn is closed. It then calls gone.
func (c *Conn) Listen(heard func(Frame), gone func()) {
	defer gone()
	for {
		frame, err := c.Receive(0)
		if err != nil {
			return
		}
		heard(frame)
	}
}

// Forward passes an answer's frames on to its caller, all but the End, whose outcome it returns.
func Forward(answer, caller *Conn) (Outcome, error) {
	for {
		frame, err := answer.Next()
		if err == nil && frame.Kind == End {
			return Decode[Outcome](frame)
		}
		if err == nil {
			err = caller.Send(frame)
		}
		if err != nil {
			return Outcome{}, err
		}
	}
}

// Finish sends the outcome, and waits until the caller has hung up. Closing first could lose frames that are still unread.
func (c *Conn) Finish(outcome Outcome, hungUp <-chan struct{}) {
	timer := time.AfterFunc(lastReadTimeout, c.Close)
	defer timer.Stop()
	if c.Send(Encode(End, outcome)) == nil {
		<-hungUp
	}
}

// Close hangs up, and ends any Send or Receive.
func (c *Conn) Close() {
	_ = c.Raw().Close()
}

// Raw returns the connection itself, for what follows Opened.
func (c *Conn) Raw() net.Conn {
	return Stream(c.conn)
}

// Writer returns a writer of frames of one kind.
func (c *Conn) Writer(kind Kind) io.Writer {
	return writer{conn: c, kind: kind}
}

type writer struct {
	conn *Conn
	kind Kind
}

func (w writer) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, chunkSize) {
		if err := w.conn.Send(Frame{Kind: w.kind, Payload: chunk}); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}
