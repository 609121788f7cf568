package local

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
)

func (r *Runner) keepObjects(s *state, objects []apply.Standing) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s.objects = objects
}

// Unvisited returns the wanted resources that were stored before this agent started, and that it has not reported on yet. Until
// it has, it does not know their objects and pods.
func (r *Runner) Unvisited(ctx context.Context, wanted func(v1alpha1.ResourceID) bool) (unvisited []v1alpha1.ResourceID, _ error) {
	var stored v1alpha1.AssignmentList
	if err := r.cluster.Client.List(ctx, &stored, client.InNamespace(names.SystemNamespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for i := range stored.Items {
		if share := &stored.Items[i]; wanted(share.Spec.Resource) && share.CreationTimestamp.Time.Before(r.started) && r.Report(share.Name).Phase == "" {
			unvisited = append(unvisited, share.Spec.Resource)
		}
	}
	return unvisited, nil
}

// Objects returns the objects of the wanted resources, as the latest pass over each has judged them. They must not be changed.
func (r *Runner) Objects(wanted func(v1alpha1.ResourceID) bool) map[v1alpha1.ResourceID][]apply.Standing {
	r.mu.Lock()
	defer r.mu.Unlock()
	found := map[v1alpha1.ResourceID][]apply.Standing{}
	for _, s := range r.states {
		if wanted(s.owner) {
			found[s.owner] = s.objects
		}
	}
	return found
}

// Judge returns the health of an object that no resource declares.
func (r *Runner) Judge(ctx context.Context, object *unstructured.Unstructured) health.Verdict {
	return r.cluster.Health.Check(ctx, object, nil)
}
