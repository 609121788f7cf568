package courier

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/spoke/internal/link"
)

const (
	// orphanDelay lets the hub put back an Assignment that has vanished, and gathers many changes into one write.
	orphanDelay = time.Second
	// maxOrphanBytes leaves a SpokeCluster room within what etcd stores.
	maxOrphanBytes = 768 << 10
)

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
	t.orphansHaveChanged()
}

func (t *trip) orphansHaveChanged() {
	select {
	case t.orphansChanged <- struct{}{}:
	default:
	}
}

// findLeftovers searches the spoke once for each enrolment and each start of the agent.
func (t *trip) findLeftovers(ctx context.Context) {
	var backoff pace.Backoff
	var problem link.Problem
	for !t.searched.Load() && ctx.Err() == nil {
		if err := t.Runner.FindLeftovers(ctx); err == nil {
			t.searched.Store(true)
			t.orphansHaveChanged()
		} else if ctx.Err() == nil {
			problem.Log(ctx, "The cluster could not be searched for orphans", err)
			pace.Sleep(ctx, backoff.Next())
		}
	}
}

// tellOfOrphans keeps the SpokeCluster's status.orphans true until ctx ends.
func (t *trip) tellOfOrphans(ctx context.Context) {
	var backoff pace.Backoff
	var problem link.Problem
	for ctx.Err() == nil {
		if err := t.publishOrphans(ctx); err != nil && ctx.Err() == nil {
			problem.Log(ctx, "The hub could not be told of orphans", t.hub.Explain(err))
			pace.Sleep(ctx, backoff.Next())
			continue
		}
		problem.Solved()
		backoff.Reset()
		select {
		case <-ctx.Done():
		case <-t.orphansChanged:
			pace.Sleep(ctx, orphanDelay)
		}
	}
}

func (t *trip) publishOrphans(ctx context.Context) error {
	searched := t.searched.Load()
	found, err := t.orphans(ctx)
	if err != nil {
		return err
	}
	return t.hub.UpdateStatus(ctx, func(status *v1alpha1.SpokeClusterStatus) {
		orphans := slices.Clone(found)
		for _, listed := range status.Orphans {
			// Leftovers, which have no digest, stay listed from the agent's last run until the search has an answer.
			if !searched && listed.Digest == "" {
				orphans = append(orphans, listed)
			}
		}
		slices.SortFunc(orphans, func(a, b v1alpha1.Orphan) int { return cmp.Compare(a.Resource().String(), b.Resource().String()) })
		status.OrphanCount, status.Orphans = int32(len(orphans)), bounded(orphans)
	})
}

// orphans lists the orders to run, and the leftovers, that the mailbox has nothing for.
func (t *trip) orphans(ctx context.Context) (orphans []v1alpha1.Orphan, err error) {
	var copies v1alpha1.AssignmentList
	if err := t.Spoke.List(ctx, &copies, client.InNamespace(names.SystemNamespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the stored Assignments: %w", err)
	}
	stored := map[v1alpha1.ResourceID]bool{}
	for i := range copies.Items {
		held, id := &copies.Items[i], copies.Items[i].Spec.Resource
		stored[id] = !assignment.Leaves(held.Spec.Order)
		if held.Spec.State != v1alpha1.StateRun || t.letterFor(held.Name) != nil {
			continue
		}
		order, err := t.Runner.Describe(ctx, held)
		if err != nil {
			return nil, err
		}
		order.Secrets = nil
		orphans = append(orphans, v1alpha1.Orphan{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, HeldOrder: order})
	}
	for _, id := range t.Runner.Leftovers() {
		if name := names.Assignment(id); !stored[id] && t.letterFor(name) == nil {
			t.noteOrphan(name, true)
			orphans = append(orphans, v1alpha1.Orphan{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, HeldOrder: v1alpha1.HeldOrder{Sequence: 1}})
		}
	}
	return orphans, nil
}

// bounded returns as many orphans as a status has room for.
func bounded(orphans []v1alpha1.Orphan) []v1alpha1.Orphan {
	size := 0
	for i, orphan := range orphans {
		// An Orphan is plain data, which always encodes.
		encoded, _ := json.Marshal(orphan)
		size += len(encoded)
		if i == v1alpha1.MaxOrphans || size > maxOrphanBytes {
			return orphans[:i]
		}
	}
	return orphans
}
