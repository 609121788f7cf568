package health

import (
	"context"
	"fmt"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/catalog"
)

const (
	rememberedDefinitions = 1024
	// definitionRetry is how soon to ask again for a CRD that could not be read.
	definitionRetry = 5 * time.Second
)

// Definitions finds out which kinds of custom resource can hold a status.
type Definitions struct {
	// cached has the metadata of all CRDs. reader fetches a whole CRD, which may be large, once for each of its generations.
	cached client.Client
	reader client.Reader
	known  *lru.Cache
}

// NewDefinitions returns Definitions that have read nothing yet.
func NewDefinitions(cached client.Client, reader client.Reader) *Definitions {
	return &Definitions{cached: cached, reader: reader, known: lru.New(rememberedDefinitions)}
}

// canHoldStatus is false for a kind of an aggregated API, which has no CRD.
func (d *Definitions) canHoldStatus(ctx context.Context, kind schema.GroupVersionKind) (bool, error) {
	mapping, err := d.cached.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return false, err
	}
	name := client.ObjectKey{Name: mapping.Resource.GroupResource().String()}
	metadata := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	if d.cached.Get(ctx, name, metadata) == nil {
		if holds, found := d.known.Get(versionKey(metadata, kind)); found {
			return holds == true, nil
		}
	}
	definition := &apiextensionsv1.CustomResourceDefinition{}
	if err := d.reader.Get(ctx, name, definition); apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	holds := slices.ContainsFunc(definition.Spec.Versions, func(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return version.Name == kind.Version && providesForStatus(version)
	})
	d.known.Add(versionKey(definition, kind), holds)
	return holds, nil
}

func versionKey(definition metav1.Object, kind schema.GroupVersionKind) string {
	return fmt.Sprint(definition.GetUID(), "/", definition.GetGeneration(), "/", kind.Version)
}

func providesForStatus(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
	if version.Subresources != nil && version.Subresources.Status != nil {
		return true
	}
	if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
		return false
	}
	_, declared := version.Schema.OpenAPIV3Schema.Properties["status"]
	return declared
}

// custom judges a custom resource by the catalog.
func (c Checker) custom(ctx context.Context, object *unstructured.Unstructured) Verdict {
	var verdict Verdict
	judged := catalog.Judge(object, func() bool {
		holds, err := c.Definitions.canHoldStatus(ctx, object.GroupVersionKind())
		if err != nil {
			verdict.RecheckIn = definitionRetry
		}
		// If the CRD cannot be read, assume that the object has a status to wait for.
		return holds || err != nil
	})
	verdict.Health, verdict.Reason, verdict.Message, verdict.Note = judged.Health, judged.Reason, judged.Message, judged.Note
	if judged.Health == v1alpha1.HealthPaused {
		return verdict.because(Paused("%s", judged.Message))
	}
	if judged.Reason != "" {
		verdict.Message = judged.Reason + ": " + judged.Message
	}
	return verdict
}
