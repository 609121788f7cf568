package podspec

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/quantity"
)

// TemplateAt returns the pod template at a path of an object. It returns nil if there is none, or if it is malformed: the spoke's
// API server says best what is wrong with it.
func TemplateAt(object *unstructured.Unstructured, path string) *corev1.PodTemplateSpec {
	fields, _ := assignment.PathOf(path).Find(object).(map[string]any)
	template := &corev1.PodTemplateSpec{}
	if fields["spec"] == nil || quantity.Convert(fields, template) != nil {
		return nil
	}
	return template
}

// AnnotationPath returns the path of an annotation of the pod template that is at a path.
func AnnotationPath(template, key string) assignment.Path {
	return append(assignment.PathOf(template), "metadata", "annotations", key)
}
