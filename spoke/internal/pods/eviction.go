package pods

import (
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The Cluster Autoscaler keeps the node of any pod that has no controller, unless the pod is safe to evict. Karpenter evicts
// any pod, unless the pod is not to be disrupted. Neither heeds a pod that has finished.
const (
	AnnotationSafeToEvict  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	annotationDoNotDisrupt = "karpenter.sh/do-not-disrupt"
)

// Evictable returns the annotations to add to a pod's own, so that a node autoscaler may remove its node.
func Evictable(own map[string]string) map[string]string {
	return lacking(own, map[string]string{AnnotationSafeToEvict: "true"})
}

// Pinned returns the annotations to add to a pod's own, so that a node autoscaler keeps its node.
func Pinned(own map[string]string) map[string]string {
	return lacking(own, map[string]string{AnnotationSafeToEvict: "false", annotationDoNotDisrupt: "true"})
}

func lacking(own, wanted map[string]string) map[string]string {
	maps.DeleteFunc(wanted, func(key, _ string) bool { return own[key] != "" })
	return wanted
}

// TryWith makes a write with further annotations, and again without them if it is refused. Some clusters have a policy against
// pods that block the removal of their nodes, and work has to run there too.
func TryWith(metadata metav1.ObjectMeta, annotations map[string]string, write func(metav1.ObjectMeta) error) error {
	annotated := metadata.DeepCopy()
	for key, value := range annotations {
		metav1.SetMetaDataAnnotation(annotated, key, value)
	}
	err := write(*annotated)
	if len(annotations) > 0 && Refused(err) {
		return write(metadata)
	}
	return err
}

// Refused reports whether an error may be admission's refusal of a write.
func Refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}
