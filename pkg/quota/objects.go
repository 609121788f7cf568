package quota

import (
	"cmp"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/podspec"
)

const (
	countPods = "count/pods"
	countPVCs = "count/persistentvolumeclaims"
)

// vowelAndY matches a kind such as Gateway, whose plural apimachinery guesses wrong.
var vowelAndY = regexp.MustCompile(`[aeiou]y$`)

func countKey(kind schema.GroupVersionKind) corev1.ResourceName {
	plural, singular := meta.UnsafeGuessKindToResource(kind)
	if vowelAndY.MatchString(singular.Resource) {
		plural.Resource = singular.Resource + "s"
	}
	return corev1.ResourceName("count/" + plural.GroupResource().String())
}

// decoded returns the zero value for fields that do not fit T. A spoke's API server refuses such an object.
func decoded[T any](fields map[string]any) (typed T) {
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &typed) != nil {
		return *new(T)
	}
	return typed
}

// ofObject returns what an object asks for by itself, without the pods that it makes.
func ofObject(object *unstructured.Unstructured) Amounts {
	switch object.GroupVersionKind().GroupKind() {
	case schema.GroupKind{Kind: "Pod"}:
		return ofPod(new(decoded[corev1.Pod](object.Object).Spec))
	case schema.GroupKind{Kind: "PersistentVolumeClaim"}:
		return ofPVC(decoded[corev1.PersistentVolumeClaim](object.Object))
	case schema.GroupKind{Kind: "Service"}:
		return ofService(decoded[corev1.Service](object.Object).Spec)
	}
	return Amounts{countKey(object.GroupVersionKind()): 1}
}

// ofPod includes the PersistentVolumeClaims of the pod's ephemeral volumes.
func ofPod(spec *corev1.PodSpec) Amounts {
	amounts := Amounts{countPods: 1}
	for prefix, list := range map[corev1.ResourceName]corev1.ResourceList{"requests.": podspec.Requests(spec), "limits.": podspec.Limits(spec)} {
		for name, quantity := range list {
			amounts.add(Amounts{prefix + name: amountOf(prefix+name, quantity)}, 1)
		}
	}
	for _, v := range spec.Volumes {
		if v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil {
			template := v.Ephemeral.VolumeClaimTemplate
			amounts.add(ofPVC(corev1.PersistentVolumeClaim{ObjectMeta: template.ObjectMeta, Spec: template.Spec}), 1)
		}
	}
	return amounts
}

func ofPVC(pvc corev1.PersistentVolumeClaim) Amounts {
	size := amountOf(corev1.ResourceRequestsStorage, pvc.Spec.Resources.Requests[corev1.ResourceStorage])
	amounts := Amounts{countPVCs: 1, corev1.ResourceRequestsStorage: size}
	if class := volume.GetPersistentVolumeClaimClass(&pvc); class != "" {
		prefix := corev1.ResourceName(class + ".storageclass.storage.k8s.io/")
		amounts[prefix+corev1.ResourcePersistentVolumeClaims], amounts[prefix+corev1.ResourceRequestsStorage] = 1, size
	}
	return amounts
}

func ofService(spec corev1.ServiceSpec) Amounts {
	amounts := Amounts{"count/services": 1}
	balanced := spec.Type == corev1.ServiceTypeLoadBalancer
	if balanced {
		amounts[corev1.ResourceServicesLoadBalancers] = 1
	}
	for _, port := range spec.Ports {
		if spec.Type == corev1.ServiceTypeNodePort || (balanced && (port.NodePort != 0 || ptr.Deref(spec.AllocateLoadBalancerNodePorts, true))) {
			amounts[corev1.ResourceServicesNodePorts]++
		}
	}
	return amounts
}

// ofReplica returns what one replica of a workload asks for. template is the path of its pod template, if that is known.
func ofReplica(object *unstructured.Unstructured, template string) Amounts {
	amounts := ofPod(&cmp.Or(podspec.TemplateAt(object, template), &corev1.PodTemplateSpec{}).Spec)
	pvcs, _ := assignment.PathOf("spec.volumeClaimTemplates").Find(object).([]any)
	for _, pvc := range pvcs {
		fields, _ := pvc.(map[string]any)
		amounts.add(ofPVC(decoded[corev1.PersistentVolumeClaim](fields)), 1)
	}
	return amounts
}
