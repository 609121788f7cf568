package resource

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
)

// Scale sets the replicas of an App's component or a bundle's workload in the spec. If there is only one, it needs no name.
func (h Handle) Scale(ctx context.Context, component string, replicas int32) (outcome Outcome, err error) {
	var stalled *metav1.Condition
	err = kube.RetryOnConflict(busyBackoff, func() error {
		r, err := h.get(ctx)
		if err != nil {
			return err
		}
		stalled = meta.FindStatusCondition(r.Status().Conditions, v1alpha1.ConditionStalled)
		if kinds.BundleSpec(r) != nil {
			outcome, err = h.scaleWorkload(ctx, r, component, replicas)
			return err
		}
		app, isApp := r.Object().(*v1alpha1.App)
		if !isApp {
			return fmt.Errorf("cannot scale %s: only an App or a bundle has replicas to set; change its spec with `kubectl edit %s`", h, h.Arguments())
		}
		i, err := scalableComponent(app, component)
		if err != nil {
			return fmt.Errorf("cannot scale %s: %w", h, err)
		}
		// A merge patch would rewrite the whole list. The resourceVersion makes sure that the index still means this component.
		patch := kube.JSONPatch(kube.Set("/metadata/resourceVersion", app.ResourceVersion), kube.Set(fmt.Sprintf("/spec/components/%d/replicas", i), replicas))
		if err := h.Hub.Patch(ctx, hubclient.Empty(h.ID), patch); err != nil {
			return fmt.Errorf("scale %s: %w", h, err)
		}
		chosen, where := app.Spec.Components[i], "across its clusters"
		if chosen.PerCluster || !app.Spec.Placement.ReplicaMode.Divides() {
			where = "on each cluster"
		}
		outcome.Lines = []string{fmt.Sprintf("%s of %s is scaled to %d %s.", chosen.Name, h, replicas, where)}
		return nil
	})
	// Scaling down is what ends a wait for a quota.
	if err == nil && stalled != nil && stalled.Status == metav1.ConditionTrue && stalled.Reason != string(v1alpha1.HoldQuotaExceeded) {
		outcome.Notes = append(outcome.Notes, fmt.Sprintf("note: %s is Stalled, which may keep this from taking effect: %s", h, stalled.Message))
	}
	return outcome, err
}

func scalableComponent(app *v1alpha1.App, name string) (int, error) {
	if name == "" && len(app.Spec.Components) == 1 {
		name = app.Spec.Components[0].Name
	}
	i, err := componentIndex(app, name)
	switch {
	case err != nil:
		return 0, err
	case app.Spec.Components[i].Type == v1alpha1.ComponentJob:
		return 0, fmt.Errorf("%s is a Job, which has no replicas", name)
	case app.Spec.Components[i].Autoscaling != nil:
		return 0, fmt.Errorf("%s has an autoscaler; change its autoscaling.minReplicas and maxReplicas with `kubectl edit app/%s -n %s`", name, app.Name, app.Namespace)
	}
	return i, nil
}

func componentIndex(app *v1alpha1.App, name string) (int, error) {
	var known []string
	for _, component := range app.Spec.Components {
		known = append(known, component.Name)
	}
	i := slices.Index(known, name)
	switch {
	case len(known) == 0:
		return 0, fmt.Errorf("its components cannot be read; `nave status app/%s -n %s` says why", app.Name, app.Namespace)
	case name == "":
		return 0, fmt.Errorf("pass --component with one of %s", strings.Join(known, ", "))
	case i < 0:
		return 0, fmt.Errorf("it has no component %q; choose from %s", name, strings.Join(known, ", "))
	}
	return i, nil
}
