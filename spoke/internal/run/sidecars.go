package run

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/pods"
)

// annotationStepEnded says that a pod's deadline was set after its step had ended, so that an agent which has lost its ledger
// does not take the deadline for the step's failure. It is a stored format.
const annotationStepEnded = "nave.dev/step-ended"

// stopSidecars has the kubelet end the pods whose steps have ended and whose injected containers have not. The pods stay, for
// their logs.
func (p *pass) stopSidecars(ctx context.Context) {
	for _, trimmed := range p.work.Health.Pods.Under(assignment.Ref{Kind: assignment.KindWorkflowRun, Namespace: p.work.Owner.Namespace, Name: p.work.Owner.Name}) {
		s := p.byName[trimmed.Component]
		if s == nil || s.spec.Template == nil || (s.Attempt != nil && trimmed.Name == p.podName(s)) ||
			!trimmed.OutlivedBy(func(c pods.Container) bool { return !has(s.spec.Template.Spec.Containers, c.Name) }) {
			continue
		}
		pod := &corev1.Pod{}
		err := p.Tenants.Reader.Get(ctx, client.ObjectKey{Namespace: trimmed.Namespace, Name: trimmed.Name}, pod)
		if err == nil && !halted(pod) {
			err = p.patch(ctx, pod, podPatch{Metadata: metav1.ObjectMeta{Annotations: map[string]string{annotationStepEnded: "true"}}, Spec: deadline{Seconds: 1}})
		}
		if client.IgnoreNotFound(err) != nil {
			p.work.PodRefusal(err)
		}
	}
}
