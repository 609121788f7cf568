package capacity

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/podspec"
)

// taintedResources names, sorted, the extended resources that some nodes both offer and are tainted with.
func taintedResources(capacity *v1alpha1.Capacity) (tainted []corev1.ResourceName) {
	for _, group := range capacity.NodeGroups {
		for _, taint := range group.Taints {
			name := corev1.ResourceName(taint.Key)
			if _, offered := group.Free[name]; offered && taint.Effect == corev1.TaintEffectNoSchedule && podspec.IsExtended(name) {
				tainted = append(tainted, name)
			}
		}
	}
	slices.Sort(tainted)
	return slices.Compact(tainted)
}

// addsToleration finds out whether the API server lets a pod that requests an extended resource tolerate the taint of that
// name. No API tells which admission plugins are on, so it asks by a dry run.
func addsToleration(ctx context.Context, core corev1client.PodsGetter, name corev1.ResourceName) (bool, error) {
	admitted, err := core.Pods(names.SystemNamespace).Create(ctx, probe(name), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return false, fmt.Errorf("try a pod that requests %s: %w", name, err)
	}
	return slices.ContainsFunc(admitted.Spec.Tolerations, func(t corev1.Toleration) bool {
		return (t.Key == string(name) || t.Key == "") && (t.Effect == corev1.TaintEffectNoSchedule || t.Effect == "")
	}), nil
}

// probe returns a pod that requests one of a resource, and that the Pod Security level restricted admits.
func probe(name corev1.ResourceName) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "nave-toleration-probe-"},
		Spec: corev1.PodSpec{
			AutomountServiceAccountToken: new(false),
			Containers: []corev1.Container{{
				Name:      "probe",
				Image:     "registry.k8s.io/pause:3.10",
				Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{name: resource.MustParse("1")}},
				SecurityContext: &corev1.SecurityContext{
					RunAsNonRoot:             new(true),
					AllowPrivilegeEscalation: new(false),
					Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
					SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
				},
			}},
		},
	}
}
