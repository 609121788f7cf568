package app

import (
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/podspec"
	"nave.dev/nave/spoke/internal/local"
)

// maxHeldSecrets is the schema's bound.
const maxHeldSecrets = 256

// describe names the App's Secrets, and its Jobs that run once in the fleet and have started here or completed.
func describe(payload assignment.Content, order v1alpha1.Order, report v1alpha1.AssignmentStatus) (held v1alpha1.HeldOrder) {
	for _, object := range payload.Objects {
		if ref := assignment.RefOf(object); ref.Group == "" && ref.Kind == podspec.Secret && len(held.Secrets) < maxHeldSecrets {
			held.Secrets = append(held.Secrets, ref.Name)
		}
	}
	var spec assignment.App
	if assignment.Decode(payload.Spec, &spec) != nil {
		return held
	}
	held.Described = true
	for _, component := range spec.Components {
		share := local.ShareOf(order, component.Name)
		ready := slices.ContainsFunc(report.Units, func(unit v1alpha1.UnitStatus) bool {
			return unit.Name == component.Name && unit.Phase == v1alpha1.PhaseReady
		})
		if here := share.Replicas > 0; component.Once && (here || share.Done) {
			held.OnceJobs = append(held.OnceJobs, v1alpha1.HeldJob{Name: component.Name, Content: component.Content, Here: here, Complete: share.Done || ready})
		}
	}
	return held
}
