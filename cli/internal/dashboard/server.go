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
	"nave.dev/nave/pkg/decide/kinds"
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
	local *localweb.Server
	hub   *hubclient.Hub
	// namespace limits what is shown and done. It is empty for all namespaces.
	namespace string
	model     *model
	sockets   chan struct{}

	mu sync.Mutex
	// created holds the Sessions to delete when the dashboard ends.
	created []*v1alpha1.Session
}

// Serve runs the dashboard for one namespace, or for all with "". It returns nil when ctx ends.
func Serve(ctx context.Context, local *localweb.Server, hub *hubclient.Hub, namespace string) error {
	watched := append(hubclient.CollectAll(kinds.OfResources, namespace),
		hubclient.Collect(hubclient.KindSpokeCluster, ""), hubclient.Collect(hubclient.KindAssignment, ""))
	s := &server{
		local: local, hub: hub, namespace: namespace, model: newModel(hub.Config.Host, namespace, len(watched)), sockets: make(chan struct{}, maxSockets),
	}
	local.HandleCall("GET /api/updates", s.socket(s.sendUpdates))
	local.HandleCall("GET /api/logs", s.socket(s.sendLogs))
	local.HandleCall("GET /v1/namespaces/{namespace}/sessions/{name}/{uid}", s.attach)
	handle(s, "hello", func(context.Context, struct{}) (bool, error) { return true, nil })
	handle(s, "graph", s.graph)
	handle(s, "usage", s.usage)
	handle(s, "explain", s.explain)
	handle(s, "history", s.history)
	handle(s, "approve", s.approve)
	handle(s, "undo", s.undo)
	handle(s, "open", s.openSession)
	handle(s, "end", s.endSession)
	defer s.cleanUpSessions(ctx)

	var watchers sync.WaitGroup
	defer watchers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, c := range watched {
		watchers.Go(func() { s.watchKind(ctx, c.Selection) })
	}
	watchers.Go(func() { s.probeHub(ctx) })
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

// checkKey refuses an invalid name, and a namespace that the dashboard was not started for.
func (s *server) checkKey(key objectKey, namespaced bool) error {
	switch {
	case len(validation.IsDNS1123Subdomain(key.Name)) > 0:
		return fmt.Errorf("name: %q is not a valid name", key.Name)
	case !namespaced && key.Namespace != "":
		return errors.New("namespace: this kind has none")
	case namespaced && len(validation.IsDNS1123Label(key.Namespace)) > 0:
		return fmt.Errorf("namespace: %q is not a valid name", key.Namespace)
	case namespaced && s.namespace != "" && key.Namespace != s.namespace:
		return fmt.Errorf("namespace: this dashboard shows %s only; run `nave ui -n %s` or `nave ui -A`", s.namespace, key.Namespace)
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

// sendUpdates sends all documents, and then those that change.
func (s *server) sendUpdates(ctx context.Context, _ *http.Request, page *websocket.Conn) {
	subscriber, unsubscribe := s.model.subscribe()
	defer unsubscribe()
	for wsjson.Write(ctx, page, s.model.nextUpdate(subscriber)) == nil && pace.Sleep(ctx, updateInterval) {
		subscriber.changed.Wait(ctx, keepAlive)
	}
}
