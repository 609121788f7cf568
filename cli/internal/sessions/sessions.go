// Package sessions creates Sessions, waits for their workers and reaches their terminals, for `nave shell` and for the
// dashboard.
package sessions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
	"nave.dev/nave/pkg/ui"
)

const (
	// quietWait is how long a Session may be Pending before the user is told why.
	quietWait = time.Second
	// leftoverLife is how long the hub keeps an ended Session that this process created and failed to delete.
	leftoverLife = 5 * time.Minute
)

// ErrUnpublished means that the gateway cannot be reached from other machines.
var ErrUnpublished = errors.New("the gateway has no published URL to link to; start the hub with --gateway-url, or use --web, which needs none")

// Request describes a new Session.
type Request struct {
	Namespace, Pool string
	// Cluster is empty to let the hub choose, and TTL is zero for the default.
	Cluster string
	TTL     time.Duration
	// Once ends the Session when its first terminal closes.
	Once    bool
	Command []string
}

// OnlyPool returns the name of the WorkerPool in the user's namespace, and fails unless there is exactly one.
func OnlyPool(ctx context.Context, hub *hubclient.Hub) (string, error) {
	switch pools, err := hub.Names(ctx, v1alpha1.GroupVersion.WithKind(assignment.KindWorkerPool)); {
	case err != nil:
		return "", err
	case len(pools) == 0:
		return "", fmt.Errorf("the namespace %s has no WorkerPool; apply one, as in `kubectl apply -n %[1]s -f config/samples/shell.yaml`", hub.Namespace)
	case len(pools) > 1:
		return "", fmt.Errorf("name a Session, or choose one of %s with --pool", text.List(pools, 10))
	default:
		return pools[0], nil
	}
}

// CheckAccess fails if the user may not attach. Call it before Create, so that no worker is used up in vain. The Gateway
// is zero if the namespace has had no work yet.
func CheckAccess(ctx context.Context, hub *hubclient.Hub, namespace string) (remote.Gateway, error) {
	gateway, err := remote.Connect(ctx, hub, namespace, tunnel.ExecAccount)
	if errors.Is(err, remote.ErrNoWork) {
		return gateway, nil
	}
	return gateway, err
}

// Create creates a Session that ends by itself if this process is killed.
func Create(ctx context.Context, hub *hubclient.Hub, request Request) (*v1alpha1.Session, error) {
	session := &v1alpha1.Session{
		ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, GenerateName: request.Pool + "-shell-"},
		Spec:       v1alpha1.SessionSpec{PoolName: request.Pool, Once: request.Once, TTLAfterFinished: &metav1.Duration{Duration: leftoverLife}},
	}
	// A single terminal sends its command when it attaches, so that those who may read Sessions do not see the arguments.
	if !request.Once {
		session.Spec.Command = slices.Clone(request.Command)
	}
	if request.TTL != 0 {
		session.Spec.TTL = &metav1.Duration{Duration: request.TTL}
	}
	if request.Cluster != "" {
		session.Spec.Placement = &v1alpha1.SinglePlacement{Match: v1alpha1.Match{Clusters: []string{request.Cluster}}}
	}
	// After an interrupted request, the Session could exist without this process knowing its name.
	if err := hub.Create(context.WithoutCancel(ctx), session); err != nil {
		return nil, fmt.Errorf("create a Session: %w", err)
	}
	return session, nil
}

// CleanUp deletes a Session that Create returned, even if ctx has ended. A failure is only a warning.
func CleanUp(ctx context.Context, hub *hubclient.Hub, session *v1alpha1.Session) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if err := hub.Delete(ctx, session, client.Preconditions{UID: &session.UID}); client.IgnoreNotFound(err) != nil {
		hub.Notef("warning: could not delete the Session %s, which will end by itself: %s", session.Name, kube.Explain(err))
	}
}

// AwaitActive waits until a Session in the user's namespace has a worker. It fails if the Session ends or is Stalled.
func AwaitActive(ctx context.Context, hub *hubclient.Hub, name string) (session *v1alpha1.Session, err error) {
	stopNotice := func() bool { return false }
	defer func() { stopNotice() }()
	id := hubclient.ID(assignment.KindSession, hub.Namespace, name)
	err = hubclient.FollowObject(ctx, hub, id, hubclient.Decode[v1alpha1.Session], func(seen *v1alpha1.Session) (bool, error) {
		session = seen
		state := overview.SessionOf(seen)
		switch {
		case state.Phase == v1alpha1.SessionActive:
			return true, nil
		case state.Phase.Ended():
			return false, fmt.Errorf("the Session %s has ended: %s", name, state.Message)
		case meta.IsStatusConditionTrue(seen.Status.Conditions, v1alpha1.ConditionStalled):
			return false, fmt.Errorf("the Session %s cannot start: %s", name, state.Message)
		}
		stopNotice()
		stopNotice = time.AfterFunc(quietWait, func() { hub.Notef("The Session %s is Pending: %s", name, state.Message) }).Stop
		return false, nil
	})
	return session, err
}

// Attacher returns a function that starts calls to a Session. It replaces gateway whenever that is not fresh.
func Attacher(hub *hubclient.Hub, gateway remote.Gateway, session *v1alpha1.Session) func(context.Context, tunnel.Request) (*tunnel.Conn, error) {
	var mu sync.Mutex
	return func(ctx context.Context, request tunnel.Request) (*tunnel.Conn, error) {
		mu.Lock()
		defer mu.Unlock()
		if !gateway.Fresh() {
			fresh, err := remote.ConnectToExec(ctx, hub, session.Namespace)
			if err != nil {
				return nil, fmt.Errorf("attach to %s: %w", session.Name, err)
			}
			gateway = fresh
		}
		return gateway.CallAt(ctx, tunnel.SessionPath(session), request)
	}
}

// Link returns a URL that gives anyone the terminal of an Active Session. With a zero ttl it lasts as long as the Session.
func Link(ctx context.Context, hub *hubclient.Hub, session *v1alpha1.Session, ttl time.Duration) (link string, expires time.Time, err error) {
	gateway, err := remote.ConnectToExec(ctx, hub, session.Namespace)
	if err != nil {
		return "", expires, err
	}
	if gateway.Published == "" {
		return "", expires, ErrUnpublished
	}
	path, expires := tunnel.SessionPath(session), session.Status.ExpiresAt.Time
	account := client.ObjectKey{Namespace: session.Namespace, Name: tunnel.ExecAccount}
	granted, err := tunnel.Mint(ctx, hub, account, tunnel.LinkAudience(path), cmp.Or(ttl, time.Until(expires)))
	if err != nil {
		return "", expires, err
	}
	if granted.ExpirationTimestamp.Time.Before(expires) {
		expires = granted.ExpirationTimestamp.Time
	}
	return ui.TerminalLink(gateway.Published, path, granted.Token), expires, nil
}
