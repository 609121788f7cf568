package preview

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/objectdiff"
	"nave.dev/nave/pkg/assignment"
)

// differ compares orders, and groups the clusters whose objects change alike.
type differ struct {
	*forecast
	groups groups
	// known has the changes between two contents, since most clusters have the same.
	known map[[2]string][]objectdiff.Change
}

// content is what an order makes a cluster run.
type content struct {
	// key is equal for equal objects.
	key     string
	objects []*unstructured.Unstructured
	counts  []v1alpha1.UnitShare
}

func (d *differ) compare(ctx context.Context, cluster string, before, after v1alpha1.Order) (ClusterPlan, error) {
	plan := ClusterPlan{Name: cluster, Effect: Unchanged, Revision: Move[string]{before.Revision, after.Revision}}
	if assignment.Digest(before) == assignment.Digest(after) {
		return plan, nil
	}
	from, err := d.contentOf(ctx, cluster, before)
	if err != nil {
		return plan, err
	}
	to, err := d.contentOf(ctx, cluster, after)
	if err != nil {
		return plan, err
	}
	if before.Payload != nil && after.Payload != nil && len(before.Divided)+len(after.Divided) > 0 {
		// A workload that is divided on one side only has its count on the other too.
		from.counts, to.counts = unitsOf(before, from, to), unitsOf(after, from, to)
	}
	plan.Replicas = replicaMoves(from.counts, to.counts)
	switch {
	case before.Payload == nil:
		plan.Effect = Gained
	case after.Payload == nil:
		plan.Effect = Lost
	case before.Revision != after.Revision || from.key != to.key || len(plan.Replicas) > 0:
		plan.Effect = Changed
	}
	return plan, d.group(cluster, from, to)
}

func (d *differ) contentOf(ctx context.Context, cluster string, order v1alpha1.Order) (content, error) {
	if order.Payload == nil {
		return content{}, nil
	}
	opened, err := d.open(ctx, cluster, *order.Payload)
	whole := d.asOrdered(content{key: assignment.PayloadDigest(order.Payload), objects: opened.Objects}, order)
	switch {
	case err != nil:
	case len(order.Divided) > 0:
		for _, count := range order.Share {
			if slices.ContainsFunc(order.Divided, func(divided v1alpha1.DividedWorkload) bool { return divided.Unit == count.Name }) {
				whole.counts = append(whole.counts, count)
			}
		}
	case d.id.Kind == assignment.KindApp:
		var app assignment.App
		err = assignment.Decode(opened.Spec, &app)
		whole = appContent(whole, app, order.Share)
	case d.id.Kind == assignment.KindWorkerPool:
		var pool assignment.Pool
		err = assignment.Decode(opened.Spec, &pool)
		for _, count := range order.Share {
			count.Replicas, count.MaxReplicas = ptr.Deref(pool.MinIdle, count.Replicas), ptr.Deref(pool.MaxWorkers, count.MaxReplicas)
			whole.counts = append(whole.counts, count)
		}
	}
	return whole, err
}

// asOrdered makes the changes to a payload's objects that a spoke makes for its order.
func (d *differ) asOrdered(whole content, order v1alpha1.Order) content {
	counts := assignment.CountsOf(order)
	whole.key, whole.objects = whole.key+fmt.Sprint(counts, order.AtMostOnce), slices.Clone(whole.objects)
	for i, object := range whole.objects {
		whole.objects[i] = counts.On(object)
		if assignment.Recreates(d.id.Kind, order, assignment.RefOf(object)) {
			whole.objects[i] = object.DeepCopy()
			assignment.SetRecreate(whole.objects[i])
		}
	}
	return whole
}

// appContent counts an App's replicas as a spoke does, which makes no Job and no autoscaler for a component without any.
func appContent(whole content, app assignment.App, shares []v1alpha1.UnitShare) content {
	var idle []assignment.Ref
	for _, component := range app.Components {
		count := v1alpha1.UnitShare{Name: component.Name}
		if i := slices.IndexFunc(shares, func(s v1alpha1.UnitShare) bool { return s.Name == component.Name }); i >= 0 {
			count = shares[i]
		}
		count.Replicas, count.MaxReplicas = ptr.Deref(component.Replicas, count.Replicas), ptr.Deref(component.MaxReplicas, count.MaxReplicas)
		whole.counts = append(whole.counts, count)
		isJob := slices.ContainsFunc(component.Objects, func(ref assignment.Ref) bool { return ref.Kind == "Job" })
		for _, ref := range component.Objects {
			if count.Replicas == 0 && (isJob || ref.Kind == "HorizontalPodAutoscaler") {
				idle = append(idle, ref)
			}
		}
	}
	whole.key += fmt.Sprint(idle)
	whole.objects = slices.DeleteFunc(slices.Clone(whole.objects), func(o *unstructured.Unstructured) bool { return slices.Contains(idle, assignment.RefOf(o)) })
	return whole
}

// unitsOf returns an order's share of the units that either content counts.
func unitsOf(order v1alpha1.Order, from, to content) []v1alpha1.UnitShare {
	counted := slices.Concat(from.counts, to.counts)
	return slices.DeleteFunc(slices.Clone(order.Share), func(share v1alpha1.UnitShare) bool {
		return !slices.ContainsFunc(counted, func(count v1alpha1.UnitShare) bool { return count.Name == share.Name })
	})
}

func replicaMoves(before, after []v1alpha1.UnitShare) []Replicas {
	var moves []Replicas
	moveOf := func(component string) *Replicas {
		i := slices.IndexFunc(moves, func(m Replicas) bool { return m.Component == component })
		if i < 0 {
			i, moves = len(moves), append(moves, Replicas{Component: component})
		}
		return &moves[i]
	}
	for _, count := range after {
		move := moveOf(count.Name)
		move.To, move.Max.To = count.Replicas, count.MaxReplicas
	}
	for _, count := range before {
		move := moveOf(count.Name)
		move.From, move.Max.From = count.Replicas, count.MaxReplicas
	}
	return slices.DeleteFunc(moves, func(m Replicas) bool { return m.From == m.To && m.Max.From == m.Max.To })
}

func (d *differ) group(cluster string, from, to content) error {
	changes, known := d.known[[2]string{from.key, to.key}]
	if !known {
		var err error
		if changes, err = objectdiff.Between(from.objects, to.objects, to.key == ""); err != nil {
			return err
		}
		d.known[[2]string{from.key, to.key}] = changes
	}
	d.groups.add(cluster, changes)
	return nil
}
