package courier

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/link"
)

const (
	// orphanDelay lets the hub put back an Assignment that has vanished, and gathers many changes into one write.
	orphanDelay = time.Second
	// maxOrphanBytes leaves a SpokeCluster room within what etcd stores.
	maxOrphanBytes = 768 << 10
)

// noteOrphan remembers whether a share runs although the mailbox has no Assignment for it.
func (m *mailboxSync) noteOrphan(name string, orphaned bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.orphaned[name] == orphaned {
		return
	}
	if orphaned {
		m.orphaned[name] = true
	} else {
		delete(m.orphaned, name)
	}
	m.orphansChanged.Send()
}

// findLeftovers searches the spoke once for each enrolment and each start of the agent.
func (m *mailboxSync) findLeftovers(ctx context.Context) {
	var backoff pace.Backoff
	var problem link.Problem
	for !m.searched.Load() && ctx.Err() == nil {
		if err := m.Runner.FindLeftovers(ctx); err == nil {
			m.searched.Store(true)
			m.orphansChanged.Send()
		} else if ctx.Err() == nil {
			problem.Log(ctx, "The cluster could not be searched for orphans", err)
			pace.Sleep(ctx, backoff.Next())
		}
	}
}

// tellOfOrphans keeps the SpokeCluster's status.orphans up to date until ctx ends.
func (m *mailboxSync) tellOfOrphans(ctx context.Context) {
	var backoff pace.Backoff
	var problem link.Problem
	for ctx.Err() == nil {
		if err := m.publishOrphans(ctx); err != nil && ctx.Err() == nil {
			problem.Log(ctx, "The hub could not be told of orphans", m.hub.Explain(err))
			pace.Sleep(ctx, backoff.Next())
			continue
		}
		problem.Solved()
		backoff.Reset()
		select {
		case <-ctx.Done():
		case <-m.orphansChanged:
			pace.Sleep(ctx, orphanDelay)
		}
	}
}

func (m *mailboxSync) publishOrphans(ctx context.Context) error {
	searched := m.searched.Load()
	found, err := m.orphans(ctx)
	if err != nil {
		return err
	}
	return m.hub.UpdateStatus(ctx, func(status *v1alpha1.SpokeClusterStatus) {
		orphans := slices.Clone(found)
		for _, listed := range status.Orphans {
			// Until the search is over, the leftovers that the previous agent found stay listed. Only leftovers have no digest.
			if !searched && listed.Digest == "" {
				orphans = append(orphans, listed)
			}
		}
		slices.SortFunc(orphans, func(a, b v1alpha1.Orphan) int { return cmp.Compare(a.Resource().String(), b.Resource().String()) })
		status.OrphanCount, status.Orphans = int32(len(orphans)), bounded(orphans)
	})
}

// orphans lists the running shares and the leftovers for which the mailbox has no Assignment.
func (m *mailboxSync) orphans(ctx context.Context) (orphans []v1alpha1.Orphan, err error) {
	var copies v1alpha1.AssignmentList
	if err := m.Spoke.List(ctx, &copies, client.InNamespace(names.SystemNamespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the stored Assignments: %w", err)
	}
	hasOrder := map[v1alpha1.ResourceID]bool{}
	for i := range copies.Items {
		stored, id := &copies.Items[i], copies.Items[i].Spec.Resource
		hasOrder[id] = !assignment.Leaves(stored.Spec.Order)
		if stored.Spec.State != v1alpha1.StateRun || m.inMailbox(stored.Name) != nil {
			continue
		}
		order, err := m.Runner.Describe(ctx, stored)
		if err != nil {
			return nil, err
		}
		order.Secrets = nil
		orphans = append(orphans, v1alpha1.Orphan{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, HeldOrder: order})
	}
	for _, id := range m.Runner.Leftovers() {
		if name := names.Assignment(id); !hasOrder[id] && m.inMailbox(name) == nil {
			m.noteOrphan(name, true)
			orphans = append(orphans, v1alpha1.Orphan{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, HeldOrder: v1alpha1.HeldOrder{Sequence: 1}})
		}
	}
	return orphans, nil
}

// bounded returns as many orphans as a status has room for.
func bounded(orphans []v1alpha1.Orphan) []v1alpha1.Orphan {
	size := 0
	for i, orphan := range orphans {
		size += len(text.JSON(orphan))
		if i == v1alpha1.MaxOrphans || size > maxOrphanBytes {
			return orphans[:i]
		}
	}
	return orphans
}
