package bundler

import (
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
)

type objectIndex map[assignment.Ref]manifest.Object

// skipGenerated leaves out what each cluster's controllers will make for themselves. It has to run before Clean.
func (b *build) skipGenerated(objects []manifest.Object) []manifest.Object {
	index := make(objectIndex, len(objects))
	for _, object := range objects {
		index[assignment.RefOf(object.Unstructured)] = object
	}
	var kept []manifest.Object
	for _, object := range objects {
		owner := metav1.GetControllerOf(object)
		if owner != nil && index.holds(owner, object.GetNamespace()) {
			b.notes.Add(object, "left out: %s %s makes it", owner.Kind, owner.Name)
			continue
		}
		if reason := index.whyGenerated(object); reason != "" {
			b.notes.Add(object, "left out: %s", reason)
			continue
		}
		if owner != nil {
			b.notes.Add(object, "bundled on its own, as %s %s, which made it, is not in the input", owner.Kind, owner.Name)
		}
		kept = append(kept, object)
	}
	return kept
}

func (index objectIndex) holds(owner *metav1.OwnerReference, namespace string) bool {
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
	_, beside := index[assignment.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: owner.Name}]
	_, above := index[assignment.Ref{Group: kind.Group, Kind: kind.Kind, Name: owner.Name}]
	return beside || above
}

// whyGenerated says why a dumped object without an owner is not the user's, or returns "".
func (index objectIndex) whyGenerated(object manifest.Object) string {
	if !manifest.IsDump(object.Unstructured) {
		return ""
	}
	name := object.GetName()
	apiService := name == "kubernetes" && object.GetNamespace() == metav1.NamespaceDefault
	own := manifest.ClustersOwn(object.Unstructured)
	switch object.GroupVersionKind().GroupKind().String() {
	case "Event", "Event.events.k8s.io":
		return "it tells what happened on one cluster"
	case "Secret":
		if object.Object["type"] == "helm.sh/release.v1" {
			return "it holds a Helm release of one cluster"
		}
	case "RoleBinding.rbac.authorization.k8s.io":
		// OpenShift makes these in every namespace.
		own = name == "system:image-pullers" || name == "system:image-builders" || name == "system:deployers"
	case "ServiceAccount":
		own = name == "default" || index.madeByOpenShift(object)
	case "Service":
		own = apiService
	case "Endpoints":
		own = apiService || index.selects(object) || object.GetLabels()["endpoints.kubernetes.io/managed-by"] == "endpoint-controller"
	case "EndpointSlice.discovery.k8s.io":
		manager := object.GetLabels()[discoveryv1.LabelManagedBy]
		own = apiService || manager == "endpointslice-controller.k8s.io" || manager == "endpointslicemirroring-controller.k8s.io"
	}
	if own {
		return "it was made by its cluster, for that cluster only"
	}
	return ""
}

// madeByOpenShift reports whether a ServiceAccount is one that OpenShift makes in every namespace. On other clusters a
// user may choose the same names, so the input must also have the RoleBinding that OpenShift makes with it.
func (index objectIndex) madeByOpenShift(account manifest.Object) bool {
	binding := map[string]string{"builder": "system:image-builders", "deployer": "system:deployers"}[account.GetName()]
	_, found := index[assignment.Ref{Group: "rbac.authorization.k8s.io", Kind: "RoleBinding", Namespace: account.GetNamespace(), Name: binding}]
	return found && binding != ""
}

// selects reports whether Endpoints belong to a Service with a selector.
func (index objectIndex) selects(endpoints manifest.Object) bool {
	service, found := index[assignment.Ref{Kind: "Service", Namespace: endpoints.GetNamespace(), Name: endpoints.GetName()}]
	if !found {
		return false
	}
	selector, _, _ := unstructured.NestedStringMap(service.Object, "spec", "selector")
	return len(selector) > 0
}
