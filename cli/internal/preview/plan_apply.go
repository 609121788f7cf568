package preview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/dryrun"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/manifest"
)

// PlanApply previews the objects of a file: its resources in turn, and then the hub's others that its objects affect.
func (f *Fleet) PlanApply(ctx context.Context, file []dryrun.Applied) (Plan, error) {
	plan := Plan{Resources: []ResourcePlan{}}
	var resources, others []dryrun.Applied
	for _, applied := range file {
		if isResource(applied.After) {
			resources = append(resources, applied)
		} else if applied.Changes() {
			others, plan.HubObjects = append(others, applied), append(plan.HubObjects, assignment.RefOf(applied.After).String())
		}
	}
	if err := f.suppose(others); err != nil {
		return Plan{}, err
	}
	affected, err := f.affectedBy(ctx, others, resources)
	if err != nil {
		return Plan{}, err
	}
	var problems manifest.Problems
	for i, applied := range append(resources, affected...) {
		if applied.After.GetDeletionTimestamp() != nil {
			return Plan{}, fmt.Errorf("%s is being deleted", assignment.RefOf(applied.After))
		}
		// A change to a cluster concerns every bundle, and is no reason to fetch all their sources.
		_, fetches, _ := unstructured.NestedMap(applied.After.Object, "spec", "source")
		resource, foreseen, err := f.planResource(ctx, applied.After, fetches && i >= len(resources) && !takesContent(applied.After, others))
		if err != nil {
			return Plan{}, err
		}
		// The file is not to blame for the faults of a resource whose content it leaves as it is.
		if i < len(resources) || foreseen.revises(applied.After) {
			warnings, err := foreseen.checkTypes(ctx, cmp.Or(applied.Origin, assignment.RefOf(applied.After).String()))
			problems.Add(err)
			resource.Warnings = append(resource.Warnings, warnings...)
		}
		if i < len(resources) {
			resource.Warnings = append(resource.Warnings, foreseen.warnOfMatches(applied.After)...)
		}
		resource.Created, resource.Fields = applied.Before == nil, applied.Fields()
		if resource.Changes = resource.Changes || applied.Changes(); resource.Changes || resource.Problem != nil || i < len(resources) {
			plan.Resources = append(plan.Resources, resource)
		}
	}
	plan.Changes = len(others) > 0 || slices.ContainsFunc(plan.Resources, func(r ResourcePlan) bool { return r.Changes })
	return plan, problems.Err()
}

func isResource(object *unstructured.Unstructured) bool {
	return slices.ContainsFunc(kinds.All(), func(kind kinds.Kind) bool { return kind.GroupVersionKind() == object.GroupVersionKind() })
}

func isSpoke(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind() == v1alpha1.GroupVersion.WithKind("SpokeCluster")
}

// suppose makes the fleet look as if the objects had been applied.
func (f *Fleet) suppose(objects []dryrun.Applied) error {
	var spokes []v1alpha1.SpokeCluster
	for _, applied := range objects {
		if f.hub.put(applied.After); isSpoke(applied.After) {
			var spoke v1alpha1.SpokeCluster
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(applied.After.Object, &spoke); err != nil {
				return fmt.Errorf("decode %s: %w", assignment.RefOf(applied.After), err)
			}
			spokes = append(spokes, spoke)
		}
	}
	f.setSpokes(spokes...)
	return nil
}

// affectedBy returns the hub's resources that have a stake in some objects, but for those that are planned already.
func (f *Fleet) affectedBy(ctx context.Context, objects, planned []dryrun.Applied) ([]dryrun.Applied, error) {
	if len(objects) == 0 {
		return nil, nil
	}
	var affected []dryrun.Applied
	for _, kind := range kinds.All() {
		all, err := f.resourcesOf(ctx, kind)
		if err != nil {
			return nil, fmt.Errorf("look for the %s that the file affects: %w", kind.Plural(), err)
		}
		for i := range all {
			object := &all[i]
			inFile := slices.ContainsFunc(planned, func(p dryrun.Applied) bool { return assignment.RefOf(p.After) == assignment.RefOf(object) })
			if !inFile && object.GetDeletionTimestamp() == nil && hasStake(object, objects) {
				affected = append(affected, dryrun.Applied{Before: object, After: object})
			}
		}
	}
	return affected, nil
}

// resourcesOf lists a kind's resources in the namespaces that the fleet was loaded for.
func (f *Fleet) resourcesOf(ctx context.Context, kind kinds.Kind) (all []unstructured.Unstructured, _ error) {
	namespaces := []string{metav1.NamespaceAll}
	if f.views != nil {
		if !kind.Namespaced {
			return nil, nil
		}
		namespaces = slices.Sorted(maps.Keys(f.views))
	}
	for _, namespace := range namespaces {
		list := kube.UntypedList(kind.GroupVersionKind())
		if err := f.hub.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return nil, err
		}
		all = append(all, list.Items...)
	}
	return all, nil
}

func hasStake(object *unstructured.Unstructured, changes []dryrun.Applied) bool {
	return takesContent(object, changes) || slices.ContainsFunc(changes, func(change dryrun.Applied) bool {
		return isSpoke(change.After) || assignment.RefOf(change.After) == assignment.Ref{Kind: "Namespace", Name: object.GetNamespace()}
	})
}

// takesContent reports whether a resource's content comes from one of the objects that change.
func takesContent(object *unstructured.Unstructured, changes []dryrun.Applied) bool {
	resource, err := hubclient.DecodeResource(object)
	if err != nil {
		return false
	}
	// Content that is invalid has no sources, and stays invalid whatever they hold.
	_, sources, _ := resource.Content(&manifest.Reader{})
	if login, needed := kinds.LoginOf(resource); needed {
		sources = append(sources, login)
	}
	return slices.ContainsFunc(changes, func(change dryrun.Applied) bool {
		versions := []*unstructured.Unstructured{change.After}
		if change.Before != nil {
			versions = append(versions, change.Before)
		}
		return slices.ContainsFunc(sources, func(source kinds.Source) bool { return len(source.Among(versions)) > 0 })
	})
}
