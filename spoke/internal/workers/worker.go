// Package workers runs WorkerPools and Sessions on a spoke, and lends workers to runs. A worker is a pod with no owner reference;
// its labels name its pool. A claim is one conditional write of a label, which is never removed, so no worker can serve two
// claims.
package workers

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/pods"
	"nave.dev/nave/spoke/internal/tenant"
)

// worker is what is known of one pod. It is immutable.
type worker struct {
	metav1.ObjectMeta
	pool v1alpha1.ResourceID
	// claim is zero until the worker is claimed.
	claim     claim
	container string

	scheduled bool
	// readySince is zero while the worker is not ready.
	readySince time.Time
	// wasReady says that the worker is ready, or has been.
	wasReady bool
	// ended says that the container which terminals open in is gone for good.
	ended bool
	// outlived says that another container keeps the pod running after that container has ended.
	outlived bool
	fault    *pods.Fault
}

// claim names whom a worker serves: a Session, or one attempt of a run's step.
type claim struct {
	claimant v1alpha1.ResourceID
	attempt  string
}

func claimOf(pod *corev1.Pod, trimmed *pods.Pod) claim {
	switch {
	case trimmed.Session != "":
		return claim{claimant: sessionID(pod.Namespace, trimmed.Session)}
	case trimmed.Run != "":
		return claim{v1alpha1.ResourceID{Kind: assignment.KindWorkflowRun, Namespace: pod.Namespace, Name: trimmed.Run}, pod.Annotations[assignment.AnnotationStepAttempt]}
	}
	return claim{}
}

func poolID(namespace, name string) v1alpha1.ResourceID {
	return v1alpha1.ResourceID{Kind: assignment.KindWorkerPool, Namespace: namespace, Name: name}
}

func sessionID(namespace, name string) v1alpha1.ResourceID {
	return v1alpha1.ResourceID{Kind: assignment.KindSession, Namespace: namespace, Name: name}
}

// workerOf returns nil for a pod that only has a label like a worker's.
func workerOf(pod *corev1.Pod) *worker {
	trimmed := pods.Trim(pod)
	if trimmed.Pool == "" {
		return nil
	}
	w := &worker{
		ObjectMeta: pod.ObjectMeta, pool: poolID(pod.Namespace, trimmed.Pool), claim: claimOf(pod, trimmed), container: trimmed.First(),
		scheduled: pod.Spec.NodeName != "", ended: pods.Ended(pod, trimmed.First()), fault: trimmed.Fault,
	}
	w.ManagedFields = nil
	w.outlived = trimmed.OutlivedBy(func(c pods.Container) bool { return c.Name != w.container })
	var started time.Time
	for _, container := range pod.Status.ContainerStatuses {
		if running := container.State.Running; running != nil && running.StartedAt.After(started) {
			started = running.StartedAt.Time
		}
	}
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady }); i >= 0 {
		ready := pod.Status.Conditions[i]
		if ready.Status == corev1.ConditionTrue && !w.ended {
			w.readySince = cmp.Or(ready.LastTransitionTime.Time, pod.CreationTimestamp.Time)
		}
		// A pod is unready before its containers start, so a later transition means that it has been ready.
		w.wasReady = w.ready() || (!started.IsZero() && ready.LastTransitionTime.After(started))
	}
	if w.ended && w.fault == nil {
		w.fault = &pods.Fault{Reason: "WorkerEnded", Message: cmp.Or(pod.Status.Message, "container "+w.container+" has exited, and a worker has to keep running")}
	}
	return w
}

func (w *worker) ready() bool {
	return !w.readySince.IsZero()
}

func (w *worker) claimed() bool {
	return w.claim != claim{}
}

func (w *worker) usable() bool {
	return !w.going() && !w.ended
}

func (w *worker) going() bool {
	return w.DeletionTimestamp != nil
}

func (w *worker) template() string {
	return w.Annotations[v1alpha1.AnnotationHash]
}

func (w *worker) failures() int {
	failures, _ := strconv.Atoi(w.Annotations[assignment.AnnotationFailures])
	return max(failures, 0)
}

// idleFrom is when a ready worker can be claimed. The replacement of a failed worker has to stay ready for a moment first, since a
// container that exits at once may be ready for an instant.
func (w *worker) idleFrom() time.Time {
	const probation = 3 * time.Second
	if w.failures() > 0 {
		return w.readySince.Add(probation)
	}
	return time.Time{}
}

func (w *worker) idle(now time.Time) bool {
	return !w.claimed() && !w.going() && w.ready() && !w.idleFrom().After(now)
}

func containerOf(w *worker) tenant.Container {
	return tenant.Container{Tenant: w.Namespace, Namespace: w.Namespace, Pod: w.Name, Name: w.container}
}

func oldestFirst(a, b *worker) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}
