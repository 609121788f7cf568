package local

import (
	"context"
	"errors"
	"fmt"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/kube"
	"nave.dev/nave/internal/parcel"
	"nave.dev/nave/internal/wire"
	"nave.dev/nave/spoke/internal/health"
)

// Reconciler runs the shares of one kind.
type Reconciler interface {
	// Accept decodes strictly all of a payload that Run reads into Go's types. The courier stores no order that fails
	// it, so the last one goes on running.
	Accept(payload parcel.Parcel) error
	// Run makes one pass, and reports.
	Run(ctx context.Context, work Work) (v1alpha1.AssignmentStatus, error)
}

// Withdrawer is a Reconciler that makes more than the objects of its inventory.
type Withdrawer interface {
	// Withdraw carries out an order to remove or to release those. Its work has no content.
	Withdraw(ctx context.Context, work Work) health.Verdict
}

// Register makes a reconciler run the shares of a kind.
func (r *Runner) Register(kind string, reconciler Reconciler) {
	r.kinds[kind] = reconciler
}

// Accept checks that this agent can run a payload in full.
func (r *Runner) Accept(kind string, sealed parcel.Sealed) (parcel.Parcel, error) {
	reconciler := r.kinds[kind]
	if reconciler == nil {
		return parcel.Parcel{}, fmt.Errorf("the kind %s was %w", kind, parcel.ErrTooNew)
	}
	opened, err := sealed.Open()
	if err != nil {
		return opened, err
	}
	return opened, reconciler.Accept(opened)
}

// Unreadable words why a payload cannot be run, or returns false for an error that trying again may mend.
func Unreadable(err error) (health.Verdict, bool) {
	switch {
	case errors.Is(err, parcel.ErrTooNew):
		return health.Failed(wire.ReasonAgentTooOld, "%v; upgrade this cluster's agent with `nave join NAME --spoke-kubeconfig FILE`", err), true
	case errors.Is(err, parcel.ErrUnreadable), errors.Is(err, parcel.ErrMalformed):
		return health.Degraded(wire.ReasonPartUnreadable, "%v; what runs is left as it is", err), true
	}
	return health.Verdict{}, false
}

// StoreRefused words that the spoke's API server does not let the agent write its own records, or returns false for another error.
func StoreRefused(err error) (health.Verdict, bool) {
	refusal := kube.Refusal(err)
	if refusal == nil {
		return health.Verdict{}, false
	}
	return health.Failed(wire.ReasonStoreRefused, "%s; what runs is left as it is", kube.Explain(refusal)), true
}
