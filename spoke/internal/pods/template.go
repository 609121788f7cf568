package pods

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
)

// FromTemplate returns a pod without a name that is marked as a resource's own.
func FromTemplate(owner v1alpha1.ResourceID, template *corev1.PodTemplateSpec) *corev1.Pod {
	template = template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: owner.Namespace, Labels: template.Labels, Annotations: template.Annotations}, Spec: template.Spec}
	metav1.SetMetaDataLabel(&pod.ObjectMeta, v1alpha1.LabelOwner, names.OwnerID(owner))
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationOwner, owner.String())
	return pod
}
