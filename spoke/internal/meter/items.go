package meter

import (
	"cmp"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

const (
	kindPVC     = "PersistentVolumeClaim"
	kindService = "Service"

	byRef = "ref"
)

// item is the little that the agent keeps of each PersistentVolumeClaim and Service of its cluster.
type item struct {
	// ObjectMeta holds the name, the namespace, the resource version and the labels only.
	metav1.ObjectMeta

	kind     string
	reserved v1alpha1.Amounts
	// ready says that a PersistentVolumeClaim is bound, or that a Service waits for no address.
	ready bool
}

func trimItem(object any) (any, error) {
	switch object := object.(type) {
	case *corev1.PersistentVolumeClaim:
		// The annotation is older than the field, and Kubernetes still prefers it.
		class := object.Annotations[corev1.BetaStorageClassAnnotation]
		if name := object.Spec.StorageClassName; name != nil {
			class = cmp.Or(class, *name)
		}
		storage := map[string]int64{cmp.Or(class, v1alpha1.NoStorageClass): object.Spec.Resources.Requests.Storage().Value()}
		return newItem(kindPVC, object, v1alpha1.Amounts{Storage: storage}, object.Status.Phase == corev1.ClaimBound), nil
	case *corev1.Service:
		if object.Spec.Type != corev1.ServiceTypeLoadBalancer {
			return newItem(kindService, object, v1alpha1.Amounts{}, true), nil
		}
		return newItem(kindService, object, v1alpha1.Amounts{LoadBalancers: 1}, len(object.Status.LoadBalancer.Ingress) > 0), nil
	}
	return object, nil
}

func newItem(kind string, object metav1.Object, reserved v1alpha1.Amounts, ready bool) *item {
	return &item{kind: kind, reserved: reserved, ready: ready, ObjectMeta: metav1.ObjectMeta{
		Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion(), Labels: object.GetLabels(),
	}}
}

// ordinalPVC matches the name of a StatefulSet's PersistentVolumeClaim. The prefix ends in a hyphen, so it cannot be mistaken for
// an object's name.
var ordinalPVC = regexp.MustCompile(`^(.+-)[0-9]+$`)

// refs lists the inventory entries that would make a resource the item's owner, the most specific first.
func (t *item) refs() []assignment.Ref {
	refs := []assignment.Ref{{Kind: t.kind, Namespace: t.Namespace, Name: t.Name}}
	if t.kind != kindPVC {
		return refs
	}
	if match := ordinalPVC.FindStringSubmatch(t.Name); match != nil {
		refs = append(refs, assignment.Ref{Kind: kindPVC, Namespace: t.Namespace, Name: match[1]})
	}
	return refs
}

func itemIndexers() cache.Indexers {
	return cache.Indexers{
		cache.NamespaceIndex: cache.MetaNamespaceIndexFunc,
		byRef: func(object any) (keys []string, _ error) {
			if t, ok := object.(*item); ok {
				for _, ref := range t.refs() {
					keys = append(keys, ref.String())
				}
			}
			return keys, nil
		},
	}
}

// items looks PersistentVolumeClaims and Services up in one of itemIndexers.
func (m *Meter) items(index, key string) (found []*item) {
	for _, informer := range m.informers {
		// ByIndex fails only for an index that itemIndexers lacks.
		objects, _ := informer.GetIndexer().ByIndex(index, key)
		for _, object := range objects {
			if t, ok := object.(*item); ok {
				found = append(found, t)
			}
		}
	}
	return found
}
