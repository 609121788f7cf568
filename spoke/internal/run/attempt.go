package run

import (
	"cmp"
	"context"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// podName is the name of the attempt's pod, or of its claim on a worker. It is a stored format: an agent that died
// before it had noted the pod finds it by this name.
func (p *pass) podName(s *step) string {
	base := p.work.Owner.Name + "-" + s.Name
	hash := names.Hash(8, []byte(p.work.Owner.Name), []byte(s.Name), []byte(strconv.Itoa(int(s.Attempts))))
	return text.Stem(base, 54) + "-" + hash
}

// attend returns an attempt's outcome, or nil while it goes on. Its pod is nil if it has none.
func (p *pass) attend(ctx context.Context, s *step, pod *corev1.Pod, act bool) *outcome {
	switch {
	case pod != nil:
		return p.follow(ctx, s, pod, act)
	case s.Attempt.Stop != nil:
		return s.Attempt.Stop
	case s.Attempt.PodUID != "":
		return failure("its pod %s was deleted", s.Pod)
	case !act:
		return nil
	case s.spec.Pool != "":
		return p.claim(ctx, s)
	}
	return p.create(ctx, s)
}

func (p *pass) follow(ctx context.Context, s *step, pod *corev1.Pod, act bool) *outcome {
	s.Pod, s.Attempt.PodUID, p.scheduled = pod.Name, pod.UID, p.scheduled || pod.Spec.NodeName != ""
	var o *outcome
	var trouble string
	if s.spec.Pool != "" {
		o, trouble = p.inWorker(s, pod)
	} else {
		o, trouble = outcomeOf(pod, &s.spec.Template.Spec), faultOf(pod)
	}
	if o == nil && act && s.spec.Pool == "" {
		p.pin(ctx, pod)
	}
	if o == nil && pod.DeletionTimestamp != nil && p.reached(pod.DeletionTimestamp.Add(stopPatience)) {
		o = failure("its pod %s was deleted, and its node does not say that it has stopped", pod.Name)
	}
	switch {
	case s.Attempt.Stop == nil:
		p.waitsFor(s, trouble)
	case o != nil:
		// A command that is told to stop may well exit with zero.
		return s.Attempt.Stop
	case act:
		return p.stop(ctx, s, pod)
	}
	return o
}

func faultOf(pod *corev1.Pod) string {
	if fault := pods.Trim(pod).Fault; fault != nil {
		return fault.Reason + ": " + fault.Message
	}
	return ""
}

func (p *pass) waitsFor(s *step, message string) {
	s.Message = text.Clip(message, assignment.MaxStepMessage)
}

// find returns the attempt's pod, or nil. It believes a cache that the pod exists, but not that it is missing.
func (p *pass) find(ctx context.Context, s *step) (*corev1.Pod, error) {
	pod, key := &corev1.Pod{}, client.ObjectKey{Namespace: p.work.Owner.Namespace, Name: cmp.Or(s.Pod, p.podName(s))}
	ours := func() bool {
		return pod.UID == cmp.Or(s.Attempt.PodUID, pod.UID) && pod.Labels[v1alpha1.LabelRun] == p.work.Owner.Name
	}
	switch {
	case s.spec.Pool != "" && s.Attempt.PodUID == "":
		return nil, nil
	case s.spec.Pool != "":
		if p.Tenants.Client.Get(ctx, key, pod) == nil && ours() {
			return pod, nil
		}
	default:
		cached, _ := p.work.Live.Get(ctx, corev1.SchemeGroupVersion.WithResource("pods"), key.Namespace, key.Name)
		if cached != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(cached.Object, pod) == nil && ours() {
			return pod, nil
		}
	}
	pod = &corev1.Pod{}
	if err := p.Tenants.Reader.Get(ctx, key, pod); err != nil || !ours() {
		return nil, client.IgnoreNotFound(err)
	}
	return pod, nil
}

// refused returns the outcome of a step that cannot start, or nil and notes why it has not yet.
func (p *pass) refused(s *step, verdict health.Verdict) *outcome {
	if verdict.Health == v1alpha1.HealthFailed {
		return finalFailure("%s", verdict.Message)
	}
	p.waitsFor(s, verdict.Message)
	return nil
}

// stop returns the attempt's outcome once there is nothing more to wait for.
func (p *pass) stop(ctx context.Context, s *step, pod *corev1.Pod) *outcome {
	grace := time.Duration(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0)) * time.Second
	overdue := p.reached(s.Attempt.StopSince.Add(grace + stopPatience))
	if !p.halt(ctx, pod, overdue || pod.Spec.NodeName == "") || !overdue {
		return nil
	}
	return s.Attempt.Stop
}

// halt has the kubelet end a pod, which keeps its log; or deletes it. It reports whether the API server took that.
func (p *pass) halt(ctx context.Context, pod *corev1.Pod, remove bool) bool {
	writer, err := p.Tenants.PodsOf(pod.Namespace)
	switch {
	case err != nil || pod.DeletionTimestamp != nil:
	case remove:
		err = writer.Delete(ctx, pod.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}})
	case !halted(pod):
		err = p.patch(ctx, pod, podPatch{Spec: deadline{Seconds: 1}})
	}
	if err = client.IgnoreNotFound(err); err != nil {
		p.work.PodRefusal(err)
	}
	return err == nil
}

func halted(pod *corev1.Pod) bool {
	return ptr.Deref(pod.Spec.ActiveDeadlineSeconds, 0) == 1
}
