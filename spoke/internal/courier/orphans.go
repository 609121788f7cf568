package courier

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/names"
	"nave.dev/nave/internal/retry"
	"nave.dev/nave/spoke/internal/link"
)

// orphanDelay lets the hub put back an Assignment that has vanished, and gathers many changes into one write.
const orphanDelay = time.Second

// noteOrphan records whether a copy is one that runs with no Assignment in the mailbox.
func (t *trip) noteOrphan(name string, orphaned bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.orphaned[name] == orphaned {
		return
	}
	if delete(t.orphaned, name); orphaned {
		t.orphaned[name] = true
	}
	select {
	case t.orphansChanged <- struct{}{}:
	default:
	}
}

// tellOfOrphans keeps the SpokeCluster's status.orphans true until ctx ends.
func (t *trip) tellOfOrphans(ctx context.Context) {
	var backoff retry.Backoff
	var problem link.Problem
	for ctx.Err() == nil {
		if err := t.publishOrphans(ctx); err != nil && ctx.Err() == nil {
			problem.Log(ctx, "The hub could not be told of orphans", t.hub.Explain(err))
			retry.Sleep(ctx, backoff.Next())
			continue
		}
		problem.Solved()
		backoff.Reset()
		select {
		case <-ctx.Done():
		case <-t.orphansChanged:
			retry.Sleep(ctx, orphanDelay)
		}
	}
}

func (t *trip) publishOrphans(ctx context.Context) error {
	var copies v1alpha1.AssignmentList
	if err := t.Spoke.List(ctx, &copies, client.InNamespace(names.SystemNamespace), client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list the stored Assignments: %w", err)
	}
	var orphans []v1alpha1.Orphan
	for i := range copies.Items {
		if held, id := &copies.Items[i], copies.Items[i].Spec.Resource; held.Spec.State == v1alpha1.StateRun && t.letterFor(held.Name) == nil {
			orphans = append(orphans, v1alpha1.Orphan{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, HeldOrder: heldOrder(held)})
		}
	}
	slices.SortFunc(orphans, func(a, b v1alpha1.Orphan) int { return cmp.Compare(a.Resource().String(), b.Resource().String()) })
	return t.hub.UpdateStatus(ctx, func(status *v1alpha1.SpokeClusterStatus) {
		status.OrphanCount, status.Orphans = int32(len(orphans)), slices.Clone(orphans[:min(len(orphans), v1alpha1.MaxOrphans)])
	})
}
