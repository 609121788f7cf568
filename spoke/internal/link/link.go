// Package link keeps the agent's credential for the hub, and runs the tasks that need it. Nothing else in the agent waits for the
// hub.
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

// Link manages the agent's connection to the hub, for one term as leader.
type Link struct {
	spoke    client.Reader
	writer   client.Writer
	secrets  toolscache.Getter
	lifetime time.Duration
	tasks    map[string]Task

	// termTransport cancels the requests of an agent that is no longer the leader.
	termTransport transport.WrapperFunc

	changed   pace.Signal
	published atomic.Pointer[publication]
	clusterID string
	spare     spareSearch
	// inUse is the credential of the running tasks, and stop ends them. Both are nil while no task runs.
	inUse *atomic.Pointer[enrol.Credential]
	stop  func()
}

// New returns a Link that starts with mgr. It asks the hub for tokens of the given lifetime.
func New(mgr manager.Manager, lifetime time.Duration) (*Link, error) {
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	l := &Link{
		spoke:    mgr.GetAPIReader(),
		writer:   mgr.GetClient(),
		secrets:  core.RESTClient(),
		lifetime: lifetime,
		tasks:    map[string]Task{},
		changed:  pace.NewSignal(),

		termTransport: mgr.GetConfig().WrapTransport,
	}
	l.Register("authorities", l.watchAuthorities)
	return l, mgr.Add(manager.RunnableFunc(l.run))
}

// Register adds a task, before the manager starts. The task is stopped and started anew whenever the cluster's enrolment changes.
func (l *Link) Register(name string, task Task) {
	l.tasks[name] = task
}

func (l *Link) run(ctx context.Context) error {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithName("link"))
	var watches sync.WaitGroup
	defer watches.Wait()
	defer l.stopTasks()
	for _, name := range []string{enrol.EnrolmentSecret, enrol.CredentialSecret} {
		watches.Go(func() { l.watch(ctx, name) })
	}

	var backoff pace.Backoff
	var problem Problem
	for ctx.Err() == nil {
		wait, err := l.sync(ctx)
		if err != nil {
			problem.Log(ctx, "The link to the hub needs attention; work on this cluster goes on", errors.New(kube.Explain(err)))
			wait = backoff.Next()
		} else {
			problem.Solved()
			backoff.Reset()
		}
		if l.changed.Wait(ctx, min(wait, longestSleep)) {
			backoff.Reset()
		}
	}
	return nil
}

func (l *Link) watch(ctx context.Context, secret string) {
	one := fields.OneTermEqualSelector("metadata.name", secret)
	_, informer := toolscache.NewInformerWithOptions(toolscache.InformerOptions{
		ListerWatcher: toolscache.NewListWatchFromClient(l.secrets, "secrets", names.SystemNamespace, one),
		ObjectType:    &corev1.Secret{},
		Handler:       kube.OnChange(func(_, _ *corev1.Secret) { l.changed.Send() }),
	})
	informer.RunWithContext(ctx)
}

// sync brings the credential and the tasks in line with the Secrets, and returns the time until the next renewal.
func (l *Link) sync(ctx context.Context) (time.Duration, error) {
	stored, err := l.load(ctx)
	if err != nil {
		// The tasks go on with what they have: the heartbeat has to say that this API server is down.
		return 0, err
	}
	// The stored credential is used at once, whether or not a new enrolment or a renewal succeeds.
	failures := multierror.Append(stored.faults, l.use(ctx, stored.held))
	if stored.pending(time.Now()) {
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
		wait = time.Until(stored.held.RenewAfter)
		if wait <= 0 {
			failures = multierror.Append(failures, l.renew(ctx, *stored.held))
		}
		failures = multierror.Append(failures, l.followAuthorities(ctx, *stored.held))
		again, err := l.keepSpare(ctx, *stored.held)
		failures, wait = multierror.Append(failures, err), min(wait, again)
	}
	return wait, failures.ErrorOrNil()
}

// use makes the tasks run under a credential, or stops them if there is none.
func (l *Link) use(ctx context.Context, held *enrol.Credential) error {
	if held != nil && l.inUse != nil {
		if running := l.inUse.Load(); running.ID == held.ID && running.Cluster == held.Cluster && running.Hub == held.Hub {
			l.inUse.Store(held)
			return nil
		}
	}
	l.stopTasks()
	if held == nil {
		return nil
	}
	hub, err := l.connect(held.Enrolment)
	if err != nil {
		return err
	}
	hub.held.Store(held)
	log.FromContext(ctx).Info("Working for the hub", "cluster", held.Cluster, "hub", held.Hub.URL)
	l.inUse, l.stop = hub.held, startTasks(ctx, hub, l.tasks)
	return nil
}

func (l *Link) stopTasks() {
	if l.stop != nil {
		l.stop()
		l.inUse, l.stop = nil, nil
	}
}
