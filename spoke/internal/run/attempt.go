package run

import (
	"cmp"
	"context"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/pods"
)

// stopPatience is how long past its grace period a pod may take to stop. On a dead node it never does.
const stopPatience = 30 * time.Second

// podName is the name of the attempt's pod, or of its claim on a worker. It is a stored format: if an agent dies before the pod is
// in the ledger, the next agent finds the pod by this name.
func (d *driver) podName(s *step) string {
	base := d.work.Owner.Name + "-" + s.Name
	hash := names.Hash(8, []byte(d.work.Owner.Name), []byte(s.Name), []byte(strconv.Itoa(int(s.Attempts))))
	return text.Stem(base, 54) + "-" + hash
}

// checkAttempt returns an attempt's outcome, or nil while the attempt goes on. pod is nil if the attempt has none.
func (d *driver) checkAttempt(ctx context.Context, s *step, pod *corev1.Pod, act bool) *assignment.StepOutcome {
	switch {
	case pod != nil:
		return d.follow(ctx, s, pod, act)
	case s.Attempt.Stop != nil:
		return s.Attempt.Stop
	case s.Attempt.PodUID != "":
		return failure("its pod %s was deleted", s.Pod)
	case !act:
		return nil
	case s.spec.Pool != "":
		return d.claim(ctx, s)
	}
	return d.create(ctx, s)
}

func (d *driver) follow(ctx context.Context, s *step, pod *corev1.Pod, act bool) *assignment.StepOutcome {
	s.Pod, s.Attempt.PodUID, d.scheduled = pod.Name, pod.UID, d.scheduled || pod.Spec.NodeName != ""
	var o *assignment.StepOutcome
	var trouble string
	if s.spec.Pool != "" {
		o, trouble = d.inWorker(s, pod)
	} else {
		o, trouble = outcomeOf(pod, &s.spec.Template.Spec), faultOf(pod)
	}
	if o == nil && act && s.spec.Pool == "" {
		d.pin(ctx, pod)
	}
	if o == nil && pod.DeletionTimestamp != nil && d.reached(pod.DeletionTimestamp.Add(stopPatience)) {
		o = failure("its pod %s was deleted, and the node has not confirmed that the pod has stopped", pod.Name)
	}
	switch {
	case s.Attempt.Stop == nil:
		d.waitsFor(s, trouble)
	case o != nil:
		// A command that is told to stop may well exit with zero.
		return s.Attempt.Stop
	case act:
		return d.stop(ctx, s, pod)
	}
	return o
}

func faultOf(pod *corev1.Pod) string {
	if fault := pods.Trim(pod).Fault; fault != nil {
		return fault.Reason + ": " + fault.Message
	}
	return ""
}

func (d *driver) waitsFor(s *step, message string) {
	s.Message = text.Clip(message, assignment.MaxStepMessage)
}

// find returns the attempt's pod, or nil. If the cache lacks the pod, it asks the API server.
func (d *driver) find(ctx context.Context, s *step) (*corev1.Pod, error) {
	pod, key := &corev1.Pod{}, client.ObjectKey{Namespace: d.work.Owner.Namespace, Name: cmp.Or(s.Pod, d.podName(s))}
	ours := func() bool {
		return pod.UID == cmp.Or(s.Attempt.PodUID, pod.UID) && pod.Labels[v1alpha1.LabelRun] == d.work.Owner.Name
	}
	switch {
	case s.spec.Pool != "" && s.Attempt.PodUID == "":
		return nil, nil
	case s.spec.Pool != "":
		if d.Tenants.Client.Get(ctx, key, pod) == nil && ours() {
			return pod, nil
		}
	default:
		cached, _ := d.work.Live.Get(ctx, corev1.SchemeGroupVersion.WithResource("pods"), key.Namespace, key.Name)
		if cached != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(cached.Object, pod) == nil && ours() {
			return pod, nil
		}
	}
	pod = &corev1.Pod{}
	if err := d.Tenants.Reader.Get(ctx, key, pod); err != nil || !ours() {
		return nil, client.IgnoreNotFound(err)
	}
	return pod, nil
}

// refused returns the outcome of a step that can never start. For a step that cannot start yet, it stores the reason and returns
// nil.
func (d *driver) refused(s *step, verdict health.Verdict) *assignment.StepOutcome {
	if verdict.Health == v1alpha1.HealthFailed {
		return finalFailure("%s", verdict.Message)
	}
	d.waitsFor(s, verdict.Message)
	return nil
}

// stop stops an attempt's pod. It returns the attempt's outcome if the pod has not stopped in time, and otherwise nil.
func (d *driver) stop(ctx context.Context, s *step, pod *corev1.Pod) *assignment.StepOutcome {
	grace := time.Duration(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0)) * time.Second
	overdue := d.reached(s.Attempt.StopSince.Add(grace + stopPatience))
	if !d.halt(ctx, pod, overdue || pod.Spec.NodeName == "") || !overdue {
		return nil
	}
	return s.Attempt.Stop
}

// halt makes the kubelet end a pod, which keeps the pod's log. With remove, it deletes the pod. It reports whether the request
// succeeded.
func (d *driver) halt(ctx context.Context, pod *corev1.Pod, remove bool) bool {
	var err error
	switch {
	case pod.DeletionTimestamp != nil:
	case remove:
		err = d.Tenants.DeletePod(ctx, pod, false)
	case !halted(pod):
		err = d.patch(ctx, pod, nil, halting)
	}
	err = client.IgnoreNotFound(err)
	if err != nil {
		d.work.PodRefusal(err)
	}
	return err == nil
}

func halted(pod *corev1.Pod) bool {
	return ptr.Deref(pod.Spec.ActiveDeadlineSeconds, 0) == 1
}
