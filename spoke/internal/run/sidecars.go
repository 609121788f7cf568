package run

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/pods"
)

// stopSidecars has the kubelet end the pods whose steps have ended and whose injected containers have not. The pods stay, for
// their logs.
func (d *driver) stopSidecars(ctx context.Context) {
	for _, trimmed := range d.work.Health.Pods.Under(assignment.Ref{Kind: assignment.KindWorkflowRun, Namespace: d.work.Owner.Namespace, Name: d.work.Owner.Name}) {
		s := d.byName[trimmed.Component]
		if s == nil || s.spec.Template == nil || (s.Attempt != nil && trimmed.Name == d.podName(s)) ||
			!trimmed.OutlivedBy(func(c pods.Container) bool { return !has(s.spec.Template.Spec.Containers, c.Name) }) {
			continue
		}
		pod := &corev1.Pod{}
		err := d.Tenants.Reader.Get(ctx, client.ObjectKey{Namespace: trimmed.Namespace, Name: trimmed.Name}, pod)
		if err == nil && !halted(pod) {
			err = d.patch(ctx, pod, map[string]string{assignment.AnnotationStepEnded: "true"}, halting)
		}
		if client.IgnoreNotFound(err) != nil {
			d.work.PodRefusal(err)
		}
	}
}
