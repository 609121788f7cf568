package relay

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
	"nave.dev/nave/spoke/internal/tenant"
)

// API is the cluster's API server, with the agent's credential.
type API struct {
	server    *url.URL
	transport http.RoundTripper
}

// NewAPI returns an API that shares no connection with the agent's own requests. It speaks HTTP/1.1, which can upgrade a
// connection, and where a watch that its caller does not read holds up nothing else.
func NewAPI(config *rest.Config) (api API, err error) {
	config = rest.CopyConfig(config)
	config.NextProtos, config.DisableCompression = []string{"http/1.1"}, true
	api.server, _, err = rest.DefaultServerUrlFor(config)
	if err == nil {
		api.transport, err = rest.TransportFor(config)
	}
	return api, err
}

// serveAPI answers the HTTP that follows on the call's stream, until the stream is closed.
func (c *call) serveAPI(ctx context.Context) {
	if c.caller.Send(tunnel.Frame{Kind: tunnel.Opened}) != nil {
		return
	}
	server := &http.Server{
		Handler: http.HandlerFunc(c.serveRequest), ErrorLog: tunnel.Quiet(), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: tunnel.AliveInterval,
	}
	_ = server.Serve(listenOn(c.caller.Raw()))
}

func (c *call) serveRequest(w http.ResponseWriter, r *http.Request) {
	asked := access.Parse(r)
	if err := c.permit(r.Context(), asked); err != nil {
		access.Refuse(w, http.StatusForbidden, "%v", err)
		return
	}
	if reviewed, isReview := access.Reviewed(r); isReview {
		// The API server knows only the rights of the impersonated user, which are wider than the caller's.
		if err := c.Caller.Permit(reviewed, c.Level); err != nil {
			denyReview(w, err)
			return
		}
	}
	if c.Caller.Role != access.Edit || !asked.Enters() {
		c.pass(w, r, asked)
	} else if err := c.passInto(w, r, asked); err != nil {
		access.Refuse(w, http.StatusForbidden, "%v", err)
	}
}

func (c *call) permit(ctx context.Context, asked access.Request) error {
	if err := c.Caller.Permit(asked, c.Level); err != nil || c.Caller.Namespace == "" || asked.Namespace == "" {
		return err
	}
	// The tenant's RoleBinding outlasts the label with which the owner has opened the namespace.
	return c.Tenants.Admit(ctx, c.Caller.Namespace, false)
}

func denyReview(w http.ResponseWriter, reason error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	_, _ = w.Write(text.JSON(authorizationv1.SelfSubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: "SelfSubjectAccessReview"},
		Status:   authorizationv1.SubjectAccessReviewStatus{Denied: true, Reason: reason.Error()},
	}))
}

// passInto passes on a request that enters a pod, if `nave exec` would enter that pod. The gateway has named its resource.
func (c *call) passInto(w http.ResponseWriter, r *http.Request, asked access.Request) error {
	c.PodNamespace, c.Pod = asked.Namespace, asked.Name
	switch {
	case c.Resource.Name == "" || c.Resource.Namespace != c.Caller.Namespace || len(c.pods(r.Context())) != 1:
		return fmt.Errorf("the role edit enters only the pods of its own resources, and none of them has the pod %s/%s; "+
			"`nave pods` lists theirs, and any other pod needs `nave proxy --admin`", asked.Namespace, asked.Name)
	case c.Resource.Kind == assignment.KindWorkerPool:
		return idleWorker(c.Resource)
	case c.Resource.Kind != assignment.KindSession:
		c.pass(w, r, asked)
		return nil
	}
	passed := false
	err := c.Workers.Enter(r.Context(), c.Resource, false, func(ctx context.Context, _ tenant.Container, _ assignment.Session) error {
		passed = true
		c.pass(w, r.WithContext(ctx), asked)
		return nil
	})
	if passed {
		return nil
	}
	return err
}

// pass sends a request to the API server, as the user that stands for the caller's role.
func (c *call) pass(w http.ResponseWriter, r *http.Request, asked access.Request) {
	if isKubectlsExec(r, asked) {
		c.serveExec(w, r, asked)
		return
	}
	if r.Header.Get("Impersonate-User") != "" {
		w.Header().Add("Warning", `299 - "nave ignores --as: the request has the rights that the hub gives you"`)
	}
	tunnel.Proxy(c.Tenants.As(c.Caller.Namespace, c.API.transport), func(p *httputil.ProxyRequest) {
		p.SetURL(c.API.server)
		// client-go leaves a request's own credential and impersonation in place. The API server would log a caller's Audit-Id.
		for name := range p.Out.Header {
			if name == "Authorization" || name == "Audit-Id" || strings.HasPrefix(name, "Impersonate-") || strings.HasPrefix(name, "X-Remote-") {
				delete(p.Out.Header, name)
			}
		}
	}, func(w http.ResponseWriter, err error) {
		access.Refuse(w, http.StatusServiceUnavailable, "the agent cannot reach its API server: %s", kube.Explain(err))
	}).ServeHTTP(w, r)
}

// oneConn is a listener that has a single connection, and ends when that is closed.
type oneConn struct {
	net.Conn
	next  chan net.Conn
	ended func()
}

func listenOn(conn net.Conn) net.Listener {
	l := &oneConn{Conn: conn, next: make(chan net.Conn, 1)}
	l.ended = sync.OnceFunc(func() { close(l.next) })
	l.next <- l
	return l
}

func (l *oneConn) Accept() (net.Conn, error) {
	if conn, open := <-l.next; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *oneConn) Addr() net.Addr { return l.LocalAddr() }

func (l *oneConn) Close() error {
	defer l.ended()
	return l.Conn.Close()
}
