package compat_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

// stored is what nave and its users keep on one cluster. Its file has one object a line.
type stored []*unstructured.Unstructured

const ofNave = "apps,bundles,clusterbundles,workerpools,sessions,workflows,workflowruns,monitors,spokeclusters"

// gather leaves out credentials, and what Kubernetes makes by itself.
func gather(s rig.Scene) (objects stored) {
	kinds := "namespaces,configmaps,secrets,assignments," + ofNave + ",controllerrevisions"
	if s.Cluster != testbed.Hub {
		kinds = "namespaces,configmaps,secrets,assignments,rolebindings,clusterroles,serviceaccounts,services,deployments,statefulsets,jobs,hpa,pdb,pods"
	}
	var list unstructured.UnstructuredList
	rig.Must(s.T, list.UnmarshalJSON([]byte(s.Kubectl("get", kinds, "--all-namespaces", "--show-managed-fields", "-o", "json"))))
	for i := range list.Items {
		object := &list.Items[i]
		name, kind := object.GetName(), object.GetKind()
		ours := strings.HasPrefix(object.GetAPIVersion(), "nave.dev/") || object.Object["type"] == "nave.dev/part" ||
			object.GetAnnotations()[v1alpha1.AnnotationOwner] != "" || s.Cluster == testbed.Hub && kind == "ControllerRevision"
		tenants := object.GetNamespace() == tenant && name != "kube-root-ca.crt" && name != "default" || kind == "Namespace" && name == tenant
		if (ours || tenants) && (kind != "Pod" || len(object.GetOwnerReferences()) == 0) {
			object.SetResourceVersion("")
			objects = append(objects, object)
		}
	}
	return objects
}

func (objects stored) save(s rig.Scene, r release) {
	var content []byte
	for _, object := range objects {
		line, err := object.MarshalJSON()
		rig.Must(s.T, err)
		content = append(content, line...)
	}
	rig.Must(s.T, os.WriteFile(r.path(s.Cluster+".jsonl"), content, 0o644))
}

func load(s rig.Scene, r release) (objects stored) {
	content, err := os.ReadFile(r.path(s.Cluster + ".jsonl"))
	rig.Must(s.T, err)
	for line := range bytes.Lines(content) {
		object := &unstructured.Unstructured{}
		rig.Must(s.T, object.UnmarshalJSON(line))
		objects = append(objects, object)
	}
	return objects
}

// plant writes the objects straight into etcd, since the API would give them new UIDs, generations and field managers. It
// returns once the API server serves each of them whole.
func (objects stored) plant(s rig.Scene) {
	etcd, err := s.Fleet.Etcd(s.Cluster)
	rig.Must(s.T, err)
	defer etcd.Close()
	// The garbage collector takes an object whose owner is not there yet.
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int {
		return len(a.GetOwnerReferences()) - len(b.GetOwnerReferences())
	})
	for _, object := range objects {
		value, err := json.Marshal(object)
		rig.Must(s.T, err)
		_, err = etcd.Put(s.T.Context(), etcdKey(object), string(value))
		rig.Must(s.T, err)
	}
	for _, want := range objects {
		have := &unstructured.Unstructured{}
		have.SetGroupVersionKind(want.GroupVersionKind())
		rig.Must(s.T, s.Client().Get(s.T.Context(), client.ObjectKeyFromObject(want), have))
		if want.GroupVersionKind().Group == v1alpha1.GroupVersion.Group {
			rig.Must(s.T, rig.Equal(want.Object["spec"], have.Object["spec"]), rig.Equal(want.Object["status"], have.Object["status"]))
		}
	}
}

func etcdKey(object *unstructured.Unstructured) string {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	folder := resource.Resource
	switch {
	case resource.Group == v1alpha1.GroupVersion.Group:
		folder = resource.Group + "/" + folder
	case folder == "services":
		folder = "services/specs"
	}
	return path.Join("/registry", folder, object.GetNamespace(), object.GetName())
}
