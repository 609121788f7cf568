package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// IsDump reports whether an object was read back from an API server. After Clean, it reports false.
func IsDump(object *unstructured.Unstructured) bool {
	metadata := child(object.Object, "metadata")
	return textAt(metadata, "uid") != "" || textAt(metadata, "resourceVersion") != "" ||
		textAt(metadata, "creationTimestamp") != "" || len(children(metadata, "managedFields")) > 0
}

// authorship is the evidence of which fields a user chose, among those that a server fills in when they are absent.
type authorship struct {
	dump bool

	// applied is the manifest that kubectl last applied.
	applied map[string]any

	// managed holds the field sets of the managers that are not Kubernetes' own, by manager.
	managed []managedSet
}

type managedSet struct {
	manager string
	fields  map[string]any
}

func authorshipOf(object *unstructured.Unstructured) authorship {
	a := authorship{dump: IsDump(object)}
	metadata := child(object.Object, "metadata")
	if json.Unmarshal([]byte(textAt(child(metadata, "annotations"), corev1.LastAppliedConfigAnnotation)), &a.applied) != nil {
		a.applied = nil
	}
	for _, entry := range children(metadata, "managedFields") {
		manager := textAt(entry, "manager")
		if textAt(entry, "subresource") == "" && !strings.HasPrefix(manager, "kube-") && manager != "before-first-apply" {
			a.managed = append(a.managed, managedSet{manager: manager, fields: child(entry, "fieldsV1")})
		}
	}
	return a
}

// choseSpec reports whether the user chose a field of spec.
func (a authorship) choseSpec(field string) bool {
	if value := child(a.applied, "spec")[field]; !a.dump || (value != nil && value != "") {
		return true
	}
	return slices.ContainsFunc(a.managed, func(set managedSet) bool {
		return child(set.fields, "f:spec", "f:"+field) != nil
	})
}

// chosenNodePorts returns a test of whether the user chose the node port of a Service's port.
func (a authorship) chosenNodePorts() func(port map[string]any) bool {
	chosen := map[string]bool{}
	for _, port := range children(child(a.applied, "spec"), "ports") {
		if number, _ := port["nodePort"].(float64); number != 0 {
			chosen[portKey(port)] = true
		}
	}
	for _, set := range a.managed {
		ports := child(set.fields, "f:spec", "f:ports")
		for key := range ports {
			if child(ports, key, "f:nodePort") != nil {
				chosen[key] = true
			}
		}
	}
	return func(port map[string]any) bool { return !a.dump || chosen[portKey(port)] }
}

// portKey returns the name of a Service's port in managedFields.
func portKey(port map[string]any) string {
	protocol := cmp.Or(textAt(port, "protocol"), string(corev1.ProtocolTCP))
	return fmt.Sprintf(`k:{"port":%v,"protocol":%q}`, port["port"], protocol)
}

// chosenFinalizers returns a test of whether the user chose a finalizer. Only kubectl and Helm count as the user, since
// an operator's finalizer would block deletion on a cluster that lacks the operator.
func (a authorship) chosenFinalizers() func(finalizer string) bool {
	chosen := map[string]bool{}
	applied, _ := child(a.applied, "metadata")["finalizers"].([]any)
	for _, finalizer := range applied {
		chosen[fmt.Sprintf("v:%q", finalizer)] = true
	}
	for _, set := range a.managed {
		if strings.HasPrefix(set.manager, "kubectl") || set.manager == "helm" {
			for key := range child(set.fields, "f:metadata", "f:finalizers") {
				chosen[key] = true
			}
		}
	}
	return func(finalizer string) bool { return !a.dump || chosen[fmt.Sprintf("v:%q", finalizer)] }
}
