// Package remote reaches the pods on the spokes through the hub's gateway: it lists them, reads their logs, runs
// commands in them and copies files.
package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hashicorp/yamux"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/tunnel"
)

// accountTimeout is how long the hub may take to create a namespace's ServiceAccounts after its first Assignment.
const accountTimeout = 2 * time.Second

// ErrNoWork means that a namespace has never had work on a cluster, and so lacks the gateway's ServiceAccounts.
var ErrNoWork = errors.New("nothing of this namespace is on any cluster")

var errOldHub = errors.New("the hub is too old for this; upgrade it with `nave init`")

// Gateway is a route to the gateway, with a token that is valid there for some minutes.
type Gateway struct {
	tunnel.Route
	scope, token string
	issued       time.Time
}

// Fresh reports whether the token has most of its life ahead. It is false for the zero Gateway.
func (g Gateway) Fresh() bool {
	return time.Since(g.issued) < tunnel.ShortestLife/2
}

// ConnectToView gets a token for a namespace's pod lists and logs. The right to exec includes the right to view.
func ConnectToView(ctx context.Context, hub *hubclient.Hub, namespace string) (Gateway, error) {
	gateway, err := Connect(ctx, hub, namespace, tunnel.ViewAccount)
	if apierrors.IsForbidden(err) {
		if gateway, err := Connect(ctx, hub, namespace, tunnel.ExecAccount); !apierrors.IsForbidden(err) {
			return gateway, err
		}
	}
	return gateway, err
}

// ConnectToExec gets a token to run commands in a namespace's pods. The caller knows that the namespace has work, so
// this waits a moment if the ServiceAccount is missing.
func ConnectToExec(ctx context.Context, hub *hubclient.Hub, namespace string) (Gateway, error) {
	for deadline := time.Now().Add(accountTimeout); ; time.Sleep(50 * time.Millisecond) {
		gateway, err := Connect(ctx, hub, namespace, tunnel.ExecAccount)
		if !errors.Is(err, ErrNoWork) || time.Now().After(deadline) {
			return gateway, err
		}
	}
}

// roles has the least of Kubernetes' roles that may request each token.
var roles = map[string]access.Role{tunnel.ViewAccount: access.View, tunnel.ExecAccount: access.Edit}

// Connect gets a token of one of the gateway's ServiceAccounts in a namespace.
func Connect(ctx context.Context, hub *hubclient.Hub, namespace, serviceAccount string) (Gateway, error) {
	account, issued := client.ObjectKey{Namespace: tunnel.Scope(namespace), Name: serviceAccount}, time.Now()
	granted, err := tunnel.Mint(ctx, hub, account, tunnel.Gateway, tunnel.ShortestLife)
	if apierrors.IsNotFound(err) {
		return Gateway{}, ErrNoWork
	} else if role := roles[serviceAccount]; apierrors.IsForbidden(err) && role != "" {
		return Gateway{}, fmt.Errorf("this needs the role %s in the namespace %s on the hub: %w", role, account.Namespace, err)
	} else if err != nil {
		return Gateway{}, err
	}
	route, err := findRoute(ctx, hub, account)
	if err != nil {
		return Gateway{}, err
	}
	return Gateway{Route: route, scope: account.Namespace, token: granted.Token, issued: issued}, nil
}

// findRoute first tries as the ServiceAccount, because the hub lets those reach the gateway and not every user. It falls
// back on the user's own credentials, for an access proxy that accepts no ServiceAccount tokens.
func findRoute(ctx context.Context, hub *hubclient.Hub, account client.ObjectKey) (tunnel.Route, error) {
	granted, err := tunnel.Mint(ctx, hub, account, "", tunnel.ShortestLife)
	if err != nil {
		return tunnel.Route{}, err
	}
	asAccount := rest.AnonymousClientConfig(hub.Config)
	asAccount.BearerToken = granted.Token
	reader, err := client.New(asAccount, client.Options{Scheme: hub.Scheme(), Mapper: hub.RESTMapper()})
	if err != nil {
		return tunnel.Route{}, err
	}
	if route, err := tunnel.Find(ctx, asAccount, reader); err == nil || errors.Is(err, tunnel.ErrOff) {
		return route, err
	}
	return tunnel.Find(ctx, hub.Config, hub)
}

// Call starts any call but Attach. The call ends with ctx at the latest.
func (g Gateway) Call(ctx context.Context, request tunnel.Request) (*tunnel.Conn, error) {
	return g.CallAt(ctx, tunnel.CallPath(g.scope, request.Verb), request)
}

// CallAt starts a call at a path.
func (g Gateway) CallAt(ctx context.Context, path string, request tunnel.Request) (*tunnel.Conn, error) {
	conn, err := g.Dial(ctx, path, g.token)
	if err != nil {
		return nil, g.orOldHub(err)
	}
	call := tunnel.NewConn(conn)
	context.AfterFunc(ctx, call.Close)
	if err := call.Send(tunnel.Encode(tunnel.Ask, request)); err != nil {
		call.Close()
		return nil, fmt.Errorf("call the gateway: %w", err)
	}
	return call, nil
}

// Link opens the connection whose streams carry requests for the spokes' API servers. It outlasts ctx.
func (g Gateway) Link(ctx context.Context) (*yamux.Session, error) {
	conn, err := g.Dial(ctx, tunnel.CallPath(g.scope, tunnel.API), g.token)
	if err != nil {
		return nil, g.orOldHub(err)
	}
	return tunnel.CallingEnd(conn)
}

// orOldHub words the answer of a gateway that does not know a verb. The first version does not mark its own answers.
func (g Gateway) orOldHub(err error) error {
	if refusal, refused := errors.AsType[*tunnel.RefusedError](err); refused && (refusal.Own || g.FirstVersion()) && refusal.Code == http.StatusNotFound {
		return errOldHub
	}
	return err
}

// receive passes each frame of a call to handle, closes the call, and returns the remote command's exit code.
func receive(call *tunnel.Conn, handle func(tunnel.Frame) error) (code int, err error) {
	defer call.Close()
	for {
		frame, err := call.Next()
		if err != nil {
			return 0, errors.New("the connection to the gateway was lost")
		}
		if frame.Kind != tunnel.End {
			if err := handle(frame); err != nil {
				return 0, err
			}
			continue
		}
		outcome, err := tunnel.Decode[tunnel.Outcome](frame)
		if outcome.Error != "" {
			err = errors.New(outcome.Error)
		}
		return outcome.Code, err
	}
}

// Gather makes a call to many clusters. It passes the messages of one kind to each, and tells missed of every cluster
// whose answer is incomplete.
func Gather[T tunnel.Message](ctx context.Context, gateway Gateway, request tunnel.Request, kind tunnel.Kind, each func(T) error, missed func(tunnel.Gap)) error {
	call, err := gateway.Call(ctx, request)
	if err != nil {
		return err
	}
	_, err = receive(call, func(frame tunnel.Frame) error {
		switch frame.Kind {
		case kind:
			message, err := tunnel.Decode[T](frame)
			if err != nil {
				return err
			}
			return each(message)
		case tunnel.Missed:
			gap, err := tunnel.Decode[tunnel.Gap](frame)
			missed(gap)
			return err
		default:
			return nil
		}
	})
	return err
}
