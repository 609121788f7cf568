package resource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/workloadname"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/history"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/podspec"
)

// workloadRestartKey is restartKey for a bundle.
func (h Handle) workloadRestartKey(ctx context.Context, r kinds.Resource, name string) (string, error) {
	objects, err := (&gather.Loader{Hub: h.Hub}).Objects(ctx, r)
	if err != nil {
		return "", err
	}
	workloads := slices.DeleteFunc(objects, func(object manifest.Object) bool {
		return podspec.TemplateAt(object.Unstructured, catalog.RollingTemplate(object.Unstructured)) == nil
	})
	switch {
	case len(workloads) == 0:
		return "", errors.New("it has no Deployment, StatefulSet, DaemonSet or other workload that nave knows how to roll")
	case name == "":
		return v1alpha1.AnnotationRestart, nil
	}
	workload, err := workloadname.Pick(workloads, name)
	if err != nil {
		return "", err
	}
	return kinds.RestartKey(assignment.RefOf(workload.Unstructured)), nil
}

// scaleWorkload is Scale for a bundle. It edits only a manifest that is inline.
func (h Handle) scaleWorkload(ctx context.Context, r kinds.Resource, name string, replicas int32) (Outcome, error) {
	workload, path, divided, err := h.scalableWorkload(ctx, r, name)
	if err == nil && divided && replicas > assignment.MaxCount {
		err = fmt.Errorf("nave divides at most %d replicas", assignment.MaxCount)
	}
	if err != nil {
		return Outcome{}, fmt.Errorf("cannot scale %s: %w", h, err)
	}
	ref := assignment.RefOf(workload.Unstructured)
	for i, inline := range kinds.BundleSpec(r).Manifests {
		object := &unstructured.Unstructured{}
		if !strings.HasPrefix(workload.Origin, fmt.Sprintf("manifests[%d],", i)) || object.UnmarshalJSON(inline.Raw) != nil || object.GetKind() != ref.Kind {
			continue
		}
		steps := assignment.PathOf(path)
		steps.Set(object, int64(replicas))
		patch := kube.JSONPatch(kube.Set("/metadata/resourceVersion", r.Object().GetResourceVersion()),
			kube.Set(fmt.Sprintf("/spec/manifests/%d/%s", i, steps[0]), object.Object[steps[0]]))
		if err := h.Hub.Patch(ctx, hubclient.Empty(h.ID), patch); err != nil {
			return Outcome{}, fmt.Errorf("scale %s: %w", h, err)
		}
		where := "on each cluster, as a new revision"
		if divided {
			where = "across its clusters"
		}
		outcome := Outcome{Lines: []string{fmt.Sprintf("%s of %s is scaled to %d %s.", ref.UnitName(), h, replicas, where)}}
		if clusters := r.Status().Summary.Clusters; divided && replicas > 0 && replicas < clusters {
			outcome.Notes = []string{fmt.Sprintf("note: each divided workload needs a replica on each cluster, so the whole bundle will use only %d of its %d clusters", replicas, clusters)}
		}
		return outcome, nil
	}
	return Outcome{}, fmt.Errorf("cannot scale %s here: set %s of %s %s", h, path, ref.UnitName(), h.whereToEdit(r, workload))
}

// scalableWorkload also returns where the workload has its replicas, and whether they are divided.
func (h Handle) scalableWorkload(ctx context.Context, r kinds.Resource, name string) (_ manifest.Object, path string, divided bool, _ error) {
	objects, err := (&gather.Loader{Hub: h.Hub}).Objects(ctx, r)
	if err != nil {
		return manifest.Object{}, "", false, err
	}
	revisions, err := history.List(ctx, h.Hub, h.ID)
	if err != nil {
		return manifest.Object{}, "", false, err
	}
	var demand assignment.Demand
	if latest := revisions.Latest(); latest != nil {
		demand = latest.Demand
	}
	pathOf := func(object manifest.Object) (path string, divided bool) {
		if workload := demand.DividedAs(assignment.RefOf(object.Unstructured)); workload != nil {
			return workload.ReplicasPath, true
		}
		return catalog.WorkloadOf(object.Unstructured).Replicas, false
	}
	workloads := slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool {
		path, _ := pathOf(object)
		return path == ""
	})
	if len(workloads) == 0 {
		return manifest.Object{}, "", false, errors.New("it has no workload with replicas")
	}
	workload, err := workloadname.Pick(workloads, name)
	if err != nil {
		return workload, "", false, err
	}
	for _, object := range objects {
		if scaler, isScaler := catalog.AutoscalerOf(object.Unstructured); isScaler && scaler.Scales(workload.Unstructured) {
			return workload, "", false, fmt.Errorf("%s has an autoscaler; set %s and %s of %s %s", assignment.RefOf(workload.Unstructured).UnitName(),
				scaler.MinPath, scaler.MaxPath, assignment.RefOf(object.Unstructured).UnitName(), h.whereToEdit(r, object))
		}
	}
	path, divided = pathOf(workload)
	return workload, path, divided, nil
}

// whereToEdit ends a sentence that tells the user to change one of a bundle's objects.
func (h Handle) whereToEdit(r kinds.Resource, object manifest.Object) string {
	switch {
	case strings.HasPrefix(object.Origin, "manifests["):
		return fmt.Sprintf("in spec.%s, with `kubectl edit %s`", strings.Replace(object.Origin, ", document 1", "", 1), h.Arguments())
	case strings.HasPrefix(object.Origin, "select["):
		return "on the hub, from where " + object.Origin + " copies it"
	case object.Origin == kinds.OriginChart:
		return fmt.Sprintf("through the chart's values, with `kubectl edit %s`", h.Arguments())
	case kinds.BundleSpec(r).Source != nil:
		return "in the folder that spec.source names"
	}
	return "in " + object.Origin + " on the hub; if `nave bundle` made that, change your manifest and run it again"
}
