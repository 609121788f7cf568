package kinds

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/variables"
)

func decodeApp(document []byte) (*v1alpha1.AppContent, error) {
	spec := &v1alpha1.AppContent{}
	if err := decodeStrictly(document, spec); err != nil {
		return nil, fmt.Errorf("the revision cannot be read: %w", err)
	}
	return spec, validateApp(spec)
}

func overrideApp(reader *manifest.Reader, expander variables.Expander, document []byte, before *v1alpha1.AppContent, override v1alpha1.Override) ([]byte, *v1alpha1.AppContent, error) {
	schema, err := strategicpatch.NewPatchMetaFromStruct(v1alpha1.AppContent{})
	if err != nil {
		return nil, nil, err
	}
	if document, err = patch(reader, document, override, schema); err != nil {
		return nil, nil, err
	}
	after := &v1alpha1.AppContent{}
	if err := decodeSample(expander, document, after); err != nil {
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
