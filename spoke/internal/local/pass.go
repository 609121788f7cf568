package local

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/health"
)

// pass is one reconciliation of one share.
type pass struct {
	*Runner
	// stored is the share's copy, which has no UID if it is yet to be created. offer is nil unless the pass has a new order to store.
	stored *v1alpha1.Assignment
	offer  *offer
	record assignment.CopyRecord
	state  *state
	// restore undoes what the offer has done to the state.
	restore func(refused bool)
}

// Reconcile implements reconcile.TypedReconciler.
func (r *Runner) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("assignment", name))
	defer r.large.End(name)
	p := &pass{Runner: r, offer: r.dueOffer(name)}
	var err error
	if p.stored, err = r.copies.get(ctx, name); err != nil {
		return reconcile.Result{}, err
	}
	if p.stored == nil {
		if r.lose(name); p.offer == nil {
			return reconcile.Result{}, nil
		}
		p.stored = p.offer.copy
	}
	if assignment.Large(p.order().Spec.Payload) && !r.large.Take(names.TenantOf(name), name) {
		return reconcile.Result{}, nil
	}
	if p.offer == nil {
		return p.loadAndRun(ctx)
	}
	if !r.take(p.offer) {
		// Retract has asked for another pass.
		return reconcile.Result{}, nil
	}
	return p.tryOffer(ctx)
}

// errCrashed is the failure of an offer whose pass has ended in a panic.
var errCrashed = errors.New("the agent has failed on this order; see its log")

// tryOffer settles the offer whatever happens, since the courier brings no other order until then.
func (p *pass) tryOffer(ctx context.Context) (reconcile.Result, error) {
	failure := errCrashed
	defer func() {
		if p.offer == nil {
			return
		}
		// Nothing of the new order has been carried out, and the stored one goes on running. The courier reports the error.
		if p.restore != nil {
			p.restore(kube.Refusal(failure) != nil)
		}
		if p.state != nil && p.state.storedIn == "" {
			p.forget(p.stored.Name)
		}
		p.settle(p.offer, failure)
	}()
	result, err := p.loadAndRun(ctx)
	if p.offer == nil {
		return result, err
	}
	failure = err
	return reconcile.Result{RequeueAfter: time.Millisecond}, nil
}

func (p *pass) loadAndRun(ctx context.Context) (_ reconcile.Result, err error) {
	if p.record, err = assignment.RecordOfCopy(p.stored); err == nil {
		p.state, err = p.stateOf(p.stored, p.record.Ledger)
	}
	if err != nil {
		return reconcile.Result{}, p.withoutLedger(ctx, err)
	}
	if p.offer != nil {
		p.restore = p.state.memory.Checkpoint()
	}
	return p.run(ctx)
}

// order returns the copy with the order that the pass carries out.
func (p *pass) order() *v1alpha1.Assignment {
	if p.offer != nil {
		return p.offer.copy
	}
	return p.stored
}

// store writes a ledger, and with it the offered order if there is one.
func (p *pass) store(ctx context.Context, ledger []byte) error {
	spec, record := p.order().Spec, assignment.CopyRecord{Of: p.record.Of, Ledger: ledger}
	if p.offer != nil {
		record.Of = p.offer.of
	}
	spec.Record = record.String()
	written, err := p.copies.write(ctx, p.stored, spec)
	if err != nil {
		return err
	}
	if p.stored, p.record = written, record; p.state != nil {
		p.state.storedIn = written.UID
	}
	if p.offer != nil {
		p.settle(p.offer, nil)
		p.offer = nil
	}
	return nil
}

// withoutLedger reports that the share cannot run. It still stores a new order, since the hub reads no report on an old one.
func (p *pass) withoutLedger(ctx context.Context, cause error) (err error) {
	if p.offer != nil {
		ledger := p.record.Ledger
		if ledger == nil {
			// The record itself is damaged, and must not come to read as an empty ledger.
			ledger = []byte(p.stored.Spec.Record)
		}
		err = p.store(ctx, ledger)
	}
	p.publish(p.stored, Report(health.Failed("InventoryUnreadable", "%v; delete the Assignment %s/%s on this cluster, and the agent will store it again",
		cause, p.stored.Namespace, p.stored.Name)))
	return err
}

func (p *pass) run(ctx context.Context) (reconcile.Result, error) {
	order, s := p.order(), p.state
	s.leaves.Store(assignment.Leaves(order.Spec.Order))
	syncer := p.syncer(order, s, p.store)
	if p.offer != nil {
		syncer.OrderIsNew()
		if order.Spec.State != v1alpha1.StateRun || !p.Kinds[s.owner.Kind].OnlySyncs {
			if err := syncer.Flush(ctx); err != nil {
				return reconcile.Result{}, err
			}
		}
	}
	report, err := p.carryOut(ctx, order, syncer)
	summary, closeErr := syncer.Close(ctx)
	if p.offer == nil && order.Spec.State == v1alpha1.StateRun {
		// A stored order to run takes back the leftovers that it lists. It prunes no others, since it may come from a hub that was
		// restored from an old backup.
		p.takeLeftovers(s.owner)
	}
	if err = errors.Join(err, closeErr); err != nil {
		if verdict, refused := StoreRefused(closeErr); refused && p.offer == nil {
			p.publish(order, Report(verdict))
		}
		return reconcile.Result{}, err
	}
	report = withNotices(report, summary, metav1.Now().Rfc3339Copy())
	p.Track(s.owner, report.Phase, syncer.Managed())
	p.keepObjects(s, summary.Objects)
	p.publish(order, report)
	s.retrying.Store(summary.Retry)
	if !summary.Retry {
		s.backoff.Reset()
	} else if delay := min(s.backoff.Next(), longestRetry); summary.RecheckIn == 0 || delay < summary.RecheckIn {
		summary.RecheckIn = delay
	}
	return reconcile.Result{RequeueAfter: summary.RecheckIn}, nil
}
