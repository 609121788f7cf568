package rig

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	asKubectl = client.FieldOwner("kubectl-client-side-apply")
	strictly  = client.FieldValidation(metav1.FieldValidationStrict)
)

// Apply is `kubectl apply`, which has to succeed. Starting kubectl costs far more than its requests, so those are sent
// from here, as kubectl would send them. If one fails, kubectl itself tries, and its error is the test's.
func (s Scene) Apply(manifests string) {
	s.T.Helper()
	if s.TryApply(manifests) == nil {
		return
	}
	// The flag spares kubectl the parsing of schemas that it has built in, or does not use for a custom resource.
	_, err := s.TryKubectl(manifests, "apply", "--openapi-patch=false", "-f", "-")
	Must(s.T, err)
}

// TryApply sends the requests of Apply, and returns the first refusal.
func (s Scene) TryApply(manifests string) error {
	documents := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifests)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = s.apply(document)
		}
		if err != nil {
			return err
		}
	}
}

func (s Scene) apply(document []byte) error {
	object, err := s.annotated(document)
	if err != nil {
		return err
	}
	live := object.DeepCopy()
	err = s.Client().Get(s.T.Context(), client.ObjectKeyFromObject(object), live)
	if apierrors.IsNotFound(err) {
		return s.Client().Create(s.T.Context(), object, asKubectl, strictly)
	}
	if err != nil {
		return err
	}
	kind, patch, err := threeWayPatch(live, object)
	if err != nil || string(patch) == "{}" {
		return err
	}
	return s.Client().Patch(s.T.Context(), live, client.RawPatch(kind, patch), asKubectl, strictly)
}

// annotated decodes a document, and adds the annotation from which a later apply learns which fields to remove.
func (s Scene) annotated(document []byte) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	if err := yaml.UnmarshalStrict(document, object); err != nil {
		return nil, err
	}
	namespaced, err := s.Client().IsObjectNamespaced(object)
	if err != nil {
		return nil, err
	}
	if namespaced && object.GetNamespace() == "" {
		object.SetNamespace(s.Namespace)
	}
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	object.SetAnnotations(annotations)
	applied, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	annotations[corev1.LastAppliedConfigAnnotation] = string(applied)
	object.SetAnnotations(annotations)
	return object, nil
}

// threeWayPatch returns a strategic merge patch for a built-in kind, and a JSON merge patch for any other.
func threeWayPatch(live, wanted *unstructured.Unstructured) (types.PatchType, []byte, error) {
	original := []byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation])
	current, currentErr := live.MarshalJSON()
	modified, modifiedErr := wanted.MarshalJSON()
	if err := errors.Join(currentErr, modifiedErr); err != nil {
		return "", nil, err
	}
	builtIn, err := scheme.Scheme.New(wanted.GroupVersionKind())
	if runtime.IsNotRegisteredError(err) {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
		return types.MergePatchType, patch, err
	}
	rules, err := strategicpatch.NewPatchMetaFromStruct(builtIn)
	if err != nil {
		return "", nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(original, modified, current, rules, true)
	return types.StrategicMergePatchType, patch, err
}
