package local

import (
	"context"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
)

// Describe sums up a stored order for a hub that does not know it, with what would be lost or repeated without the order.
func (r *Runner) Describe(ctx context.Context, stored *v1alpha1.Assignment) (v1alpha1.HeldOrder, error) {
	described := v1alpha1.HeldOrder{Described: true}
	var err error
	if describe := r.Kinds[stored.Spec.Resource.Kind].Describe; describe != nil && stored.Spec.State == v1alpha1.StateRun {
		report := r.Report(stored.Name)
		if report.Sequence != stored.Spec.Sequence {
			report = v1alpha1.AssignmentStatus{}
		}
		var payload assignment.Content
		payload, err = r.open(ctx, stored)
		described = describe(payload, stored.Spec.Order, report)
	}
	described.Sequence, described.Digest, described.Revision = stored.Spec.Sequence, assignment.Digest(stored.Spec.Order), stored.Spec.Revision
	if _, unreadable := Unreadable(err); unreadable {
		return described, nil
	}
	return described, err
}

// OrderedSecrets names the Secrets in a resource's stored order, if there is one.
func (r *Runner) OrderedSecrets(ctx context.Context, id v1alpha1.ResourceID) ([]string, error) {
	stored, err := r.copies.peek(ctx, names.Assignment(id))
	if stored == nil {
		return nil, err
	}
	described, err := r.Describe(ctx, stored)
	return described.Secrets, err
}
