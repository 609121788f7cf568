package spokeapi

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/tunnel"
)

const (
	// A refusal is remembered for longer than a failure, since every request of a tenant would otherwise ask for the fleet's token.
	refusalLife = 30 * time.Second
	failureLife = time.Second
)

// link is the connection to the gateway as one ServiceAccount. It is replaced before its token expires, and after it breaks.
type link struct {
	hub     *hubclient.Hub
	account client.ObjectKey

	mu      sync.Mutex
	gateway remote.Gateway
	// sessions has the current session last. The earlier ones still carry watches or terminals.
	sessions []*yamux.Session
	// err is why there is no current session, and holds until retryAt.
	err     error
	retryAt time.Time
}

// refused reports whether an error means that the user does not hold a link's role, as opposed to a failure.
func refused(err error) bool {
	refusal, byGateway := errors.AsType[*tunnel.RefusedError](err)
	return apierrors.IsForbidden(err) || errors.Is(err, remote.ErrNoWork) || (byGateway && refusal.Own && refusal.Code == http.StatusForbidden)
}

// current returns a session that takes new requests.
func (l *link) current(ctx context.Context) (*yamux.Session, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := len(l.sessions) - 1; l.err == nil && last >= 0 && l.gateway.Fresh() && !l.sessions[last].IsClosed() {
		return l.sessions[last], nil
	}
	if l.err != nil && time.Now().Before(l.retryAt) {
		return nil, l.err
	}
	session, err := l.dial(ctx)
	switch {
	case err == nil:
		l.closeIdle()
		l.sessions, l.err = append(l.sessions, session), nil
	case refused(err):
		l.err, l.retryAt = err, time.Now().Add(refusalLife)
	case ctx.Err() == nil:
		l.err, l.retryAt = err, time.Now().Add(failureLife)
	}
	return session, err
}

// accountMissing reports whether the user may request the token, and the hub lacks the ServiceAccount.
func (l *link) accountMissing() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return errors.Is(l.err, remote.ErrNoWork)
}

func (l *link) dial(ctx context.Context) (*yamux.Session, error) {
	gateway, err := remote.Connect(ctx, l.hub, l.account.Namespace, l.account.Name)
	if err != nil {
		return nil, err
	}
	session, err := gateway.Link(ctx)
	if err == nil {
		l.gateway = gateway
	}
	return session, err
}

// closeIdle closes the sessions that carry nothing. It spares the last, which a request may be about to use.
func (l *link) closeIdle() {
	var kept []*yamux.Session
	for i, session := range l.sessions {
		if session.IsClosed() || (session.NumStreams() == 0 && i < len(l.sessions)-1) {
			_ = session.Close()
		} else {
			kept = append(kept, session)
		}
	}
	l.sessions = kept
}

// open is a tunnel.Dialer.
func (l *link) open(ctx context.Context, _, _ string) (net.Conn, error) {
	session, err := l.current(ctx)
	if err != nil {
		return nil, err
	}
	stream, err := session.Open()
	if err != nil {
		return nil, errors.New("the connection to the gateway was lost")
	}
	return tunnel.Stream(stream), nil
}

func (l *link) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, session := range l.sessions {
		_ = session.Close()
	}
}
