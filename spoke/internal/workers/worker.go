// Package workers runs WorkerPools and Sessions on a spoke, and lends workers to runs. A worker is a pod with no owner
// but its labels. A claim is one conditional write of a label, which is never taken off again, so no worker can serve
// two claims.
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

// A worker's annotations, beside v1alpha1.AnnotationOwner and v1alpha1.AnnotationHash. They are a stored format.
const (
	// annotationFailures counts the workers that failed in this one's place, and annotationLastFailure says why the
	// last did.
	annotationFailures    = "nave.dev/failures"
	annotationLastFailure = "nave.dev/last-failure"
	// annotationExpiresAt is when a claimed worker may be destroyed, should its Session have vanished.
	annotationExpiresAt = "nave.dev/expires-at"
	// annotationClaimedAt is when its Session made its first claim, for an agent that has lost its ledger.
	annotationClaimedAt = "nave.dev/claimed-at"
	// annotationAttached says that the one terminal of a Session with once has been opened.
	annotationAttached = "nave.dev/attached"
	// annotationStepAttempt holds the name of the Ticket by which a run has claimed the worker.
	annotationStepAttempt = "nave.dev/step-attempt"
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
	// wasReady says that it is, or has been.
	wasReady bool
	// ended says that the container which terminals open in is gone for good.
	ended bool
	// outlived says that another container keeps the pod going after that.
	outlived bool
	fault    *pods.Fault
}

// claim is whom a worker serves: a Session, or one ticket of a run.
type claim struct {
	holder v1alpha1.ResourceID
	ticket string
}

func claimOf(pod *corev1.Pod, trimmed *pods.Pod) claim {
	switch {
	case trimmed.Session != "":
		return claim{holder: sessionID(pod.Namespace, trimmed.Session)}
	case trimmed.Run != "":
		return claim{v1alpha1.ResourceID{Kind: assignment.KindWorkflowRun, Namespace: pod.Namespace, Name: trimmed.Run}, pod.Annotations[annotationStepAttempt]}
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
		scheduled: pod.Spec.NodeName != "", ended: trimmed.Finished, fault: trimmed.Fault,
	}
	w.ManagedFields = nil
	w.outlived = trimmed.OutlivedBy(func(c pods.Container) bool { return c.Name != w.container })
	var started time.Time
	for _, container := range pod.Status.ContainerStatuses {
		w.ended = w.ended || (container.Name == w.container && container.State.Terminated != nil)
		if running := container.State.Running; running != nil && running.StartedAt.After(started) {
			started = running.StartedAt.Time
		}
	}
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady }); i >= 0 {
		ready := pod.Status.Conditions[i]
		if ready.Status == corev1.ConditionTrue && !w.ended {
			w.readySince = cmp.Or(ready.LastTransitionTime.Time, pod.CreationTimestamp.Time)
		}
		// A pod is unready from before its containers start, so a later transition is one from having been ready.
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
	failures, _ := strconv.Atoi(w.Annotations[annotationFailures])
	return max(failures, 0)
}

// idleFrom is when a ready worker can be claimed. One that follows a failure has to last a moment first, since a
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
