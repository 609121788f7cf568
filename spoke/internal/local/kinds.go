package local

import (
	"context"
	"errors"
	"fmt"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/spoke/internal/health"
)

// Reconciler runs the shares of one kind.
type Reconciler interface {
	// Accept decodes strictly all of a payload that Run reads into Go's types. The courier stores no order that fails
	// it, so the last one goes on running.
	Accept(payload assignment.Content) error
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
func (r *Runner) Accept(kind string, sealed assignment.Encoded) (assignment.Content, error) {
	reconciler := r.kinds[kind]
	if reconciler == nil {
		return assignment.Content{}, fmt.Errorf("the kind %s was %w", kind, assignment.ErrTooNew)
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
	case errors.Is(err, assignment.ErrTooNew):
		return health.Failed(assignment.ReasonAgentTooOld, "%v; upgrade this cluster's agent with `nave join NAME --spoke-kubeconfig FILE`", err), true
	case errors.Is(err, assignment.ErrUnreadable), errors.Is(err, assignment.ErrMalformed):
		return health.Degraded(assignment.ReasonPartUnreadable, "%v; what runs is left as it is", err), true
	}
	return health.Verdict{}, false
}

// StoreRefused words that the spoke's API server does not let the agent write its own records, or returns false for another error.
func StoreRefused(err error) (health.Verdict, bool) {
	refusal := kube.Refusal(err)
	if refusal == nil {
		return health.Verdict{}, false
	}
	return health.Failed(assignment.ReasonStoreRefused, "%s; what runs is left as it is", kube.Explain(refusal)), true
}
