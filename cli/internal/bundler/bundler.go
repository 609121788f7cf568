// Package bundler turns manifests into a Bundle or ClusterBundle and its parts, without a cluster.
package bundler

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/manifest"
)

// Request describes the bundle to build.
type Request struct {
	Name string

	// Namespace is the user's explicit choice, if any.
	Namespace string

	ClusterScoped bool

	// Sources are files, folders, and "-" for Stdin.
	Sources []string
	Stdin   io.Reader

	// PostHooksWait holds Helm's post-install and post-upgrade hooks back until all else is healthy.
	PostHooksWait bool

	// Spec is the bundle's spec, without its manifests.
	Spec v1alpha1.BundleSpec

	// Divide names further workloads to divide, each as KIND/NAME.
	Divide []string
}

// Result is a bundle, ready to print.
type Result struct {
	// Documents are the parts, and then the bundle, so that it never names a part that is not there yet.
	Documents []*unstructured.Unstructured

	// Notes tell the user what was left out or translated.
	Notes []string

	// Warnings are about probable mistakes that kubectl or a newer cluster would accept.
	Warnings []string
}

// build is the state of one call of Build.
type build struct {
	Request
	// command is what the user ran.
	command  string
	notes    manifest.Notes
	warnings []string
}

// Build returns the same result for the same request. With an error it returns no documents, but may return notes and warnings.
func Build(request Request) (Result, error) {
	b := &build{Request: request, command: "nave bundle " + request.Name}
	documents, err := b.run()
	return Result{Documents: documents, Notes: b.notes, Warnings: b.warnings}, err
}

func (b *build) run() ([]*unstructured.Unstructured, error) {
	if err := b.checkNames(); err != nil {
		return nil, err
	}
	objects, err := b.load()
	if err != nil {
		return nil, err
	}
	objects = b.skipGenerated(objects)
	for _, object := range objects {
		if manifest.IsDump(object.Unstructured) {
			manifest.DropClustersOwn(object.Unstructured)
		}
		manifest.Clean(object.Unstructured)
	}
	if objects, err = manifest.TranslateHooks(objects, b.PostHooksWait, &b.notes); err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, errors.New("every object was left out, and a bundle cannot be empty")
	}
	manifest.NameGenerated(objects, &b.notes)
	id, err := b.settleNamespaces(objects)
	if err != nil {
		return nil, err
	}
	if err := b.checkTypes(objects); err != nil {
		return nil, err
	}
	if err := b.settleDivision(objects); err != nil {
		return nil, err
	}
	return b.assemble(id, objects)
}

func (b *build) checkNames() error {
	if faults := validation.IsDNS1123Subdomain(b.Name); len(faults) > 0 {
		return fmt.Errorf("%q cannot name a bundle: %s", b.Name, strings.Join(faults, "; "))
	}
	if faults := validation.IsDNS1123Label(b.Namespace); b.Namespace != "" && len(faults) > 0 {
		return fmt.Errorf("%q cannot name a namespace: %s", b.Namespace, strings.Join(faults, "; "))
	}
	return nil
}

func (b *build) assemble(id v1alpha1.ResourceID, objects []manifest.Object) ([]*unstructured.Unstructured, error) {
	inline, parts, err := pack(id, b.partsNamespace(id), objects)
	if err != nil {
		return nil, err
	}
	spec := b.Spec
	spec.Manifests, spec.ManifestsFrom = inline, nil
	for _, part := range parts {
		reference := v1alpha1.PartReference{Kind: part.GetKind(), Name: part.GetName()}
		if b.ClusterScoped {
			reference.Namespace = b.Namespace
		}
		spec.ManifestsFrom = append(spec.ManifestsFrom, reference)
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	if err != nil {
		return nil, fmt.Errorf("encode the bundle: %w", err)
	}
	bundle := &unstructured.Unstructured{Object: map[string]any{"spec": content}}
	bundle.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(id.Kind))
	bundle.SetName(id.Name)
	bundle.SetNamespace(id.Namespace)
	return append(parts, bundle), nil
}
