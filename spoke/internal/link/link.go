// Package link keeps the agent's credential for the hub, and runs the workers that need it. Nothing else in the agent
// waits for the hub.
package link

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-multierror"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/transport"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
)

// longestSleep keeps a renewal on time across a suspended machine or a corrected clock, which timers do not notice.
const longestSleep = 10 * time.Minute

var errNotEnrolled = errors.New("this cluster is not enrolled with a hub; run `nave join`")

// Link is the agent's tie to the hub, for one term as leader.
type Link struct {
	spoke    client.Reader
	writer   client.Writer
	secrets  toolscache.Getter
	clock    clock.Clock
	lifetime time.Duration
	workers  map[string]Worker

	// termTransport stops a deposed leader's requests.
	termTransport transport.WrapperFunc

	changed   chan struct{}
	published atomic.Pointer[publication]
	clusterID string
	crew      *crew
	spare     spareSearch
}

// New returns a Link that starts with mgr. It asks the hub for tokens of the given lifetime.
func New(mgr manager.Manager, clock clock.Clock, lifetime time.Duration) (*Link, error) {
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	l := &Link{
		spoke:    mgr.GetAPIReader(),
		writer:   mgr.GetClient(),
		secrets:  core.RESTClient(),
		clock:    clock,
		lifetime: lifetime,
		workers:  map[string]Worker{},
		changed:  make(chan struct{}, 1),

		termTransport: mgr.GetConfig().WrapTransport,
	}
	l.Register("authorities", l.watchAuthorities)
	return l, mgr.Add(manager.RunnableFunc(l.run))
}

// Register adds a worker, before the manager starts. It runs for each enrolment: a new one cancels it, waits for it
// and starts it anew.
func (l *Link) Register(name string, worker Worker) {
	l.workers[name] = worker
}

func (l *Link) run(ctx context.Context) error {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithName("link"))
	var watches sync.WaitGroup
	defer watches.Wait()
	defer l.dismissCrew()
	for _, name := range []string{enrol.EnrolmentSecret, enrol.CredentialSecret} {
		watches.Go(func() { l.watch(ctx, name) })
	}

	var backoff pace.Backoff
	var problem Problem
	for {
		wait, err := l.sync(ctx)
		if err != nil {
			problem.Log(ctx, "The link to the hub needs attention; work on this cluster goes on", errors.New(kube.Explain(err)))
			wait = backoff.Next()
		} else {
			problem.Solved()
			backoff.Reset()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-l.changed:
			backoff.Reset()
		case <-l.clock.After(min(wait, longestSleep)):
		}
	}
}

// notify asks for another sync.
func (l *Link) notify() {
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

func (l *Link) watch(ctx context.Context, secret string) {
	one := fields.OneTermEqualSelector("metadata.name", secret)
	_, informer := toolscache.NewInformerWithOptions(toolscache.InformerOptions{
		ListerWatcher: toolscache.NewListWatchFromClient(l.secrets, "secrets", names.SystemNamespace, one),
		ObjectType:    &corev1.Secret{},
		Handler:       kube.OnChange(func(_, _ *corev1.Secret) { l.notify() }),
	})
	informer.RunWithContext(ctx)
}

// sync brings the credential and the workers in line with the Secrets, and returns the time until the next renewal.
func (l *Link) sync(ctx context.Context) (time.Duration, error) {
	stored, err := l.load(ctx)
	if err != nil {
		// The workers go on with what they have: the heartbeat has to say that this API server is down.
		return 0, err
	}
	// What is held serves at once, whatever becomes of a new enrolment or a renewal.
	failures := multierror.Append(stored.faults, l.use(ctx, stored.held))
	if stored.pending(l.clock.Now()) {
		err := l.enrol(ctx, *stored.offered, stored.held)
		if err == nil {
			return 0, nil
		}
		failures = multierror.Append(failures, fmt.Errorf("the enrolment as %s is not accepted: %w", stored.offered.Cluster, err))
	}
	var wait time.Duration
	if stored.held == nil && failures.Len() == 0 {
		return 0, errNotEnrolled
	}
	if stored.held != nil {
		if wait = stored.held.RenewAfter.Sub(l.clock.Now()); wait <= 0 {
			failures = multierror.Append(failures, l.renew(ctx, *stored.held))
		}
		failures = multierror.Append(failures, l.followAuthorities(ctx, *stored.held))
		again, err := l.keepSpare(ctx, *stored.held)
		failures, wait = multierror.Append(failures, err), min(wait, again)
	}
	return wait, failures.ErrorOrNil()
}

// use makes the workers run under a credential, or stops them if there is none.
func (l *Link) use(ctx context.Context, held *enrol.Credential) error {
	if held != nil && l.crew != nil && l.crew.serves(held.Enrolment) {
		l.crew.hub.held.Store(held)
		return nil
	}
	l.dismissCrew()
	if held == nil {
		return nil
	}
	hub, err := l.connect(held.Enrolment)
	if err != nil {
		return err
	}
	hub.held.Store(held)
	log.FromContext(ctx).Info("Working for the hub", "cluster", held.Cluster, "hub", held.Hub.URL)
	l.crew = startCrew(ctx, l.clock, hub, l.workers)
	return nil
}

func (l *Link) dismissCrew() {
	if l.crew != nil {
		l.crew.stop()
		l.crew = nil
	}
}
