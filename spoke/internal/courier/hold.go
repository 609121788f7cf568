package courier

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/hold"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
)

// The hub sends a frozen cluster no revision, and the agent takes none either. That covers a hold that the spoke's owner has set
// and the hub has not heard of, and an order that has waited in the mailbox since before the hub's own hold began.

// holdRetry is how soon to look again whether a hold has been lifted, and for how long the hub's rules count as known. The agent
// may not watch its SpokeCluster.
const holdRetry = 5 * time.Second

// hubRules are the SpokeCluster's freeze and windows.
type hubRules struct {
	hold.Rules
	readAt time.Time
}

// heldBack returns the report that keeps an order out for a freeze or a window, or nil.
func (m *mailboxSync) heldBack(ctx context.Context, received *incoming, stored *v1alpha1.Assignment) (*v1alpha1.AssignmentStatus, error) {
	if !bringsContent(received, stored) {
		return nil, nil
	}
	own, err := m.ownHold(ctx)
	if err != nil {
		return nil, err
	}
	running := v1alpha1.HeldOrder{Sequence: received.Spec.Sequence}
	if stored != nil && stored.Spec.State == v1alpha1.StateRun {
		running = v1alpha1.HeldOrder{Sequence: stored.Spec.Sequence, Digest: assignment.Digest(stored.Spec.Order), Revision: stored.Spec.Revision}
	}
	rollback := received.Spec.Rollback && running.Revision != "" && running.Revision != received.Spec.Revision
	rules := m.hubRules.Load()
	if rules == nil || time.Since(rules.readAt) > holdRetry || rules.At(time.Now()).Stops(rollback) {
		if rules, err = m.readHubRules(ctx); err != nil {
			return nil, err
		}
	}
	held := rules.WithOwn(own).At(time.Now())
	if !held.Stops(rollback) {
		return nil, nil
	}
	m.queue.AddAfter(received.Name, holdRetry)
	return &v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseProgressing, Reason: assignment.ReasonHeld, Message: "the agent keeps the order out, since the cluster " + held.Message, Held: &running}, nil
}

// bringsContent reports whether an order would put something on the cluster that a hold is there to keep out.
func bringsContent(received *incoming, stored *v1alpha1.Assignment) bool {
	kind := received.Spec.Resource.Kind
	switch {
	case received.Spec.State != v1alpha1.StateRun || kind == assignment.KindMonitor || kind == assignment.KindSession:
		return false
	case stored == nil:
		// Storing a lost copy again is a repair.
		return !answered(received) || received.Status.Digest != received.digest
	case kind == assignment.KindWorkflowRun:
		// A run that has arrived gets a new payload when it is cancelled or suspended.
		return stored.Spec.State != v1alpha1.StateRun
	}
	return !equality.Semantic.DeepEqual(stored.Spec.Payload, received.Spec.Payload)
}

func (m *mailboxSync) readHubRules(ctx context.Context) (*hubRules, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	cluster, err := m.hub.SpokeCluster(ctx)
	if err != nil {
		return nil, err
	}
	rules := &hubRules{Rules: hold.OfHub(cluster), readAt: time.Now()}
	m.hubRules.Store(rules)
	return rules, nil
}

func (m *mailboxSync) ownHold(ctx context.Context) (*v1alpha1.OwnHold, error) {
	var namespace corev1.Namespace
	if err := m.Spoke.Get(ctx, client.ObjectKey{Name: names.SystemNamespace}, &namespace, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("read the namespace %s: %w", names.SystemNamespace, err)
	}
	return hold.Own(namespace.Annotations), nil
}

// tellOfOwnHold keeps the SpokeCluster's status.ownHold up to date, until ctx ends.
func (m *mailboxSync) tellOfOwnHold(ctx context.Context) {
	changed := pace.NewSignal()
	namespaces, err := m.Cache.GetInformer(ctx, &corev1.Namespace{})
	if err != nil {
		return
	}
	registration, err := namespaces.AddEventHandler(kube.OnChange(func(_, after *corev1.Namespace) {
		if after != nil && after.Name == names.SystemNamespace {
			changed.Send()
		}
	}))
	if err != nil {
		return
	}
	defer func() { _ = namespaces.RemoveEventHandler(registration) }()
	for due := false; ctx.Err() == nil; {
		due = changed.Wait(ctx, holdRetry) || due
		if !due {
			continue
		}
		own, err := m.ownHold(ctx)
		if err == nil {
			err = m.hub.UpdateStatus(ctx, func(status *v1alpha1.SpokeClusterStatus) { status.OwnHold = own })
		}
		if err != nil {
			log.FromContext(ctx).V(1).Info("The hub could not be told of this cluster's own hold", "cause", err.Error())
		}
		due = err != nil
	}
}
