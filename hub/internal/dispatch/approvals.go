package dispatch

import (
	"cmp"
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
)

// byApproved indexes Approvals by the resource that they are for.
const byApproved = "approved"

func approvedKeys(object client.Object) []string {
	return []string{names.Approved(object.(*v1alpha1.Approval)).String()}
}

func (d *Dispatcher) approvalChanged(before, after *v1alpha1.Approval) {
	d.queue.Add(names.Approved(cmp.Or(after, before)))
}

func (d *Dispatcher) approvalsOf(ctx context.Context, id v1alpha1.ResourceID) ([]v1alpha1.Approval, error) {
	var approvals v1alpha1.ApprovalList
	if err := d.cache.List(ctx, &approvals, client.MatchingFields{byApproved: id.String()}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the Approvals: %w", err)
	}
	return approvals.Items, nil
}

func (t *task) deleteApprovals(ctx context.Context, expired []v1alpha1.Approval) error {
	for _, approval := range expired {
		if err := t.live.Delete(ctx, &approval, client.Preconditions{UID: &approval.UID}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete the expired Approval %s: %w", approval.Name, err)
		}
	}
	return nil
}
