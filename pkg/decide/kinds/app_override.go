package kinds

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/manifest"
)

// overridden decodes an App's content with the given overrides applied, and checks it after each of them.
func overridden(reader *manifest.Reader, content Content, overrides []int) (*v1alpha1.AppContent, error) {
	if err := reader.Hold(manifest.SizeOf(content.Spec)); err != nil {
		return nil, err
	}
	current := &v1alpha1.AppContent{}
	if err := decodeStrictly(content.Spec, current); err != nil {
		return nil, problemf(ReasonInvalidSpec, "the revision cannot be read: %v", err)
	}
	if err := validateApp(current); err != nil {
		return nil, problemf(ReasonInvalidSpec, "%v", err)
	}
	document := []byte(content.Spec)
	for _, index := range overrides {
		var err error
		if document, current, err = overrideApp(reader, document, current, content.Overrides[index].Override); err != nil {
			return nil, overrideProblem(index, err)
		}
	}
	return current, nil
}

func overrideApp(reader *manifest.Reader, document []byte, before *v1alpha1.AppContent, override v1alpha1.Override) ([]byte, *v1alpha1.AppContent, error) {
	schema, err := strategicpatch.NewPatchMetaFromStruct(v1alpha1.AppContent{})
	if err != nil {
		return nil, nil, err
	}
	if document, err = patch(reader, document, override, schema); err != nil {
		return nil, nil, err
	}
	after := &v1alpha1.AppContent{}
	if err := decodeStrictly(document, after); err != nil {
		return nil, nil, err
	}
	if err := sameShape(before, after); err != nil {
		return nil, nil, err
	}
	return document, after, validateApp(after)
}

// sameShape refuses a change to what placement has been told about the App.
func sameShape(before, after *v1alpha1.AppContent) error {
	for i := range after.Components {
		changed := &after.Components[i]
		original := componentNamed(before, changed.Name)
		switch {
		case original == nil:
			return fmt.Errorf("there is no component %q", changed.Name)
		case changed.Type != original.Type || changed.PerCluster || runsOnce(changed) != runsOnce(original) ||
			!slices.Equal(changed.DependsOn, original.DependsOn) || (changed.Autoscaling == nil) != (original.Autoscaling == nil):
			return fmt.Errorf("component %s: type, perCluster, dependsOn, job.scope and whether it has autoscaling are the same on every cluster", changed.Name)
		case changed.Replicas != nil && original.Replicas == nil && (changed.Autoscaling != nil || changed.Type == v1alpha1.ComponentJob):
			return fmt.Errorf("component %s takes no replicas", changed.Name)
		}
		if replicas, maxReplicas := pinnedReplicas(changed); ptr.Deref(replicas, 0) < 0 || ptr.Deref(maxReplicas, 1) < 1 {
			return fmt.Errorf("component %s: too few replicas", changed.Name)
		}
	}
	for _, original := range before.Components {
		if componentNamed(after, original.Name) == nil {
			return fmt.Errorf("component %s cannot be removed: set its replicas to 0", original.Name)
		}
	}
	if len(after.Components) != len(before.Components) {
		return errors.New("a component is listed twice")
	}
	return nil
}
