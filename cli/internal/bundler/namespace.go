package bundler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/names"
)

// settleNamespaces decides where the bundle and its objects go, and checks the objects against that.
func (b *build) settleNamespaces(objects []manifest.Object) (v1alpha1.ResourceID, error) {
	if b.ClusterScoped {
		manifest.DefaultNamespace(objects, cmp.Or(b.Namespace, metav1.NamespaceDefault))
		return v1alpha1.ResourceID{Kind: "ClusterBundle", Name: b.Name}, manifest.Check(objects, "")
	}
	manifest.DefaultNamespace(objects, "")

	var problems manifest.Problems
	namespace := b.Namespace
	if namespace == "" {
		var err error
		namespace, err = commonNamespace(objects)
		problems.Add(err)
	}
	if names.Reserved(namespace) {
		problems.Add(fmt.Errorf("a Bundle cannot run in %s, as kube-* and nave-* are closed to tenants: use --cluster-scoped", namespace))
	}
	problems.Add(manifest.Check(objects, cmp.Or(namespace, metav1.NamespaceDefault)))
	return v1alpha1.ResourceID{Kind: "Bundle", Namespace: namespace, Name: b.Name}, problems.Err()
}

// commonNamespace returns the first namespace that the objects name, or "", and an error if they name several.
func commonNamespace(objects []manifest.Object) (string, error) {
	first, named := "", sets.New[string]()
	for _, object := range objects {
		if namespace := object.GetNamespace(); namespace != "" {
			first = cmp.Or(first, namespace)
			named.Insert(namespace)
		}
	}
	if len(named) <= 1 {
		return first, nil
	}
	const shown = 5
	listed := sets.List(named)
	if len(listed) > shown {
		listed = slices.Concat(listed[:shown], []string{"..."})
	}
	return first, fmt.Errorf("the objects are in %d namespaces (%.400s), and a Bundle has one: use --cluster-scoped",
		len(named), strings.Join(listed, ", "))
}

func (b *build) partsNamespace(id v1alpha1.ResourceID) string {
	if b.ClusterScoped {
		return cmp.Or(b.Namespace, names.SystemNamespace)
	}
	return id.Namespace
}
