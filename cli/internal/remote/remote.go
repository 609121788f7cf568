// Package remote makes the command line's calls to the gateway.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/tunnel"
)

// ErrNoWork means that a namespace has never had work on a cluster, and so lacks the accounts for the gateway.
var ErrNoWork = errors.New("nothing of this namespace is on any cluster")

var errLost = errors.New("the connection to the gateway was lost")

// Line is a way to the gateway, and a token that is good there for some minutes.
type Line struct {
	tunnel.Route
	scope, token string
	made         time.Time
}

// Fresh reports whether the token has most of its life ahead. The zero Line has none.
func (l Line) Fresh() bool {
	return time.Since(l.made) < tunnel.ShortestLife/2
}

// Connect gets a token for a namespace's resources, of the first of the accounts that the user may have one of.
func Connect(ctx context.Context, config *rest.Config, hub client.Client, namespace string, accounts ...string) (Line, error) {
	line := Line{scope: tunnel.Scope(namespace), made: time.Now()}
	var refusal error
	for _, name := range accounts {
		account := client.ObjectKey{Namespace: line.scope, Name: name}
		granted, err := tunnel.Mint(ctx, hub, account, tunnel.Gateway, tunnel.ShortestLife)
		switch {
		case apierrors.IsNotFound(err):
			return Line{}, ErrNoWork
		case apierrors.IsForbidden(err):
			refusal = cmp.Or(refusal, err)
			continue
		case err != nil:
			return Line{}, err
		}
		line.token = granted.Token
		if line.Route, err = findAs(ctx, config, hub, account); err != nil {
			return Line{}, err
		}
		return line, nil
	}
	return Line{}, refusal
}

// findAs takes the way to the gateway as a ServiceAccount, since the hub opens it to those and not to every user. Behind an
// access proxy that takes no such token, only the user's own login can do.
func findAs(ctx context.Context, config *rest.Config, hub client.Client, account client.ObjectKey) (tunnel.Route, error) {
	granted, err := tunnel.Mint(ctx, hub, account, "", tunnel.ShortestLife)
	if err != nil {
		return tunnel.Route{}, err
	}
	asAccount := rest.AnonymousClientConfig(config)
	asAccount.BearerToken = granted.Token
	reader, err := client.New(asAccount, client.Options{Scheme: hub.Scheme(), Mapper: hub.RESTMapper()})
	if err != nil {
		return tunnel.Route{}, err
	}
	if route, err := tunnel.Find(ctx, asAccount, reader); err == nil {
		return route, nil
	} else if errors.Is(err, tunnel.ErrOff) {
		return tunnel.Route{}, err
	}
	return tunnel.Find(ctx, config, hub)
}

// Call starts a call that is not Attach. It ends with ctx at the latest.
func (l Line) Call(ctx context.Context, request tunnel.Request) (*tunnel.Conn, error) {
	return l.CallAt(ctx, tunnel.CallPath(l.scope, request.Verb), request)
}

// CallAt starts a call at a path.
func (l Line) CallAt(ctx context.Context, path string, request tunnel.Request) (*tunnel.Conn, error) {
	conn, err := l.Dial(ctx, path, l.token)
	if err != nil {
		return nil, err
	}
	call := tunnel.NewConn(conn)
	context.AfterFunc(ctx, call.Close)
	if err := call.Send(tunnel.Encode(tunnel.Ask, request)); err != nil {
		call.Close()
		return nil, fmt.Errorf("call the gateway: %w", err)
	}
	return call, nil
}

// Follow hands each frame of a call to heard, and returns the command's exit code. It hangs up.
func Follow(call *tunnel.Conn, heard func(tunnel.Frame) error) (code int, err error) {
	defer call.Close()
	for {
		frame, err := call.Next()
		if err != nil {
			return 0, errLost
		}
		if frame.Kind != tunnel.End {
			if err := heard(frame); err != nil {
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

// Gather makes a call to many clusters, and hands over each message of one kind, and each gap.
func Gather[T tunnel.Message](ctx context.Context, line Line, request tunnel.Request, kind tunnel.Kind, each func(T) error, missed func(tunnel.Gap)) error {
	call, err := line.Call(ctx, request)
	if err != nil {
		return err
	}
	_, err = Follow(call, func(frame tunnel.Frame) error {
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

// accountPatience is how long the hub may take to make a namespace's accounts after its first Assignment.
const accountPatience = 2 * time.Second

// ConnectToEnter is Connect for a caller who is about to enter a pod, and so knows that there is work.
func ConnectToEnter(ctx context.Context, config *rest.Config, hub client.Client, namespace string) (Line, error) {
	for deadline := time.Now().Add(accountPatience); ; time.Sleep(50 * time.Millisecond) {
		line, err := Connect(ctx, config, hub, namespace, tunnel.ExecAccount)
		if !errors.Is(err, ErrNoWork) || time.Now().After(deadline) {
			return line, err
		}
	}
}
