package dispatch

import (
	"context"
	"errors"
	"fmt"
	"sync"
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
	"nave.dev/nave/internal/changes"
	"nave.dev/nave/internal/decide"
	"nave.dev/nave/internal/revision"
	"nave.dev/nave/internal/wire"
	"nave.dev/nave/pkg/kinds"
	"nave.dev/nave/pkg/placement"
)

// These only name their APIs. They have no revisions to roll out and no shares to divide, so each has a pass of its own.
var (
	sessionKind  = kinds.Kind{Name: wire.KindSession, Namespaced: true}
	runKind      = kinds.Kind{Name: wire.KindWorkflowRun, Namespaced: true}
	workflowKind = kinds.Kind{Name: wire.KindWorkflow, Namespaced: true}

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
	// offering and admitting each let one Session, or one run, at a time count what is free.
	offering, admitting sync.Mutex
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
	memo, received := r.memos.open(id)
	p := &pass{reconciler: r, id: id, kind: kind, memo: memo, live: partNoter{Client: r.live, sent: &memo.sent}}
	err := p.observe(ctx)
	var fleetIsGoing bool
	if err == nil {
		fleetIsGoing, err = p.fleetIsGoing(ctx)
	}
	switch {
	case err != nil:
	case fleetIsGoing:
		err = p.standDown(ctx)
	case id.Kind == sessionKind.Name:
		err = p.session(ctx)
	case id.Kind == runKind.Name:
		err = p.run(ctx)
	case id.Kind == workflowKind.Name:
		err = p.workflow(ctx)
	default:
		err = p.resource(ctx, received)
	}
	if errors.Is(err, errOutdated) {
		// The change that overtook this pass brings the next one.
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	return reconcile.Result{}, err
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
	if written := p.memo.written.Load(); written != nil && written.GetUID() == object.GetUID() && changes.Newer(written, object) {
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

func (p *pass) recheckAt(at time.Time) {
	if !at.IsZero() {
		p.recheckAfter(at.Sub(p.world.Now))
	}
}

func (p *pass) recheckAfter(delay time.Duration) {
	p.queue.AddAfter(p.id, max(delay, time.Millisecond))
}

// refused reports whether the API server has said no, rather than "not now".
func refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsBadRequest(err)
}
