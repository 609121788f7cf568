package manifest

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// identity tells objects apart on a cluster.
type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

// identify takes the namespace of the Bundle, or "" for a ClusterBundle.
func (s Scopes) identify(object Object, namespace string) identity {
	id := identity{kind: object.GroupVersionKind().GroupKind(), name: object.GetName()}
	if clusterScoped, _ := s.ClusterScoped(id.kind); !clusterScoped {
		id.namespace = cmp.Or(object.GetNamespace(), namespace, metav1.NamespaceDefault)
	}
	return id
}

// LastOfEach keeps the last manifest of each object, since kubectl applies them in turn, and warns of the others. Objects that
// name no namespace are in the given one.
func LastOfEach(objects []Object, namespace string) (kept []Object, warnings []string) {
	scopes := ScopesOf(objects)
	last := make(map[identity]int, len(objects))
	for i, object := range objects {
		last[scopes.identify(object, namespace)] = i
	}
	for i, object := range objects {
		if winner := last[scopes.identify(object, namespace)]; winner == i || object.GetName() == "" {
			kept = append(kept, object)
		} else {
			warnings = append(warnings, fmt.Sprintf("%s: left out, since %s is the same object and the last one wins", object.Describe(), objects[winner].Origin))
		}
	}
	return kept, warnings
}
