package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/fetch"
	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/source"
)

// Dispatcher is the reconciler of all the kinds that go to clusters.
type Dispatcher struct {
	// Live reads from the API server. cache holds nave's kinds, system the DNSEndpoints, and background all others.
	Live                      client.Client
	cache, system, background cache.Cache
	writer                    *writeback.Writer
	clock                     clock.PassiveClock
	queue                     Queue
	// synced is closed once the watches have told of all that exists.
	synced chan struct{}
	// accounts holds the clusters whose usage is to be summed up again, and recounts the namespaces whose FleetQuotas' is.
	accounts, recounts pace.Queue[string]

	fleet       *fleet
	assignments *assignments
	sources     *sources
	memos       *memos
	quotas      *quotas
	footprints  *gather.Footprints
	turns       turns
	names       publicNames
	deletions   *deletions

	fetcher *fetch.Fetcher
	allowed source.Allowed
	ask     Asker
}

// task is one reconciliation of one resource.
type task struct {
	*Dispatcher
	*writeback.Object
	memo *memo
	// live is the Dispatcher's, and notes the parts that it stores.
	live      client.Client
	loader    *gather.Loader
	situation decide.Situation
	// domains is the namespace's AnnotationDomains.
	domains string
}

// Reconcile implements reconcile.TypedReconciler.
func (d *Dispatcher) Reconcile(ctx context.Context, id v1alpha1.ResourceID) (reconcile.Result, error) {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("resource", id.String()))
	kind, _ := kinds.Named(id.Kind)
	if !slices.Contains(kinds.Assigned, id.Kind) {
		return reconcile.Result{}, reconcile.TerminalError(fmt.Errorf("this version of nave has no kind %s", id.Kind))
	}
	defer d.turns.end(id)
	if !d.turns.working.Take(TenantOf(id), id) {
		return reconcile.Result{}, nil
	}
	t, err := d.begin(ctx, id)
	if err != nil {
		return reconcile.Result{}, err
	}
	defer t.memo.shed()
	result, err := t.Finish(ctx, t.reconcile(ctx, kind))
	if errors.Is(err, pace.ErrNotItsTurn) {
		return reconcile.Result{}, nil
	}
	return result, err
}

// begin reads what the decisions on all kinds need: the resource if it exists, its Assignments, and the clusters.
func (d *Dispatcher) begin(ctx context.Context, id v1alpha1.ResourceID) (t *task, err error) {
	if err := d.assignments.confirm(ctx, d.Live, id); err != nil {
		return nil, err
	}
	t = &task{Dispatcher: d, memo: d.memos.open(id)}
	t.live = partNoter{Client: d.Live, sent: &t.memo.sent}
	t.situation = decide.Situation{Clusters: d.fleet.snapshot(), Assignments: d.assignments.of(id), Now: d.clock.Now()}
	t.situation.MostlySilent, t.situation.WatchedSince = d.fleet.silence.Silence()
	if t.situation.Approvals, err = d.approvalsOf(ctx, id); err != nil {
		return nil, err
	}
	t.loader = &gather.Loader{
		Hub: t.live, Now: t.situation.Now, Allowed: d.allowed, Outputs: &t.memo.outputs,
		Watch:      func(source kinds.Source) error { return d.watchSource(ctx, id, source) },
		Large:      func() error { return d.turns.enterLarge(id) },
		Templating: func() error { return d.turns.enterTemplating(id) },
		Ask: func(ctx context.Context, cluster string, lookups []assignment.Lookup) ([]json.RawMessage, error) {
			return d.ask(ctx, cluster, id, lookups)
		},
	}
	t.Object, err = d.writer.Open(ctx, id, t.situation.Now)
	return t, err
}

// reconcile gets the zero kind for a Session or a run.
func (t *task) reconcile(ctx context.Context, kind kinds.Kind) error {
	switch fleetIsGoing, err := t.fleetIsGoing(ctx); {
	case err != nil:
		return err
	case fleetIsGoing:
		return t.standDown(ctx)
	case t.Stored == nil || (t.Deleting() && !t.HasFinalizer()):
		return t.tidy(ctx)
	case kind.New != nil:
		return t.resource(ctx, kind)
	case t.Deleting():
		return t.finalizeSingle(ctx)
	case t.ID.Kind == assignment.KindSession:
		return t.session(ctx)
	}
	return t.run(ctx)
}

// settle has a decision made, and loads what that finds missing, until it finds nothing missing. It reserves the room that the
// decision has promised. situation is the one that decideNow reads.
func (t *task) settle(ctx context.Context, situation *decide.Situation, decideNow func() decide.Actions, load func(decide.Missing) error) error {
	// The turn at rendering must not last through the writes, and neither must the parsed content.
	defer t.turns.rendering.End(t.ID)
	defer t.turns.templating.End(t.ID)
	defer func() { t.loader = nil }()
	situation.Quota.Limits = t.quotas.in(t.ID.Namespace)
	for needsRoom := false; ; {
		actions, freed := t.fleet.decide(t.ID, situation, needsRoom, decideNow)
		if freed {
			t.wake(t.fleet.waitingForRoom(), burst)
		}
		if !actions.Missing.Any() {
			t.quotas.setWaiting(t.ID, actions.WaitsForQuota)
			if !actions.RecheckAt.IsZero() {
				t.recheckAfter(actions.RecheckAt.Sub(situation.Now))
			}
			return nil
		}
		needsRoom = needsRoom || actions.Missing.Reserved
		if err := t.loadQuota(ctx, situation, actions.Missing); err != nil {
			return err
		}
		if err := load(actions.Missing); err != nil {
			return err
		}
	}
}

func (t *task) readNamespace(ctx context.Context) error {
	if t.ID.Namespace == "" {
		return nil
	}
	namespace, key := kube.Metadata(namespaces), client.ObjectKey{Name: t.ID.Namespace}
	err := t.background.Get(ctx, key, namespace)
	if apierrors.IsNotFound(err) {
		err = t.live.Get(ctx, key, namespace)
	}
	if err != nil {
		return fmt.Errorf("read the resource's namespace: %w", err)
	}
	t.situation.NamespaceLabels, t.domains = namespace.Labels, namespace.Annotations[v1alpha1.AnnotationDomains]
	return nil
}

// delayStatus reports whether a status of mere progress is still to wait, and then asks for the reconciliation that writes it.
func (t *task) delayStatus() bool {
	remaining := t.Delay()
	if remaining > 0 {
		t.recheckAfter(remaining)
	}
	return remaining > 0
}

func (t *task) recheckAfter(delay time.Duration) {
	t.queue.AddAfter(t.ID, max(delay, time.Millisecond))
}
