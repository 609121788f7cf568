package pods

import (
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestPodsShareJustTheMapsThatAreEqual(t *testing.T) {
	sharer := newSharer()
	keep := func(app, cpu string) *Pod {
		requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
		kept, _ := sharer.transform(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}},
		})
		pod, _ := kept.(*Pod)
		return pod
	}
	first := keep("web", "1")
	for _, c := range []struct {
		app, cpu         string
		labels, requests bool
	}{{"web", "1", true, true}, {"web", "2", true, false}, {"db", "1", false, true}} {
		pod := keep(c.app, c.cpu)
		labels := reflect.ValueOf(pod.Labels).Pointer() == reflect.ValueOf(first.Labels).Pointer()
		requests := reflect.ValueOf(pod.Requests).Pointer() == reflect.ValueOf(first.Requests).Pointer()
		if labels != c.labels || requests != c.requests || pod.Labels["app"] != c.app || pod.Requests.Cpu().String() != c.cpu {
			t.Errorf("%+v: got %v and %v, shared %t and %t", c, pod.Labels, pod.Requests, labels, requests)
		}
	}
}
