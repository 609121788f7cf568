package rig

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Apply is `kubectl apply`, which has to succeed. Starting kubectl costs far more than its request, so objects that are
// new are created from here, as kubectl would create them. Everything else is left to kubectl.
func (s Scene) Apply(manifests string) {
	s.T.Helper()
	if s.createAll(manifests) == nil {
		return
	}
	// The flag spares kubectl the parsing of schemas that it has built in, or does not use for a custom resource.
	_, err := s.TryKubectl(manifests, "apply", "--openapi-patch=false", "-f", "-")
	Must(s.T, err)
}

func (s Scene) createAll(manifests string) error {
	documents := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifests)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = s.create(document)
		}
		if err != nil {
			return err
		}
	}
}

func (s Scene) create(document []byte) error {
	object := &unstructured.Unstructured{}
	if err := yaml.UnmarshalStrict(document, object); err != nil {
		return err
	}
	namespaced, err := s.Client().IsObjectNamespaced(object)
	if err != nil {
		return err
	}
	if namespaced && object.GetNamespace() == "" {
		object.SetNamespace(s.Namespace)
	}
	// A later apply learns from this which fields to remove.
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	object.SetAnnotations(annotations)
	applied, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	annotations[corev1.LastAppliedConfigAnnotation] = string(applied)
	object.SetAnnotations(annotations)
	return s.Client().Create(s.T.Context(), object, client.FieldOwner("kubectl-client-side-apply"), client.FieldValidation(metav1.FieldValidationStrict))
}
