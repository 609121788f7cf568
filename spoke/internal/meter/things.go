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
	kindClaim   = "PersistentVolumeClaim"
	kindService = "Service"

	byRef = "ref"
)

// thing is the little that the agent keeps of each claim and Service of its cluster.
type thing struct {
	// ObjectMeta holds the name, the namespace, the resource version and the labels only.
	metav1.ObjectMeta

	kind     string
	reserved v1alpha1.Amounts
	// ready says that a claim has its volume, or that a Service waits for no address.
	ready bool
}

func trimThing(object any) (any, error) {
	switch object := object.(type) {
	case *corev1.PersistentVolumeClaim:
		// The annotation is older than the field, and Kubernetes still prefers it.
		class := object.Annotations[corev1.BetaStorageClassAnnotation]
		if name := object.Spec.StorageClassName; name != nil {
			class = cmp.Or(class, *name)
		}
		storage := map[string]int64{cmp.Or(class, v1alpha1.NoStorageClass): object.Spec.Resources.Requests.Storage().Value()}
		return newThing(kindClaim, object, v1alpha1.Amounts{Storage: storage}, object.Status.Phase == corev1.ClaimBound), nil
	case *corev1.Service:
		if object.Spec.Type != corev1.ServiceTypeLoadBalancer {
			return newThing(kindService, object, v1alpha1.Amounts{}, true), nil
		}
		return newThing(kindService, object, v1alpha1.Amounts{LoadBalancers: 1}, len(object.Status.LoadBalancer.Ingress) > 0), nil
	}
	return object, nil
}

func newThing(kind string, object metav1.Object, reserved v1alpha1.Amounts, ready bool) *thing {
	return &thing{kind: kind, reserved: reserved, ready: ready, ObjectMeta: metav1.ObjectMeta{
		Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion(), Labels: object.GetLabels(),
	}}
}

// ordinalClaim matches the name of a StatefulSet's claim. No object's own name ends in a hyphen, as its stem does.
var ordinalClaim = regexp.MustCompile(`^(.+-)[0-9]+$`)

// refs lists what a resource may have in its inventory to hold the thing, the closest first.
func (t *thing) refs() []assignment.Ref {
	refs := []assignment.Ref{{Kind: t.kind, Namespace: t.Namespace, Name: t.Name}}
	if t.kind != kindClaim {
		return refs
	}
	if match := ordinalClaim.FindStringSubmatch(t.Name); match != nil {
		refs = append(refs, assignment.Ref{Kind: kindClaim, Namespace: t.Namespace, Name: match[1]})
	}
	return refs
}

func thingIndexers() cache.Indexers {
	return cache.Indexers{
		cache.NamespaceIndex: cache.MetaNamespaceIndexFunc,
		byRef: func(object any) (keys []string, _ error) {
			if t, ok := object.(*thing); ok {
				for _, ref := range t.refs() {
					keys = append(keys, ref.String())
				}
			}
			return keys, nil
		},
	}
}

// things looks claims and Services up in one of thingIndexers.
func (m *Meter) things(index, key string) (found []*thing) {
	for _, informer := range m.informers {
		// ByIndex fails only for an index that thingIndexers lacks.
		objects, _ := informer.GetIndexer().ByIndex(index, key)
		for _, object := range objects {
			if t, ok := object.(*thing); ok {
				found = append(found, t)
			}
		}
	}
	return found
}
