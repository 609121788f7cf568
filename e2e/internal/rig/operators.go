package rig

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
)

// Operator is a kind of custom resource whose controller the test plays.
type Operator struct {
	Group, Kind, Plural string
}

// Install gives some spokes the kind's CRD, with a status, and lets tenants use it.
func (o Operator) Install(s Scene, spokes ...string) {
	s.T.Helper()
	definition := flow.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", o.resource(), fmt.Sprintf(`spec: {
  group: %s, scope: Namespaced, names: {kind: %s, plural: %s},
  versions: [{name: v1, served: true, storage: true, subresources: {status: {}},
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}`, o.Group, o.Kind, o.Plural))
	role := flow.Object("rbac.authorization.k8s.io/v1", "ClusterRole", o.resource()+", labels: {"+v1alpha1.LabelAggregateToTenant+": 'true'}",
		"rules: [{apiGroups: ["+o.Group+"], resources: ["+o.Plural+"], verbs: ['*']}]")
	for _, spoke := range spokes {
		s.On(spoke).Apply(flow.Documents(definition, role))
	}
}

func (o Operator) resource() string {
	return o.Plural + "." + o.Group
}

// Manifest returns one of the kind's objects. The name may be followed by further metadata.
func (o Operator) Manifest(name string, spec ...string) string {
	return flow.Object(o.Group+"/v1", o.Kind, name, "spec: "+flow.Map(spec...))
}

// Blank returns an object of the kind to read into.
func (o Operator) Blank() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": o.Group + "/v1", "kind": o.Kind}}
}

// Await waits until a spoke has an object of the kind.
func (o Operator) Await(spoke Scene, name string) *unstructured.Unstructured {
	spoke.T.Helper()
	found := o.Blank()
	Eventually(spoke.T, func() error { return spoke.Fetch(name, found) })
	return found
}

// Report writes an object's status, which is in JSON, once the spoke has the object.
func (o Operator) Report(spoke Scene, name, status string) {
	spoke.T.Helper()
	Must(spoke.T, spoke.Client().Status().Patch(spoke.T.Context(), o.Await(spoke, name), mergePatch(`{"status":`+status+`}`)))
}
