// Package dashboard is the server of `nave ui`. It keeps the pages up to date by watches, and takes a fixed set of
// calls from them, so that it is no way to the rest of the API server.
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
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/cli/internal/localweb"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/tunnel"
)

const (
	maxCallBytes = 16 << 10
	// maxSockets bounds the pages and logs that are open at once.
	maxSockets = 64
	// keepAlive is how often a page hears that nothing has changed, so that it can tell quiet from loss.
	keepAlive = 5 * time.Second
)

// Server serves one user's dashboard.
type Server struct {
	Local  *localweb.Server
	Config *rest.Config
	Hub    client.WithWatch
	// Namespace confines what is shown and done. Empty, it takes all.
	Namespace string

	model   *model
	sockets chan struct{}
}

// Run returns nil when ctx ends.
func (s *Server) Run(ctx context.Context) error {
	namespaces := map[string]string{
		kindSpokeCluster: "", kindAssignment: "", assignment.KindSession: s.Namespace, assignment.KindWorkflow: s.Namespace, assignment.KindWorkflowRun: s.Namespace,
	}
	for _, kind := range kinds.All() {
		if namespaces[kind.Name] = ""; kind.Namespaced {
			namespaces[kind.Name] = s.Namespace
		}
	}
	s.model, s.sockets = newModel(s.Config.Host, s.Namespace, len(namespaces)), make(chan struct{}, maxSockets)
	s.Local.HandleCall("GET /api/updates", s.socket(s.sendUpdates))
	s.Local.HandleCall("GET /api/logs", s.socket(s.sendLogs))
	Handle(s, "hello", func(context.Context, struct{}) (bool, error) { return true, nil })
	Handle(s, "graph", s.graph)

	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for kind, namespace := range namespaces {
		workers.Go(func() { feed{hub: s.Hub, kind: kind, namespace: namespace, model: s.model}.run(ctx) })
	}
	workers.Go(func() { s.model.run(ctx) })
	workers.Go(func() { s.pulse(ctx) })
	return s.Local.Serve(ctx)
}

// Handle adds a call, at /api/NAME. Its error goes to the page as plain text.
func Handle[Request, Answer any](s *Server, name string, do func(context.Context, Request) (Answer, error)) {
	s.Local.HandleCall("POST /api/"+name, func(w http.ResponseWriter, r *http.Request) {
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

// Key names an object in a call.
type Key struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Admit refuses what is no object's name, and a namespace that the dashboard was not started for.
func (s *Server) Admit(key Key, namespaced bool) (client.ObjectKey, error) {
	var err error
	switch {
	case len(validation.IsDNS1123Subdomain(key.Name)) > 0:
		err = fmt.Errorf("name: %q is no object's name", key.Name)
	case !namespaced && key.Namespace != "":
		err = errors.New("namespace: this kind has none")
	case namespaced && len(validation.IsDNS1123Label(key.Namespace)) > 0:
		err = fmt.Errorf("namespace: %q is no namespace's name", key.Namespace)
	case namespaced && s.Namespace != "" && key.Namespace != s.Namespace:
		err = fmt.Errorf("namespace: this dashboard shows %s only; start one with -n %s, or with -A", s.Namespace, key.Namespace)
	}
	return client.ObjectKey(key), err
}

// socket makes a call of a stream to the page. Its context ends when the page goes.
func (s *Server) socket(stream func(context.Context, *http.Request, *websocket.Conn)) http.HandlerFunc {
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
func (s *Server) sendUpdates(ctx context.Context, _ *http.Request, page *websocket.Conn) {
	r, leave := s.model.board.join()
	defer leave()
	for {
		select {
		case <-r.news:
		case <-time.After(keepAlive):
		case <-ctx.Done():
		}
		if wsjson.Write(ctx, page, s.model.board.take(r)) != nil || !pace.Sleep(ctx, coalescing) {
			return
		}
	}
}
