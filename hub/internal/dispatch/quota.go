package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/quota"
)

// quotaDelay gathers the changes to a namespace's shares into one write of each FleetQuota's status.
const quotaDelay = time.Second

// quotas holds the FleetQuotas, and the resources that wait for room in them. What a namespace asks for is not kept: it follows
// from the Assignments, which take in the hub's own writes at once.
type quotas struct {
	mu sync.Mutex
	// limits is by namespace. Its lists are replaced rather than changed.
	limits  map[string][]v1alpha1.FleetQuota
	waiting map[v1alpha1.ResourceID]bool
}

func newQuotas() *quotas {
	return &quotas{limits: map[string][]v1alpha1.FleetQuota{}, waiting: map[v1alpha1.ResourceID]bool{}}
}

func (q *quotas) update(before, after *v1alpha1.FleetQuota) {
	changed := cmp.Or(after, before)
	q.mu.Lock()
	defer q.mu.Unlock()
	limits := slices.DeleteFunc(slices.Clone(q.limits[changed.Namespace]), func(other v1alpha1.FleetQuota) bool { return other.Name == changed.Name })
	if after != nil {
		limits = append(limits, *after)
	}
	q.limits[changed.Namespace] = limits
	if len(limits) == 0 {
		delete(q.limits, changed.Namespace)
	}
}

func (q *quotas) in(namespace string) []v1alpha1.FleetQuota {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.limits[namespace]
}

func (q *quotas) namespaces() []string {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Collect(maps.Keys(q.limits))
}

func (q *quotas) setWaiting(id v1alpha1.ResourceID, waits bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.waiting, id)
	if waits {
		q.waiting[id] = true
	}
}

func (q *quotas) waitingIn(namespace string) []v1alpha1.ResourceID {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(q.waiting)), func(id v1alpha1.ResourceID) bool { return id.Namespace != namespace })
}

func (d *Dispatcher) quotaChanged(before, after *v1alpha1.FleetQuota) {
	d.quotas.update(before, after)
	if namespace := cmp.Or(after, before).Namespace; before == nil || after == nil || before.Generation != after.Generation {
		d.wakeNamespace(namespace)
		d.recounts.Add(namespace)
	}
}

// chargeChanged is for a change to what a namespace asks for.
func (d *Dispatcher) chargeChanged(namespace string) {
	if len(d.quotas.in(namespace)) > 0 {
		d.wake(d.quotas.waitingIn(namespace), burst)
		d.recounts.AddAfter(namespace, quotaDelay)
	}
}

// loadQuota gives a situation what its decision has found missing of the namespace's quota.
func (t *task) loadQuota(ctx context.Context, situation *decide.Situation, missing decide.Missing) error {
	if err := t.footprints.Supply(ctx, t.Live, situation, missing.Footprints); err != nil || !missing.Others {
		return err
	}
	// The turn lasts until this task has written its Assignments, so no two resources count on the same room.
	if err := t.turns.startCounting(t.ID, "FleetQuota", ""); err != nil {
		return err
	}
	// This comes before the count, so that room which is freed after the count is heard of.
	t.quotas.setWaiting(t.ID, true)
	others := func(id v1alpha1.ResourceID) bool { return id.Namespace == t.ID.Namespace && id != t.ID }
	if err := t.assignments.refresh(ctx, t.Live, others); err != nil {
		return err
	}
	sum, err := t.charged(ctx, situation, others)
	situation.Quota.Others = &sum
	return err
}

// charged sums up what some resources ask for, even those that are gone while their work still runs.
func (d *Dispatcher) charged(ctx context.Context, situation *decide.Situation, counts func(v1alpha1.ResourceID) bool) (sum quota.Amounts, err error) {
	for _, assignments := range d.assignments.all(counts) {
		charge, err := d.footprints.Charge(ctx, d.Live, situation, assignments)
		if err != nil {
			return nil, err
		}
		sum = sum.Plus(charge)
	}
	return sum, nil
}

// recount keeps the status of a namespace's FleetQuotas up to date.
func (d *Dispatcher) recount(ctx context.Context, namespace string) error {
	limits := d.quotas.in(namespace)
	if len(limits) == 0 {
		return nil
	}
	used, err := d.charged(ctx, &decide.Situation{Clusters: d.fleet.snapshot()}, func(id v1alpha1.ResourceID) bool { return id.Namespace == namespace })
	if err != nil {
		return err
	}
	var failures []error
	for _, limit := range limits {
		if status := quota.Status(&limit, used); !equality.Semantic.DeepEqual(status, limit.Status) {
			if err := d.Live.Status().Patch(ctx, limit.DeepCopy(), kube.JSONPatch(kube.Set("/status", status))); client.IgnoreNotFound(err) != nil {
				failures = append(failures, fmt.Errorf("write the status of FleetQuota %s/%s: %w", namespace, limit.Name, err))
			}
		}
	}
	return errors.Join(failures...)
}
