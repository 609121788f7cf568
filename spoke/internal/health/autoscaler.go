package health

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"nave.dev/nave/pkg/healthrule"
)

// ReasonNoScaleTarget is the reason of an autoscaler that cannot find its target. It is Kubernetes' own word for that.
const ReasonNoScaleTarget = "FailedGetScale"

const (
	// conditionsOfV1 is the annotation in which autoscaling/v1 keeps an autoscaler's conditions.
	conditionsOfV1 = "autoscaling.alpha.kubernetes.io/conditions"
	// targetInterval is how often to look for a missing target, which no watch covers if nave does not manage it.
	targetInterval = 5 * time.Second
)

// presence is what nave has found out of an autoscaler's target.
type presence int

const (
	targetUnknown presence = iota
	targetFound
	targetMissing
)

func scaleTarget(autoscaler *unstructured.Unstructured, field string) string {
	value, _, _ := unstructured.NestedString(autoscaler.Object, "spec", "scaleTargetRef", field)
	return value
}

// findTarget looks for an autoscaler's target, as the autoscaler's controller does. The controller looks only every 15 s, and its
// conditions name no generation. Judged by them alone, a broken autoscaler would pass a rollout, and a fixed one might fail it.
func (c Checker) findTarget(ctx context.Context, autoscaler *unstructured.Unstructured) presence {
	version, err := schema.ParseGroupVersion(scaleTarget(autoscaler, "apiVersion"))
	if err != nil {
		return targetMissing
	}
	mapping, err := c.Mapper.RESTMapping(schema.GroupKind{Group: version.Group, Kind: scaleTarget(autoscaler, "kind")})
	if err == nil {
		namespace, name := autoscaler.GetNamespace(), scaleTarget(autoscaler, "name")
		scalable := slices.Contains([]string{"deployments.apps", "statefulsets.apps"}, mapping.Resource.GroupResource().String())
		if scalable && c.Live.Peek(mapping.Resource, namespace, name) != nil {
			return targetFound
		}
		_, err = c.Agent.Resource(mapping.Resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{}, "scale")
	}
	switch {
	case err == nil:
		return targetFound
	case meta.IsNoMatchError(err), apierrors.IsNotFound(err):
		return targetMissing
	}
	return targetUnknown
}

// judgeAutoscaler quotes only the reasons of conditions. Their messages name pods and hold figures that change at each of the
// controller's passes, and each change would be a write on the hub.
func judgeAutoscaler(autoscaler *unstructured.Unstructured, target presence) Verdict {
	unable, inactive := denial(autoscaler, autoscalingv2.AbleToScale), denial(autoscaler, autoscalingv2.ScalingActive)
	subject := scaleTarget(autoscaler, "kind") + " " + scaleTarget(autoscaler, "name")
	fault := func(reason, format string) Verdict {
		verdict := Degraded(reason, format, subject)
		verdict.Aside = true
		return verdict
	}
	switch {
	case target == targetMissing, target == targetUnknown && unable == ReasonNoScaleTarget:
		verdict := fault(ReasonNoScaleTarget, "its target %s does not exist or cannot be scaled; check spec.scaleTargetRef")
		verdict.RecheckIn = targetInterval
		return verdict
	case unable == ReasonNoScaleTarget:
		// ScalingActive is as outdated as this condition.
		return Noted("has not found its target %s yet, although that exists (%s)", subject, unable)
	case inactive == "InvalidSelector":
		return fault(inactive, "its target %s has no valid selector of its pods")
	case inactive == "AmbiguousSelector":
		return fault(inactive, "another autoscaler also controls the pods of its target %s")
	case unable != "":
		// This is mostly a conflict with another write, which the next attempt overcomes.
		return Noted("could not scale %s (%s)", subject, unable)
	case inactive == "ScalingDisabled":
		return Noted("is idle while %s has no replicas (%s)", subject, inactive)
	case strings.HasSuffix(inactive, "Metric"):
		return Noted("lacks the metrics to scale by (%s)", inactive)
	case inactive != "":
		return Noted("is not scaling (%s)", inactive)
	}
	return Healthy()
}

// denial returns the reason of an autoscaler's condition if that is False.
func denial(autoscaler *unstructured.Unstructured, conditionType autoscalingv2.HorizontalPodAutoscalerConditionType) string {
	conditions := healthrule.Conditions(autoscaler)
	if annotation := autoscaler.GetAnnotations()[conditionsOfV1]; len(conditions) == 0 && json.Unmarshal([]byte(annotation), &conditions) != nil {
		return ""
	}
	for _, condition := range conditions {
		if condition.Type == string(conditionType) && condition.Status == string(corev1.ConditionFalse) && !condition.Outdated(autoscaler.GetGeneration()) {
			return condition.Reason
		}
	}
	return ""
}
