// Package dashboard is the server of `nave ui`. It watches the hub to keep the browser's pages up to date. It accepts
// only a fixed set of calls from them, so a page has no general access to the API server.
package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"k8s.io/apimachinery/pkg/util/validation"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/localweb"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/cli/internal/sessions"
	"nave.dev/nave/cli/internal/spokeapi"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/tunnel"
)

const (
	maxCallBytes = 16 << 10
	// maxSockets limits the pages and logs that are open at once.
	maxSockets = 64
	// keepAlive is the longest time between two updates, so that a page can tell a quiet fleet from a lost connection.
	keepAlive = 5 * time.Second
	// updateInterval is the shortest time between two updates.
	updateInterval = 250 * time.Millisecond
)

type server struct {
	local   *localweb.Server
	hub     *hubclient.Hub
	scope   Scope
	views   *views
	sockets chan struct{}
	spokes  *spokeapi.Client
	tokens  remote.Tokens

	mu sync.Mutex
	// created holds the Sessions to delete when the dashboard ends.
	created []*v1alpha1.Session
}

// Serve runs the dashboard. It returns nil when ctx ends.
func Serve(ctx context.Context, local *localweb.Server, hub *hubclient.Hub, scope Scope) error {
	s := &server{
		local: local, hub: hub, scope: scope, views: &views{hub: hub, byNamespace: map[string]*view{}}, sockets: make(chan struct{}, maxSockets),
		spokes: spokeapi.New(hub, false),
	}
	defer s.spokes.Close()
	local.HandleCall("GET /api/updates", s.socket(s.sendUpdates))
	local.HandleCall("GET /api/logs", s.socket(s.sendLogs))
	sessions.OfferTerminals(local, hub, remote.Gateway{}, "/v1/namespaces/{namespace}/sessions/{name}/{uid}", s.sessionAt)
	handle(s, "hello", s.hello)
	handle(s, "namespaces", s.namespaces)
	handle(s, "refusal", s.refusal)
	handle(s, "usage", s.usage)
	handle(s, "explain", s.explain)
	handle(s, "history", s.history)
	handle(s, "objects", s.objects)
	handle(s, "events", s.events)
	handle(s, "manifest", s.manifest)
	handle(s, "nodes", s.nodes)
	handle(s, "diff", s.diff)
	handle(s, "approve", s.approve)
	handle(s, "undo", s.undo)
	handle(s, "pause", s.pause)
	handle(s, "resume", s.resume)
	handle(s, "restart", s.restart)
	handle(s, "graph", s.graph)
	handle(s, "parameters", s.parameters)
	handle(s, "run", s.startRun)
	handle(s, "open", s.openSession)
	handle(s, "end", s.endSession)
	defer s.cleanUpSessions(ctx)

	// The first namespace stays watched, so that its pages load at once.
	_, release := s.views.open(ctx, scope.Namespace)
	defer release()
	return local.Serve(ctx)
}

// handle adds a call at /api/NAME. The request and the answer are JSON, and an error is plain text.
func handle[Request, Answer any](s *server, name string, do func(context.Context, Request) (Answer, error)) {
	s.local.HandleCall("POST /api/"+name, func(w http.ResponseWriter, r *http.Request) {
		var request Request
		decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxCallBytes))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&request); err != nil {
			http.Error(w, "the call cannot be read: "+err.Error(), http.StatusBadRequest)
			return
		}
		answer, err := do(r.Context(), request)
		if err != nil {
			http.Error(w, kube.Explain(err), http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		_ = json.NewEncoder(w).Encode(answer)
	})
}

// objectKey names an object in a call.
type objectKey struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// checkKey refuses an invalid name, and a namespace that the dashboard does not serve.
func (s *server) checkKey(key objectKey, namespaced bool) error {
	switch {
	case len(validation.IsDNS1123Subdomain(key.Name)) > 0:
		return fmt.Errorf("name: %q is not a valid name", key.Name)
	case !namespaced && key.Namespace != "":
		return errors.New("namespace: this kind has none")
	case namespaced && key.Namespace == "":
		return errors.New("namespace: this kind needs one")
	case namespaced:
		return s.scope.check(key.Namespace)
	}
	return nil
}

// socket returns a handler that streams to the page over a WebSocket. The stream's context ends when the page closes.
func (s *server) socket(stream func(context.Context, *http.Request, *websocket.Conn)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case s.sockets <- struct{}{}:
			defer func() { <-s.sockets }()
		default:
			http.Error(w, fmt.Sprintf("%d pages and logs are open already", maxSockets), http.StatusTooManyRequests)
			return
		}
		page, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{tunnel.Protocol}})
		if err != nil {
			return
		}
		stream(page.CloseRead(r.Context()), r, page)
		_ = page.Close(websocket.StatusNormalClosure, "")
	}
}

// sendUpdates sends all documents of the page's namespace, and then those that change.
func (s *server) sendUpdates(ctx context.Context, r *http.Request, page *websocket.Conn) {
	namespace, err := s.scope.choose(r.URL.Query().Get("namespace"))
	if err != nil {
		// The page learns the cause from hello.
		return
	}
	model, release := s.views.open(ctx, namespace)
	defer release()
	subscriber, unsubscribe := model.subscribe()
	defer unsubscribe()
	for wsjson.Write(ctx, page, model.nextUpdate(subscriber)) == nil && pace.Sleep(ctx, updateInterval) {
		subscriber.changed.Wait(ctx, keepAlive)
	}
}
