package local

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/podspec"
)

// maxHeldSecrets is the schema's bound.
const maxHeldSecrets = 256

// Describe tells a hub that does not know a stored order what that is, and what would be lost or repeated without it.
func (r *Runner) Describe(ctx context.Context, held *v1alpha1.Assignment) (v1alpha1.HeldOrder, error) {
	described := v1alpha1.HeldOrder{Sequence: held.Spec.Sequence, Digest: assignment.Digest(held.Spec.Order), Revision: held.Spec.Revision}
	if held.Spec.State != v1alpha1.StateRun || held.Spec.Resource.Kind != assignment.KindApp {
		described.Described = true
		return described, nil
	}
	var app assignment.App
	opened, err := r.open(ctx, held)
	if err == nil {
		err = assignment.Decode(opened.Spec, &app)
	}
	if _, unreadable := Unreadable(err); err != nil && !unreadable {
		return described, err
	}
	described.Described = err == nil
	for _, object := range opened.Objects {
		if ref := assignment.RefOf(object); ref.Group == "" && ref.Kind == podspec.Secret && len(described.Secrets) < maxHeldSecrets {
			described.Secrets = append(described.Secrets, ref.Name)
		}
	}
	report := r.Report(held.Name)
	for _, component := range app.Components {
		share := shareOf(held.Spec.Order, component.Name)
		job := v1alpha1.HeldJob{Name: component.Name, Content: component.Content, Here: share.Replicas > 0, Complete: share.Done}
		if job.Here && report.Sequence == held.Spec.Sequence {
			job.Complete = job.Complete || slices.ContainsFunc(report.Units, func(unit v1alpha1.UnitStatus) bool {
				return unit.Name == job.Name && unit.Phase == v1alpha1.PhaseReady
			})
		}
		if component.Once && (job.Here || job.Complete) {
			described.OnceJobs = append(described.OnceJobs, job)
		}
	}
	return described, nil
}

// OrderedSecrets names the Secrets of an App's stored order, if there is one.
func (r *Runner) OrderedSecrets(ctx context.Context, id v1alpha1.ResourceID) ([]string, error) {
	held := &v1alpha1.Assignment{}
	if err := r.cluster.Client.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: names.Assignment(id)}, held); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	described, err := r.Describe(ctx, held)
	return described.Secrets, err
}
