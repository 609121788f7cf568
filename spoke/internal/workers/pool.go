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

// Pools returns how to run WorkerPools.
func (r *Registry) Pools() local.Kind {
	return local.Kind{Accept: acceptPool, Run: local.WithSpec(r.runPool), Withdraw: r.withdrawPool}
}

func acceptPool(payload assignment.Content) error {
	if err := assignment.Decode(payload.Spec, &assignment.Pool{}); err != nil {
		return err
	}
	_, _, err := splitTemplate(payload.Objects)
	return err
}

func (r *Registry) runPool(ctx context.Context, work local.Work, spec assignment.Pool) (v1alpha1.AssignmentStatus, error) {
	template, configs, err := splitTemplate(work.Objects)
	if err == nil {
		err = r.Open(ctx)
	}
	if err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	outcomes := work.EnsureAll(ctx, work.Declare(configs), health.Healthy())

	waiting, _ := r.queueOf(work.Owner)
	share, now := local.ShareOf(work.Order, assignment.UnitWorkers), time.Now()
	wanted := demand{template: spec.Content, maxWorkers: int(ptr.Deref(spec.MaxWorkers, share.MaxReplicas)), waiting: len(waiting)}
	wanted.minIdle = min(int(ptr.Deref(spec.MinIdle, share.Replicas)), wanted.maxWorkers)
	notes := loadPoolNotes(work, wanted.template)
	wanted.owed, wanted.refillAt = notes.Owed, r.refillAt(work.Owner)
	next := replenish(wanted, r.workersOf(work.Owner), now)

	obstacle := apply.Worst(outcomes)
	if obstacle.Fine() && len(next.create) > 0 {
		obstacle = work.Expect(ctx, spec.Expects)
	}
	if obstacle.Fine() {
		obstacle = r.carryOut(ctx, work, next, template, wanted)
	}
	r.prefer(work.Owner, wanted.template)
	r.reap(ctx, work, next.claimed)
	r.advise(ctx, work.Owner)
	// No event tells when a replacement has been ready for long enough to be claimed.
	r.wakeNext(work.Owner)
	work.RecheckAt(next.recheckAt)
	pruning := work.Prune(ctx, func(stale assignment.Ref) bool {
		inUse := work.Health.Pods.Uses(stale.Kind, stale.Namespace, stale.Name)
		if inUse {
			work.RecheckIn(configPoll)
		}
		return inUse
	})
	notes.Owed = next.deferred
	return reportPool(ctx, work, notes, wanted, next, health.Worst(obstacle, pruning), now), nil
}

func splitTemplate(objects []*unstructured.Unstructured) (template corev1.PodTemplateSpec, others []*unstructured.Unstructured, err error) {
	i := slices.IndexFunc(objects, func(object *unstructured.Unstructured) bool { return object.GetKind() == "PodTemplate" })
	var decoded corev1.PodTemplate
	if i < 0 || runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(objects[i].Object, &decoded, true) != nil {
		return template, nil, fmt.Errorf("the pool's template was %w", assignment.ErrTooNew)
	}
	return decoded.Template, slices.Delete(slices.Clone(objects), i, i+1), nil
}

func (r *Registry) carryOut(ctx context.Context, work local.Work, next plan, template corev1.PodTemplateSpec, wanted demand) health.Verdict {
	verdict := health.Healthy()
	for _, planned := range next.create {
		if err := r.create(ctx, newWorker(work.Owner, template, wanted.template, planned)); err != nil {
			verdict = work.PodRefusal(err)
			break
		}
	}
	return health.Worst(verdict, r.retire(ctx, work, next.retire))
}

// retire deletes workers. It skips one that has changed since it was read, since that change brings another pass.
func (r *Registry) retire(ctx context.Context, work local.Work, workers []*worker) health.Verdict {
	verdict := health.Healthy()
	for _, w := range workers {
		if err := r.destroy(ctx, w); err != nil && !apierrors.IsConflict(err) {
			verdict = work.PodRefusal(err)
		}
	}
	return verdict
}

func newWorker(pool v1alpha1.ResourceID, template corev1.PodTemplateSpec, content string, planned assignment.NewWorker) *corev1.Pod {
	pod := pods.FromTemplate(pool, &template)
	pod.GenerateName = pool.Name + "-"
	delete(pod.Labels, v1alpha1.LabelSession)
	delete(pod.Labels, v1alpha1.LabelRun)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, v1alpha1.LabelPool, pool.Name)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationHash, content)
	if planned.Failures > 0 {
		pod.Annotations[assignment.AnnotationFailures] = strconv.Itoa(planned.Failures)
		pod.Annotations[assignment.AnnotationLastFailure] = planned.LastFailure
	}
	return pod
}

// reap deletes the expired workers of Sessions for which this cluster no longer has an Assignment.
func (r *Registry) reap(ctx context.Context, work local.Work, claimed []*worker) {
	for _, w := range claimed {
		key := client.ObjectKey{Namespace: names.SystemNamespace, Name: names.Assignment(w.claim.claimant)}
		expires, err := time.Parse(time.RFC3339, w.Annotations[assignment.AnnotationExpiresAt])
		switch {
		case err != nil:
		case expires.After(time.Now()):
			work.RecheckAt(expires)
		case apierrors.IsNotFound(r.tenants.Client.Get(ctx, key, &v1alpha1.Assignment{}, client.UnsafeDisableDeepCopy)):
			r.retire(ctx, work, []*worker{w})
		}
	}
}

// withdrawPool deletes only the unclaimed workers. A claimed worker is deleted by its Session or run.
func (r *Registry) withdrawPool(ctx context.Context, work local.Work) health.Verdict {
	if work.Order.State == v1alpha1.StateRelease {
		return health.Healthy()
	}
	all, err := r.fetch(ctx, work.Owner.Namespace, v1alpha1.LabelPool, work.Owner.Name)
	for _, w := range all {
		if !w.claimed() && err == nil {
			err = r.destroy(ctx, w)
		}
	}
	if err != nil {
		return work.PodRefusal(err)
	}
	return health.Healthy()
}
