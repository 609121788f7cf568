package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/dashboard"
	"nave.dev/nave/cli/internal/localweb"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/tunnel"
)

// terminalCalls lets the dashboard do what `nave shell --web` does.
type terminalCalls struct {
	env    *environment
	server *dashboard.Server

	mu   sync.Mutex
	made []*v1alpha1.Session
}

// openCall names a pool.
type openCall struct {
	dashboard.Key
	Cluster string `json:"cluster"`
}

// sessionCall has a UID, so that it counts for no later Session of the same name.
type sessionCall struct {
	dashboard.Key
	UID types.UID `json:"uid"`
}

func (c *terminalCalls) register() {
	dashboard.Handle(c.server, "open", c.open)
	dashboard.Handle(c.server, "end", c.end)
	c.server.Local.HandleCall("GET /v1/namespaces/{namespace}/sessions/{name}/{uid}", c.attach)
}

func (c *terminalCalls) shell(namespace string, options shellOptions) *shell {
	options.web = true
	return &shell{shellOptions: options, env: c.env, config: c.server.Config, hub: c.server.Hub, namespace: namespace}
}

// open returns the name of a fresh Session. The page sees by its watch when that is Active.
func (c *terminalCalls) open(ctx context.Context, call openCall) (string, error) {
	pool, err := c.server.Admit(call.Key, true)
	if err != nil {
		return "", err
	}
	s := c.shell(pool.Namespace, shellOptions{pool: pool.Name, cluster: call.Cluster})
	// A user who may not attach is told so before a worker is spent.
	if _, err := remote.Connect(ctx, s.config, s.hub, s.namespace, tunnel.ExecAccount); err != nil && !errors.Is(err, remote.ErrNoWork) {
		return "", err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return "", err
	}
	session, err := s.makeSession(ctx)
	if err != nil {
		return "", err
	}
	c.made = append(c.made, session)
	return session.Name, nil
}

func (c *terminalCalls) session(call sessionCall) (*v1alpha1.Session, error) {
	key, err := c.server.Admit(call.Key, true)
	if err == nil && (call.UID == "" || strings.Trim(string(call.UID), "-0123456789abcdef") != "") {
		err = fmt.Errorf("uid: %q is no Session's UID", call.UID)
	}
	return &v1alpha1.Session{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: call.UID}}, err
}

func (c *terminalCalls) end(ctx context.Context, call sessionCall) (string, error) {
	session, err := c.session(call)
	if err != nil {
		return "", err
	}
	if err := c.server.Hub.Delete(ctx, session, client.Preconditions{UID: &call.UID}); err != nil {
		return "", fmt.Errorf("end the Session: %w", err)
	}
	return "The Session " + call.Name + " has been deleted.", nil
}

func (c *terminalCalls) attach(w http.ResponseWriter, r *http.Request) {
	session, err := c.session(sessionCall{dashboard.Key{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}, types.UID(r.PathValue("uid"))})
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	localweb.Relay(w, r, c.shell(session.Namespace, shellOptions{}).attacher(remote.Line{}, session))
}

// endAll deletes the Sessions that this dashboard has made.
func (c *terminalCalls) endAll(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var deletions sync.WaitGroup
	for _, session := range c.made {
		deletions.Go(func() { c.shell(session.Namespace, shellOptions{}).deleteSession(ctx, session) })
	}
	deletions.Wait()
}
