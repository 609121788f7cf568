package services

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/mcs-api/config/crd"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/spoke/internal/tenant"
)

var (
	definitionKind = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")
	// shipped has the API's CRDs by name.
	shipped = map[string][]byte{mcs.ServiceExportFullName: crd.ServiceExportCRD, mcs.ServiceImportFullName: crd.ServiceImportCRD}
)

// definitions is the state of the API's CRDs. The agent creates them only once they are needed, and never changes one, since
// another implementation of the API may have come first.
type definitions struct {
	needed  atomic.Bool
	changed pace.Signal
	// own says that the agent has created the CRD of ServiceExports.
	own atomic.Bool

	mu     sync.RWMutex
	served bool
}

// hold keeps the caches of the API's kinds in place until done is called.
func (d *definitions) hold() (done func(), served bool) {
	d.mu.RLock()
	return d.mu.RUnlock, d.served
}

func (d *definitions) need() {
	if !d.needed.Swap(true) {
		d.changed.Send()
	}
}

// Provide implements apply.Imports.
func (e *Exchange) Provide(kind schema.GroupKind) {
	if kind == (schema.GroupKind{Group: mcs.GroupName, Kind: mcs.ServiceExportKindName}) {
		e.definitions.need()
	}
}

// install creates the missing CRDs if they are needed, and reports whether both are served.
func (e *Exchange) install(ctx context.Context) (served bool, _ error) {
	served = true
	for name, manifest := range shipped {
		var definition apiextensionsv1.CustomResourceDefinition
		key := client.ObjectKey{Name: name}
		err := e.cache.Get(ctx, key, kube.Metadata(definitionKind))
		switch {
		case err == nil:
			err = e.reader.Get(ctx, key, &definition)
		case client.IgnoreNotFound(err) == nil && e.definitions.needed.Load():
			err = e.create(ctx, manifest)
		}
		if client.IgnoreNotFound(err) != nil {
			return false, fmt.Errorf("provide the CRD %s: %w", name, err)
		}
		established := definition.DeletionTimestamp == nil && apihelpers.IsCRDConditionTrue(&definition, apiextensionsv1.Established)
		hasVersion := apihelpers.HasServedCRDVersion(&definition, mcs.GroupVersion.Version)
		if established && !hasVersion && e.definitions.needed.Load() {
			return false, fmt.Errorf("the CRD %s does not serve %s; upgrade it to mcs-api v0.5 or later", name, mcs.GroupVersion.Version)
		}
		served = served && established && hasVersion
		if name == mcs.ServiceExportFullName {
			e.definitions.own.Store(definition.Annotations[tenant.AnnotationImplied] != "" && definition.Labels[v1alpha1.LabelOwner] == "")
		}
	}
	return served, nil
}

func (e *Exchange) create(ctx context.Context, manifest []byte) error {
	definition := &apiextensionsv1.CustomResourceDefinition{}
	if err := yaml.Unmarshal(manifest, definition); err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&definition.ObjectMeta, tenant.AnnotationImplied, "true")
	return client.IgnoreAlreadyExists(e.spoke.Create(ctx, definition, client.FieldOwner(names.FieldManager)))
}
