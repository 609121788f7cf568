package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/tunnel"
)

// maxCallsOfNamespace is half of a cluster's limit, so that one tenant cannot shut the others out of a cluster.
const maxCallsOfNamespace = tunnel.MaxStreams / 2

// call is one caller's WebSocket.
type call struct {
	*gateway
	caller  *tunnel.Conn
	bearer  bearer
	request tunnel.Request
	// uid is the UID of the Session to attach to.
	uid string

	// input is the agent's connection, to which the caller's frames go. It is set before piped is closed.
	input *tunnel.Conn
	piped chan struct{}
}

func (g *gateway) serveCall(w http.ResponseWriter, r *http.Request) {
	namespace, verb := r.PathValue("namespace"), tunnel.Verb(r.PathValue("verb"))
	allowed := userPermit(namespace, tunnel.ExecAccount)
	switch verb {
	case "":
		verb, allowed.linkAudience = tunnel.Attach, tunnel.LinkAudience(r.URL.Path)
	case tunnel.Pods, tunnel.Logs, tunnel.Objects, tunnel.Events:
		allowed = userPermit(namespace, tunnel.ExecAccount, tunnel.ViewAccount)
	case tunnel.Fleet, tunnel.Clusters, tunnel.Selectable:
		allowed = userPermit(namespace, tunnel.ExecAccount, tunnel.ViewAccount, tunnel.DefaultAccount)
	case tunnel.Exec, tunnel.Secrets, tunnel.Stored:
	default:
		http.NotFound(w, r)
		return
	}
	b, ok := g.authorize(w, r, allowed)
	if !ok {
		return
	}
	free := g.calls.take(namespace)
	if free == nil {
		http.Error(w, fmt.Sprintf("the namespace has %d calls open, which is the limit", maxCallsOfNamespace), http.StatusTooManyRequests)
		return
	}
	defer free()
	g.upgrade(w, r, func(conn net.Conn) {
		c := &call{gateway: g, caller: tunnel.NewConn(conn), bearer: b, uid: r.PathValue("uid"), piped: make(chan struct{})}
		var err error
		if c.request, err = c.caller.Request(); err != nil {
			return
		}
		c.request.Verb, c.request.Caller, c.request.Resource.Namespace = verb, b.caller(), b.caller().Namespace
		if verb == tunnel.Attach {
			c.request.Resource.Kind, c.request.Resource.Name = assignment.KindSession, r.PathValue("name")
		}
		c.run(r.Context())
	})
}

func (c *call) run(ctx context.Context) {
	var listening sync.WaitGroup
	defer listening.Wait()
	defer c.caller.Close()
	connected, hangUp := context.WithCancel(ctx)
	defer hangUp()
	work, stop := context.WithCancel(connected)
	if c.bearer.link {
		var cancel context.CancelFunc
		work, cancel = context.WithDeadline(work, c.bearer.expires)
		defer cancel()
	}
	listening.Go(func() { c.caller.Listen(func(frame tunnel.Frame) { c.sendToAgent(work, frame) }, hangUp) })

	outcome, err := c.answer(work)
	if errors.Is(work.Err(), context.DeadlineExceeded) {
		err = errors.New("the link has expired")
	}
	stop()
	if err != nil {
		outcome = tunnel.Failure(err)
	}
	c.caller.Finish(outcome, connected.Done())
}

// sendToAgent forwards a caller's frame. It blocks until the agent is connected.
func (c *call) sendToAgent(ctx context.Context, frame tunnel.Frame) {
	select {
	case <-c.piped:
		// If the stream is broken, reading the agent's answer fails too, and reports the error.
		_ = c.input.Send(frame)
	case <-ctx.Done():
	}
}

func (c *call) answer(ctx context.Context) (tunnel.Outcome, error) {
	switch c.request.Verb {
	case tunnel.Pods, tunnel.Logs, tunnel.Objects, tunnel.Events:
		return tunnel.Outcome{}, c.gather(ctx)
	case tunnel.Secrets:
		return c.secrets(ctx)
	case tunnel.Fleet, tunnel.Clusters, tunnel.Selectable, tunnel.Stored:
		return tunnel.Outcome{}, c.inform(ctx)
	default:
		return c.exec(ctx)
	}
}

// subject reads a resource that a caller names.
func (g *gateway) subject(ctx context.Context, id v1alpha1.ResourceID) (*unstructured.Unstructured, error) {
	if !hasPods(id) {
		return nil, fmt.Errorf("there is no %s %s in this namespace", id.Kind, id.Name)
	}
	object := writeback.Untyped(id.Kind)
	return object, g.live.Get(ctx, client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, object)
}

// hasPods reports whether an ID names a kind that makes pods, and has a namespace exactly if that kind is namespaced.
func hasPods(id v1alpha1.ResourceID) bool {
	namespaced := id.Namespace != ""
	switch id.Kind {
	case assignment.KindMonitor:
		return false
	case assignment.KindSession, assignment.KindWorkflowRun:
		return namespaced
	}
	return slices.ContainsFunc(kinds.All(), func(kind kinds.Kind) bool { return kind.Name == id.Kind && kind.Namespaced == namespaced })
}
