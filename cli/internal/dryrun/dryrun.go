// Package dryrun asks an API server what `kubectl apply` would store, and stores nothing.
package dryrun

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/cli/internal/typecheck"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/manifest"
)

// Applier applies objects in a dry run.
type Applier struct {
	Hub client.Client
	// Namespace is for objects that name none. With EnforceNamespace, an object may name no other.
	Namespace        string
	EnforceNamespace bool
}

// Applied is an object as it is, and as it would be.
type Applied struct {
	// Before is nil for an object that would be created.
	Before, After *unstructured.Unstructured
	// Origin names the object and where it was read.
	Origin string
}

// ApplyAll reports every object that the server refuses.
func (a Applier) ApplyAll(ctx context.Context, objects []manifest.Object) (all []Applied, warnings []string, err error) {
	var problems manifest.Problems
	origins := map[assignment.Ref]string{}
	for i, object := range objects {
		// The server's error would not name the field of a bad quantity, and cannot be shown for a Secret.
		if faults := typecheck.Inspect(object.Unstructured).Faults; len(faults) > 0 {
			problems.Add(object.Errorf("%s", strings.Join(faults, "; ")))
			continue
		}
		applied, err := a.apply(ctx, object.Unstructured)
		made := -1
		if kube.LacksNamespace(err) {
			made = indexOfNamespace(objects, object.GetNamespace())
		}
		if made >= 0 {
			applied, err = a.createElsewhere(ctx, object.Unstructured)
			if made > i {
				warnings = append(warnings, object.Describe()+": kubectl applies a file from top to bottom, so put the Namespace before this object")
			}
		}
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		ref := assignment.RefOf(object.Unstructured)
		if err != nil {
			problems.Add(object.Errorf("%w", reword(err, object.Unstructured)))
		} else if origins[ref] != "" {
			problems.Add(object.Errorf("it is also in %s", origins[ref]))
		}
		applied.Origin, origins[ref] = object.Describe(), object.Origin
		all = append(all, applied)
	}
	return all, warnings, problems.Err()
}

func (a Applier) dryRun() client.Client {
	return client.WithFieldValidation(client.NewDryRunClient(a.Hub), metav1.FieldValidationStrict)
}

func (a Applier) apply(ctx context.Context, object *unstructured.Unstructured) (Applied, error) {
	if err := a.setNamespace(object); err != nil {
		return Applied{}, err
	}
	hub := a.dryRun()
	applied := Applied{Before: &unstructured.Unstructured{}, After: object.DeepCopy()}
	applied.Before.SetGroupVersionKind(object.GroupVersionKind())
	switch err := hub.Get(ctx, client.ObjectKeyFromObject(object), applied.Before); {
	case apierrors.IsNotFound(err):
		return Applied{After: applied.After}, hub.Create(ctx, applied.After)
	case err != nil:
		return Applied{}, err
	}
	if manager := applyManager(applied.Before); manager != "" {
		document, err := object.MarshalJSON()
		if err != nil {
			return Applied{}, err
		}
		patch := client.RawPatch(types.ApplyPatchType, document)
		return applied, hub.Patch(ctx, applied.After, patch, client.FieldOwner(manager), client.ForceOwnership)
	}
	patch, err := threeWayPatch(applied.Before, object)
	if err != nil {
		return Applied{}, err
	}
	return applied, hub.Patch(ctx, applied.After, patch)
}

func (a Applier) setNamespace(object *unstructured.Unstructured) error {
	switch namespaced, err := a.Hub.IsObjectNamespaced(object); {
	case err != nil:
		return err
	case !namespaced:
		object.SetNamespace("")
	case object.GetNamespace() == "":
		object.SetNamespace(a.Namespace)
	case a.EnforceNamespace && object.GetNamespace() != a.Namespace:
		return fmt.Errorf("its namespace is %s, and -n says %s", object.GetNamespace(), a.Namespace)
	}
	return nil
}

// reword turns the server's refusal into one line that quotes nothing of a confidential object.
func reword(err error, object *unstructured.Unstructured) error {
	status, refused := kube.StatusOf(err)
	switch words := kube.Words(status); {
	case !refused:
		return err
	case kube.LacksNamespace(err):
		return fmt.Errorf("the hub has no namespace %s: add the Namespace to the file, or run `kubectl create namespace %[1]s`", object.GetNamespace())
	case kube.LacksRight(err):
		return errors.New(words + "; ask the cluster's administrator for that right")
	case !assignment.Confidential(object) || apierrors.IsForbidden(err) || apierrors.IsConflict(err) || strings.HasPrefix(words, "unknown field"):
		return errors.New(words)
	}
	return errors.New(kube.DiscreetWords(status) + "; apply the file with kubectl's --dry-run=server to see the whole refusal")
}

// Fields names the parts of an object that would change, as in spec.placement.
func (a Applied) Fields() []string {
	if a.Before == nil {
		return nil
	}
	before, after := authored(a.Before), authored(a.After)
	all := maps.Clone(before)
	maps.Copy(all, after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(field string) bool {
		return equality.Semantic.DeepEqual(before[field], after[field])
	})
}

// Changes reports whether the object would be created or changed.
func (a Applied) Changes() bool {
	return a.Before == nil || len(a.Fields()) > 0
}

// authored returns what a file can set, by field.
func authored(object *unstructured.Unstructured) map[string]any {
	annotations := object.GetAnnotations()
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	fields := map[string]any{"metadata.labels": object.GetLabels(), "metadata.annotations": annotations}
	for name, value := range object.Object {
		switch spec, isMap := value.(map[string]any); {
		case name == "metadata" || name == "status":
		case name == "spec" && isMap:
			for field, value := range spec {
				fields["spec."+field] = value
			}
		default:
			fields[name] = value
		}
	}
	return fields
}
