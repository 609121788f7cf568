package local

import (
	"context"
	"errors"
	"fmt"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
)

// Kind tells the Runner how to run the shares of one kind of resource. Only Accept and Run are required.
type Kind struct {
	apply.Traits
	// RunsOnce says that a share must never start again after its removal, even if a restored hub orders that.
	RunsOnce bool

	// OnlySyncs says that Run changes the cluster through its Syncer alone. That stores a new order with the ledger before its first
	// change, so the order needs no write of its own.
	OnlySyncs bool
	// Accept decodes strictly all of a payload that Run reads into Go's types. An order that
	// Accept refuses is not stored, so the previous order goes on running.
	Accept func(assignment.Content) error
	// Run makes one pass over a share, and returns the report.
	Run func(context.Context, Work) (v1alpha1.AssignmentStatus, error)
	// Withdraw removes or releases what the kind has created outside its inventory. Its Work has no payload.
	Withdraw func(context.Context, Work) health.Verdict
	// Adopts reports whether an accepted payload takes over the objects that other resources drop.
	Adopts func(assignment.Content) bool
	// Describe fills in a HeldOrder's Secrets, OnceJobs and Described. The report is empty unless it is on this order.
	Describe func(assignment.Content, v1alpha1.Order, v1alpha1.AssignmentStatus) v1alpha1.HeldOrder
}

// Decodes is the Accept of a kind that reads nothing but a spec of type S.
func Decodes[S any](payload assignment.Content) error {
	return assignment.Decode(payload.Spec, new(S))
}

// WithSpec returns a Run that decodes the payload's spec and passes it on.
func WithSpec[S any](run func(context.Context, Work, S) (v1alpha1.AssignmentStatus, error)) func(context.Context, Work) (v1alpha1.AssignmentStatus, error) {
	return func(ctx context.Context, work Work) (v1alpha1.AssignmentStatus, error) {
		var spec S
		if err := assignment.Decode(work.Spec, &spec); err != nil {
			return v1alpha1.AssignmentStatus{}, err
		}
		return run(ctx, work, spec)
	}
}

// Accept decodes a payload, and checks that this agent can run all of it.
func (r *Runner) Accept(kindName string, encoded assignment.Encoded) (assignment.Content, error) {
	kind, known := r.Kinds[kindName]
	if !known {
		return assignment.Content{}, fmt.Errorf("the kind %s was %w", kindName, assignment.ErrTooNew)
	}
	payload, err := encoded.Open()
	if err != nil {
		return payload, err
	}
	return payload, kind.Accept(payload)
}

// Unreadable returns the verdict on a payload that cannot be run. It returns false for an error that a retry may fix.
func Unreadable(err error) (health.Verdict, bool) {
	switch {
	case errors.Is(err, assignment.ErrTooNew):
		return health.Failed(assignment.ReasonAgentTooOld, "%v; upgrade this cluster's agent with `nave join NAME --spoke-kubeconfig FILE`", err), true
	case errors.Is(err, assignment.ErrUnreadable), errors.Is(err, assignment.ErrMalformed):
		return health.Degraded(assignment.ReasonPartUnreadable, "%v; the objects on the cluster are left as they are", err), true
	}
	return health.Verdict{}, false
}

// StoreRefused returns the verdict if the spoke's API server has refused to store an order or a ledger. It returns false for any
// other error.
func StoreRefused(err error) (health.Verdict, bool) {
	refusal := kube.Refusal(err)
	if refusal == nil {
		return health.Verdict{}, false
	}
	return health.Failed(assignment.ReasonStoreRefused, "%s; the objects on the cluster are left as they are", kube.Explain(refusal)), true
}
