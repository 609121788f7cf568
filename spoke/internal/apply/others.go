package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/names"
	"nave.dev/nave/internal/wire"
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

// leaveToOthers drops the placeholders that manifests have for values which a controller fills in. Applying them would
// wipe those values again and again.
func leaveToOthers(manifest *unstructured.Unstructured) {
	injected := false
	for key := range manifest.GetAnnotations() {
		injected = injected || strings.Contains(key, "/inject-ca") || strings.Contains(key, "/inject-apiserver-ca")
	}
	// "Cg==" is a line break, which older charts use since the field had to be set.
	caBundle := func(path ...string) {
		dropWhere(manifest.Object, path, func(value any) bool { return injected || value == "" || value == "Cg==" })
	}
	switch manifest.GroupVersionKind().GroupKind().String() {
	case "ValidatingWebhookConfiguration.admissionregistration.k8s.io", "MutatingWebhookConfiguration.admissionregistration.k8s.io":
		caBundle("webhooks", "clientConfig", "caBundle")
	case "CustomResourceDefinition.apiextensions.k8s.io":
		caBundle("spec", "conversion", "webhook", "clientConfig", "caBundle")
	case "APIService.apiregistration.k8s.io":
		caBundle("spec", "caBundle")
	case "Service":
		dropWhere(manifest.Object, []string{"spec", "clusterIP"}, func(value any) bool { return value == "" })
		dropWhere(manifest.Object, []string{"spec", "ports", "nodePort"}, func(value any) bool { return value == int64(0) })
	case "ClusterRole.rbac.authorization.k8s.io":
		if manifest.Object["aggregationRule"] != nil {
			delete(manifest.Object, "rules")
		}
	}
}

// dropWhere deletes the field at a path, in every item of the lists on the way, where its value passes a test.
func dropWhere(node any, path []string, drop func(value any) bool) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			dropWhere(item, path, drop)
		}
	case map[string]any:
		if value, present := node[path[0]]; len(path) > 1 {
			dropWhere(value, path[1:], drop)
		} else if present && drop(value) {
			delete(node, path[0])
		}
	}
}

func replicasOf(object *unstructured.Unstructured) (int64, bool) {
	replicas, found, _ := unstructured.NestedInt64(object.Object, "spec", "replicas")
	return replicas, found
}

// leaveReplicas keeps an apply from undoing an autoscaler's work. An autoscaler neither scales to zero nor from it, so
// those two steps stay nave's.
func (s *Session) leaveReplicas(ctx context.Context, object *Object, current *live.Object, desired *unstructured.Unstructured) {
	running, _ := replicasOf(current.Unstructured)
	wanted, stated := replicasOf(desired)
	if running == 0 || (stated && wanted == 0) || !s.autoscaled(ctx, object) {
		return
	}
	if !current.OwnsReplicas {
		unstructured.RemoveNestedField(desired.Object, "spec", "replicas")
		return
	}
	// Dropping a field that only nave owns would reset it to 1.
	_ = unstructured.SetNestedField(desired.Object, running, "spec", "replicas")
	desired.SetResourceVersion(current.GetResourceVersion())
}

func (s *Session) autoscaled(ctx context.Context, object *Object) bool {
	if object.Autoscaled {
		return true
	}
	var autoscalers autoscalingv2.HorizontalPodAutoscalerList
	err := s.Client.List(ctx, &autoscalers, client.InNamespace(object.Ref.Namespace),
		client.MatchingFields{ByScaleTarget: object.Ref.Kind + "/" + object.Ref.Name})
	// One that this resource made and no longer declares is about to be pruned.
	return err == nil && slices.ContainsFunc(autoscalers.Items, func(autoscaler autoscalingv2.HorizontalPodAutoscaler) bool {
		ref := wire.Ref{Group: autoscalingv2.GroupName, Kind: "HorizontalPodAutoscaler", Namespace: autoscaler.Namespace, Name: autoscaler.Name}
		return s.declared[ref] || autoscaler.Labels[v1alpha1.LabelOwner] != names.OwnerID(s.Owner)
	})
}

// Scale gives a workload whose new content is held back the replicas of that content, since shares change at once.
func (s *Session) Scale(ctx context.Context, object *Object) {
	if object.obstacle != nil {
		return
	}
	current, err := s.lookUp(ctx, object.Ref, object.resource, false)
	if current != nil && s.owns(current) {
		wanted, stated := replicasOf(s.desired(ctx, object, current))
		if running, _ := replicasOf(current.Unstructured); stated && wanted != running {
			_, err = s.merge(ctx, object, current, fmt.Sprintf(`"spec":{"replicas":%d}`, wanted))
		}
	}
	if err != nil {
		s.verdictOn(object, err)
	}
}

// strategyField names where a workload says how its pods are replaced.
func strategyField(object *Object) string {
	switch object.GroupVersionKind().GroupKind().String() {
	case "Deployment.apps":
		return "strategy"
	case "StatefulSet.apps":
		return "updateStrategy"
	}
	return ""
}

// changesStrategy reports whether an update leaves rolling updates. An apply cannot do that: the API server has filled
// in rollingUpdate, which is not nave's to drop, and refuses it beside any other type.
func changesStrategy(object *Object, current *live.Object) bool {
	field := strategyField(object)
	wanted, _, _ := unstructured.NestedString(object.Object, "spec", field, "type")
	_, rolling, _ := unstructured.NestedFieldNoCopy(current.Object, "spec", field, "rollingUpdate")
	return field != "" && rolling && (wanted == "Recreate" || wanted == "OnDelete")
}

func (s *Session) clearStrategy(ctx context.Context, object *Object, current *live.Object) (*live.Object, error) {
	if !changesStrategy(object, current) {
		return current, nil
	}
	field := strategyField(object)
	wanted, _, _ := unstructured.NestedString(object.Object, "spec", field, "type")
	return s.merge(ctx, object, current, fmt.Sprintf(`"spec":{%q:{"type":%q,"rollingUpdate":null}}`, field, wanted))
}

// merge patches the given fields of this very object.
func (s *Session) merge(ctx context.Context, object *Object, current *live.Object, fields string) (*live.Object, error) {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},%s}`, current.GetUID(), fields)
	patched, err := s.Writer.Resource(object.resource).Namespace(object.Ref.Namespace).
		Patch(ctx, object.Ref.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: names.FieldManager})
	if err != nil {
		s.sighting(object.Ref).doubtful = true
		return nil, err
	}
	s.sighting(object.Ref).ResourceVersion = patched.GetResourceVersion()
	return live.Wrap(patched), nil
}
