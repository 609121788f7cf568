package local

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/tenant"
)

// longestRetry bounds how long a conflict or a refusal outlasts its cause.
const longestRetry = 10 * time.Second

// Runner makes passes over the spoke's own copies of its Assignments.
type Runner struct {
	*Board
	Arrivals Arrivals

	// Holds is told of a share's inventory before each report on it goes out, and Drops of a share that is over. Set
	// both before the manager starts.
	Holds func(v1alpha1.ResourceID, []assignment.Ref)
	Drops func(v1alpha1.ResourceID)

	kinds   map[string]Reconciler
	cluster apply.Cluster
	tenants tenant.Tenants
	config  *rest.Config
	reader  client.Reader
	queue   workqueue.TypedRateLimitingInterface[string]
	claims  claimsCache

	mu     sync.Mutex
	states map[string]*state
	left   leftovers
}

// state is what the passes over one Assignment share. Watches read owner, retrying and leaves only.
type state struct {
	owner    v1alpha1.ResourceID
	retrying atomic.Bool
	// leaves says that the order makes leftovers of the objects. It may still be stored when the cluster joins again.
	leaves atomic.Bool

	// memory is newer than the stored ledger may be in the cache, so it is read from there only once.
	memory   *apply.Memory
	storedIn types.UID
	backoff  pace.Backoff
}

// Over reports whether a resource is a Session or a run, which must never start twice, and has neither a ledger in
// memory nor a pod here.
func (r *Runner) Over(id v1alpha1.ResourceID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return (id.Kind == assignment.KindSession || id.Kind == assignment.KindWorkflowRun) && r.states[names.Assignment(id)] == nil &&
		len(r.cluster.Health.Pods.Under(assignment.Ref{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name})) == 0
}

// Wake asks for another pass over one Assignment. One that has had none yet is about to.
func (r *Runner) Wake(name string, after time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.states[name] != nil {
		r.queue.AddAfter(name, after)
	}
}

func (r *Runner) wake(matches func(*state) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, s := range r.states {
		if matches(s) {
			r.queue.Add(name)
		}
	}
}

// Reconcile implements reconcile.TypedReconciler.
func (r *Runner) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("assignment", name))
	copied := &v1alpha1.Assignment{}
	if err := r.cluster.Client.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: name}, copied); err != nil {
		if apierrors.IsNotFound(err) {
			r.lose(name)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	s, err := r.stateOf(copied)
	if err != nil {
		r.publish(copied, Report(health.Failed("InventoryUnreadable", "%v; delete the Assignment %s/%s on this cluster to make it anew",
			err, copied.Namespace, name)))
		return reconcile.Result{}, nil
	}
	s.leaves.Store(assignment.Leaves(copied.Spec.Order))
	session, err := r.session(copied, s)
	if err != nil {
		return reconcile.Result{}, err
	}
	report, err := r.pass(ctx, copied, session)
	summary, closeErr := session.Close(ctx)
	if err = errors.Join(err, closeErr); err != nil {
		if verdict, refused := StoreRefused(closeErr); refused {
			r.publish(copied, Report(verdict))
		}
		return reconcile.Result{}, err
	}
	report = withNotices(report, summary, metav1.Now().Rfc3339Copy())
	// A Monitor that is not ready has not looked, and what it saw earlier is no longer known to be there.
	if report.Phase == v1alpha1.PhaseFinished || (s.owner.Kind == assignment.KindMonitor && report.Phase != v1alpha1.PhaseReady) {
		r.Drops(s.owner)
	} else {
		r.Holds(s.owner, session.Holdings())
	}
	r.publish(copied, report)
	if s.retrying.Store(summary.Retry); !summary.Retry {
		s.backoff.Reset()
	} else if delay := min(s.backoff.Next(), longestRetry); summary.RecheckIn == 0 || delay < summary.RecheckIn {
		summary.RecheckIn = delay
	}
	return reconcile.Result{RequeueAfter: summary.RecheckIn}, nil
}

// lose deals with a copy that is gone. Its objects stay as they are; and unless it was finished its inventory is
// remembered, since the courier is about to store it again.
func (r *Runner) lose(name string) {
	finished := r.Report(name).Phase == v1alpha1.PhaseFinished
	r.erase(name)
	r.claims.forget(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	if finished {
		delete(r.states, name)
	}
}

func (r *Runner) stateOf(copied *v1alpha1.Assignment) (*state, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.states[copied.Name]
	if s == nil {
		memory, err := apply.Recall(copied.Status.Ledger)
		if err != nil {
			return nil, err
		}
		s = &state{owner: copied.Spec.Resource, memory: memory, storedIn: copied.UID}
		r.states[copied.Name] = s
	}
	if s.storedIn != copied.UID {
		s.storedIn = copied.UID
		s.memory.Unstored()
	}
	return s, nil
}

func (r *Runner) publish(copied *v1alpha1.Assignment, report v1alpha1.AssignmentStatus) {
	report.Sequence, report.Digest = copied.Spec.Sequence, assignment.Digest(copied.Spec.Order)
	for _, dependent := range r.post(copied.Name, report) {
		r.queue.Add(dependent)
	}
}
