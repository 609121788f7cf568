package workers

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
	"nave.dev/nave/spoke/internal/pods"
)

// configPoll is how often to look whether the last worker that uses an old config has gone.
const configPoll = 10 * time.Second

// Pools implements local.Reconciler and local.Withdrawer.
type Pools struct {
	*Desk
}

// Accept implements local.Reconciler.
func (Pools) Accept(payload assignment.Content) error {
	if err := assignment.Decode(payload.Spec, &assignment.Pool{}); err != nil {
		return err
	}
	_, _, err := splitTemplate(payload.Objects)
	return err
}

// Run implements local.Reconciler.
func (p Pools) Run(ctx context.Context, work local.Work) (v1alpha1.AssignmentStatus, error) {
	var spec assignment.Pool
	if err := assignment.Decode(work.Spec, &spec); err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	template, configs, err := splitTemplate(work.Objects)
	if err == nil {
		err = p.Open(ctx)
	}
	if err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	outcomes := work.EnsureAll(ctx, work.Declare(configs), health.Healthy())

	waiting, _ := p.line(work.Owner)
	share, now := work.Share(assignment.UnitWorkers), p.clock.Now()
	d := demand{template: spec.Content, maxWorkers: int(ptr.Deref(spec.MaxWorkers, share.MaxReplicas)), waiting: len(waiting)}
	d.minIdle = min(int(ptr.Deref(spec.MinIdle, share.Replicas)), d.maxWorkers)
	notes := recollectPool(work, d.template)
	d.owed, d.refillAt = notes.Owed, p.refillAt(work.Owner)
	next := replenish(d, p.workersOf(work.Owner), now)

	obstacle := apply.Worst(outcomes)
	if obstacle.Fine() && len(next.create) > 0 {
		obstacle = work.Expect(ctx, spec.Expects)
	}
	if obstacle.Fine() {
		obstacle = p.carryOut(ctx, work, next, template, d)
	}
	p.prefer(work.Owner, d.template)
	p.reap(ctx, work, next.claimed)
	p.advise(ctx, work.Owner)
	// A worker's probation ends with no event.
	p.call(work.Owner)
	work.RecheckAt(next.recheckAt)
	pruning := work.Prune(ctx, func(stale assignment.Ref) bool {
		inUse := work.Health.Pods.Uses(stale.Kind, stale.Namespace, stale.Name)
		if inUse {
			work.RecheckIn(configPoll)
		}
		return inUse
	})
	notes.Owed = next.deferred
	return reportPool(ctx, work, notes, d, next, health.Worst(obstacle, pruning), now)
}

func splitTemplate(objects []*unstructured.Unstructured) (template corev1.PodTemplateSpec, others []*unstructured.Unstructured, err error) {
	i := slices.IndexFunc(objects, func(object *unstructured.Unstructured) bool { return object.GetKind() == "PodTemplate" })
	var holder corev1.PodTemplate
	if i < 0 || runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(objects[i].Object, &holder, true) != nil {
		return template, nil, fmt.Errorf("the pool's template was %w", assignment.ErrTooNew)
	}
	return holder.Template, slices.Delete(slices.Clone(objects), i, i+1), nil
}

func (p Pools) carryOut(ctx context.Context, work local.Work, next plan, template corev1.PodTemplateSpec, d demand) health.Verdict {
	verdict := health.Healthy()
	for _, r := range next.create {
		if err := p.create(ctx, newWorker(work.Owner, template, d.template, r)); err != nil {
			verdict = work.PodRefusal(err)
			break
		}
	}
	return health.Worst(verdict, p.retire(ctx, work, next.retire))
}

// retire passes over a worker that has changed since it was seen: that change brings another pass.
func (d *Desk) retire(ctx context.Context, work local.Work, workers []*worker) health.Verdict {
	verdict := health.Healthy()
	for _, w := range workers {
		if err := d.destroy(ctx, w); err != nil && !apierrors.IsConflict(err) {
			verdict = work.PodRefusal(err)
		}
	}
	return verdict
}

func newWorker(pool v1alpha1.ResourceID, template corev1.PodTemplateSpec, content string, r recruit) *corev1.Pod {
	pod := pods.FromTemplate(pool, &template)
	pod.GenerateName = pool.Name + "-"
	delete(pod.Labels, v1alpha1.LabelSession)
	delete(pod.Labels, v1alpha1.LabelRun)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, v1alpha1.LabelPool, pool.Name)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationHash, content)
	if r.Failures > 0 {
		pod.Annotations[annotationFailures] = strconv.Itoa(r.Failures)
		pod.Annotations[annotationLastFailure] = r.LastFailure
	}
	return pod
}

// reap destroys the workers that have outlived a Session which this cluster no longer has any record of.
func (p Pools) reap(ctx context.Context, work local.Work, claimed []*worker) {
	for _, w := range claimed {
		key := client.ObjectKey{Namespace: names.SystemNamespace, Name: names.Assignment(w.claim.holder)}
		expires, err := time.Parse(time.RFC3339, w.Annotations[annotationExpiresAt])
		switch {
		case err != nil:
		case expires.After(p.clock.Now()):
			work.RecheckAt(expires)
		case apierrors.IsNotFound(p.tenants.Client.Get(ctx, key, &v1alpha1.Assignment{}, client.UnsafeDisableDeepCopy)):
			p.retire(ctx, work, []*worker{w})
		}
	}
}

// Withdraw implements local.Withdrawer. Claimed workers are their holders' to end.
func (p Pools) Withdraw(ctx context.Context, work local.Work) health.Verdict {
	if work.Order.State == v1alpha1.StateRelease {
		return health.Healthy()
	}
	all, err := p.fetch(ctx, work.Owner.Namespace, v1alpha1.LabelPool, work.Owner.Name)
	for _, w := range all {
		if !w.claimed() && err == nil {
			err = p.destroy(ctx, w)
		}
	}
	if err != nil {
		return work.PodRefusal(err)
	}
	return health.Healthy()
}
