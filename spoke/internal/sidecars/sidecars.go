// Package sidecars ends the pods of nave's Jobs, and a bundle's own Pods, that only an injected sidecar keeps running. Kubernetes
// waits for every container of a pod, and a mesh's proxy never exits.
package sidecars

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/pods"
)

const (
	// patience gives a sidecar time to exit by itself, as one may that has logs or files to send first.
	patience = 30 * time.Second
	// recheck is how soon a pod that still runs is looked at again.
	recheck = 10 * time.Second
)

// annotationFinishedAt is when the agent last set a pod's phase. Nothing reads it.
const annotationFinishedAt = "nave.dev/finished-at"

type finisher struct {
	client  client.Client
	pods    *pods.Index
	ownerOf func(*pods.Pod) (v1alpha1.ResourceID, bool)
	queue   workqueue.TypedDelayingInterface[assignment.Ref]
}

// Setup adds the controller to a manager that has not started.
func Setup(mgr manager.Manager, index *pods.Index, ownerOf func(*pods.Pod) (v1alpha1.ResourceID, bool)) error {
	return mgr.Add(&finisher{client: mgr.GetClient(), pods: index, ownerOf: ownerOf})
}

// Start implements manager.Runnable.
func (f *finisher) Start(ctx context.Context) error {
	f.queue = workqueue.NewTypedDelayingQueue[assignment.Ref]()
	context.AfterFunc(ctx, f.queue.ShutDown)
	f.pods.OnChange(f.notice)
	for _, pod := range f.pods.All() {
		f.notice(pod)
	}
	for {
		workload, stopped := f.queue.Get()
		if stopped {
			return nil
		}
		for _, pod := range f.pods.Under(workload) {
			f.tend(ctx, pod)
		}
		f.queue.Done(workload)
	}
}

// lingers is false for a worker and for a step's pod, which their pool or their run ends.
func lingers(pod *pods.Pod) bool {
	runsOnce := pod.Workload.Kind == "Job" || (pod.Workload.Kind == "Pod" && pod.Pool == "" && pod.Run == "")
	return runsOnce && pod.Ending != nil && !pod.Finished && !pod.Terminating
}

func (f *finisher) notice(pod *pods.Pod) {
	if lingers(pod) {
		f.queue.Add(pod.Workload)
	}
}

func (f *finisher) tend(ctx context.Context, pod *pods.Pod) {
	if !lingers(pod) {
		return
	}
	// Looking again also covers a failed write, and a restarted agent that does not know yet which workloads are its own.
	f.queue.AddAfter(pod.Workload, recheck)
	if _, owned := f.ownerOf(pod); !owned || time.Since(pod.Ending.At) < patience {
		return
	}
	if err := f.finish(ctx, pod); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot end a pod that only its sidecar keeps running", "namespace", pod.Namespace, "pod", pod.Name)
	}
}

// finish gives the pod the phase that it would have without its sidecar. A deadline or a deletion would fail the pod, and the
// Job would run its work again.
//
// A kubelet adopts such a phase, and stops what still runs, only when it syncs the pod. Until then, for over a minute, it writes
// Running back. A changed annotation makes it sync at once, and a changed status does not.
func (f *finisher) finish(ctx context.Context, pod *pods.Pod) error {
	phase := corev1.PodFailed
	if pod.Ending.Succeeded {
		phase = corev1.PodSucceeded
	}
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"annotations":{%q:%q}},"status":{"phase":%q}}`,
		pod.ResourceVersion, annotationFinishedAt, time.Now().UTC().Format(time.RFC3339Nano), phase)
	named := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	return f.client.Status().Patch(ctx, named, client.RawPatch(types.MergePatchType, patch))
}
