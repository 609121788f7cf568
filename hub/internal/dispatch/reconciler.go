package dispatch

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/kube"
)

// These only name their APIs. They have no revisions to roll out and no shares to divide, so each has a pass of its own.
var (
	sessionKind  = kinds.Kind{Name: assignment.KindSession, Namespaced: true}
	runKind      = kinds.Kind{Name: assignment.KindWorkflowRun, Namespaced: true}
	workflowKind = kinds.Kind{Name: assignment.KindWorkflow, Namespaced: true}

	allKinds = append(kinds.All(), sessionKind, runKind, workflowKind)
)

func kindOf(id v1alpha1.ResourceID) (kinds.Kind, bool) {
	for _, kind := range allKinds {
		if kind.Name == id.Kind {
			return kind, true
		}
	}
	return kinds.Kind{}, false
}

type reconciler struct {
	// live reads from the API server. cache holds nave's kinds, and background all others.
	live              client.Client
	cache, background cache.Cache
	clock             clock.PassiveClock
	queue             queue
	// synced is closed once the watches have told of all that exists.
	synced chan struct{}
	// accounts holds the clusters whose usage is to be summed up again.
	accounts workqueue.TypedRateLimitingInterface[string]

	fleet       *fleet
	assignments *assignments
	sources     *sources
	memos       *memos
	turns       turns
}

// pass is one reconciliation of one resource.
type pass struct {
	*reconciler
	id   v1alpha1.ResourceID
	kind kinds.Kind
	memo *memo
	// live stands in for the reconciler's.
	live partNoter
	// object is the resource as it is stored. world.Resource is a copy that takes the new status.
	object *unstructured.Unstructured
	world  decide.World
}

// Reconcile implements reconcile.TypedReconciler.
func (r *reconciler) Reconcile(ctx context.Context, id v1alpha1.ResourceID) (reconcile.Result, error) {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("resource", id.String()))
	kind, known := kindOf(id)
	if !known {
		return reconcile.Result{}, reconcile.TerminalError(fmt.Errorf("this version of nave has no kind %s", id.Kind))
	}
	defer r.turns.end(id)
	if !r.turns.working.Take(tenantOf(id), id) {
		return reconcile.Result{}, nil
	}
	memo := r.memos.open(id)
	defer memo.shed()
	p := &pass{reconciler: r, id: id, kind: kind, memo: memo, live: partNoter{Client: r.live, sent: &memo.sent}}
	ctx = revision.WithGate(ctx, func() error { return r.turns.enterLarge(id) })
	switch err := p.settleRefusal(ctx, p.reconcile(ctx)); {
	case errors.Is(err, errNotItsTurn):
		return reconcile.Result{}, nil
	case errors.Is(err, errOutdated):
		// The change that overtook this pass brings the next one.
		return reconcile.Result{RequeueAfter: time.Second}, nil
	default:
		return reconcile.Result{}, err
	}
}

func (p *pass) reconcile(ctx context.Context) error {
	if err := p.observe(ctx); err != nil {
		return err
	}
	switch fleetIsGoing, err := p.fleetIsGoing(ctx); {
	case err != nil:
		return err
	case fleetIsGoing:
		return p.standDown(ctx)
	case p.id.Kind == sessionKind.Name:
		return p.session(ctx)
	case p.id.Kind == runKind.Name:
		return p.run(ctx)
	case p.id.Kind == workflowKind.Name:
		return p.workflow(ctx)
	}
	return p.resource(ctx)
}

// observe reads the resource, if it exists, and its Assignments.
func (p *pass) observe(ctx context.Context) error {
	if err := p.assignments.confirm(ctx, p.live, p.id); err != nil {
		return err
	}
	p.world = decide.World{Clusters: p.fleet.snapshot(), Assignments: p.assignments.of(p.id), Now: p.clock.Now()}
	object := untyped(p.kind)
	err := p.cache.Get(ctx, client.ObjectKey{Namespace: p.id.Namespace, Name: p.id.Name}, object, client.UnsafeDisableDeepCopy)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	if written := p.memo.written.Load(); written != nil && written.GetUID() == object.GetUID() && kube.Newer(written, object) {
		object = written
	} else {
		p.memo.written.Store(nil)
	}
	p.object = object
	return nil
}

func (p *pass) place(request placement.Request) placement.Decision {
	decision, freed := p.fleet.place(p.id, &p.world, request)
	if freed {
		p.wake(p.fleet.waitingForRoom(), settle)
	}
	return decision
}

func (p *pass) readNamespace(ctx context.Context) error {
	if p.id.Namespace == "" {
		return nil
	}
	namespace, key := metadataOf(namespaces), client.ObjectKey{Name: p.id.Namespace}
	err := p.background.Get(ctx, key, namespace)
	if apierrors.IsNotFound(err) {
		err = p.live.Get(ctx, key, namespace)
	}
	if err != nil {
		return fmt.Errorf("read the resource's namespace: %w", err)
	}
	p.world.NamespaceLabels = namespace.Labels
	return nil
}

// watchedHub reads sources so that a change to one brings another pass.
func (p *pass) watchedHub(ctx context.Context) revision.Hub {
	return revision.Hub{Client: p.live, Watch: func(source kinds.Source) error { return p.watchSource(ctx, p.id, source) }}
}

// busy implements decide.World.Busy.
func (p *pass) busy(cluster string) bool {
	return p.assignments.count(cluster, func(a *decide.Assignment) bool { return a.Spec.Resource != p.id && a.HoldsUpAddOns() }) > 0
}

func (p *pass) recheckAt(at time.Time) {
	if !at.IsZero() {
		p.recheckAfter(at.Sub(p.world.Now))
	}
}

func (p *pass) recheckAfter(delay time.Duration) {
	p.queue.AddAfter(p.id, max(delay, time.Millisecond))
}
