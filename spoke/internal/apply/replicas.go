package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/live"
)

// ByScaleTarget indexes HorizontalPodAutoscalers by ScaleTargetKeys.
const ByScaleTarget = "scaleTarget"

// ScaleTargetKeys returns what an autoscaler scales, as Kind/name.
func ScaleTargetKeys(object client.Object) []string {
	autoscaler, ok := object.(*autoscalingv2.HorizontalPodAutoscaler)
	if !ok {
		return nil
	}
	return []string{autoscaler.Spec.ScaleTargetRef.Kind + "/" + autoscaler.Spec.ScaleTargetRef.Name}
}

func replicasOf(object *unstructured.Unstructured) (int64, bool) {
	replicas, found, _ := unstructured.NestedInt64(object.Object, "spec", "replicas")
	return replicas, found
}

var replicasPath = assignment.Path{"spec", "replicas"}

// leavesReplicas reports whether a workload's replicas are left to an autoscaler. A HorizontalPodAutoscaler scales neither to zero
// nor from zero, so nave does that when the manifest asks for it. Other scalers, such as KEDA, do it themselves, but they never
// scale an App's own autoscaler.
func (s *Syncer) leavesReplicas(ctx context.Context, object *Object, current *live.Object) bool {
	running, scalable := replicasOf(current.Unstructured)
	switch {
	case !scalable || !s.autoscaled(ctx, object):
		return false
	case running == 0:
		wakes := s.Memory.entries[object.Ref].ZeroReplicas && !statesZero(object)
		return !object.Autoscaled && !wakes && !snapshotOf(current).Manages(replicasPath)
	case statesZero(object):
		return !s.Generated && (!s.revised(object, current) || s.Memory.entries[object.Ref].ZeroReplicas)
	}
	return true
}

func statesZero(object *Object) bool {
	wanted, stated := replicasOf(object.Unstructured)
	return stated && wanted == 0
}

// noteScaler remembers the target of a declared autoscaler, since the target may be applied before the autoscaler exists.
func (s *Syncer) noteScaler(object *Object) {
	if scaler := object.GroupVersionKind().GroupKind().String(); scaler == "HorizontalPodAutoscaler.autoscaling" || scaler == "ScaledObject.keda.sh" {
		kind, _, _ := unstructured.NestedString(object.Object, "spec", "scaleTargetRef", "kind")
		name, _, _ := unstructured.NestedString(object.Object, "spec", "scaleTargetRef", "name")
		s.scaled[assignment.Ref{Kind: cmp.Or(kind, "Deployment"), Namespace: object.Ref.Namespace, Name: name}] = true
	}
}

func (s *Syncer) autoscaled(ctx context.Context, object *Object) bool {
	if object.Autoscaled || s.scaled[assignment.Ref{Kind: object.Ref.Kind, Namespace: object.Ref.Namespace, Name: object.Ref.Name}] {
		return true
	}
	var autoscalers autoscalingv2.HorizontalPodAutoscalerList
	err := s.Client.List(ctx, &autoscalers, client.InNamespace(object.Ref.Namespace),
		client.MatchingFields{ByScaleTarget: object.Ref.Kind + "/" + object.Ref.Name})
	// An autoscaler that this resource created and no longer declares is about to be pruned.
	return err == nil && slices.ContainsFunc(autoscalers.Items, func(autoscaler autoscalingv2.HorizontalPodAutoscaler) bool {
		ref := assignment.Ref{Group: autoscalingv2.GroupName, Kind: "HorizontalPodAutoscaler", Namespace: autoscaler.Namespace, Name: autoscaler.Name}
		return s.declared[ref] || autoscaler.Labels[v1alpha1.LabelOwner] != names.OwnerID(s.Owner)
	})
}

// Scale sets the replicas of a workload whose new content is not admitted yet, since a change of the share must not wait.
func (s *Syncer) Scale(ctx context.Context, object *Object) {
	if object.obstacle != nil {
		return
	}
	current, err := s.lookUp(ctx, object.Ref, object.resource, false)
	if current != nil && s.owns(current) && !s.leavesReplicas(ctx, object, current) {
		wanted, stated := replicasOf(object.Unstructured)
		if running, _ := replicasOf(current.Unstructured); stated && wanted != running {
			_, err = s.patch(ctx, object, fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"replicas":%d}}`, current.GetUID(), wanted))
		}
	}
	if err != nil {
		s.verdictOn(object, err)
	}
}
