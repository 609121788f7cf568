package health

import (
	"cmp"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
)

// byConditions is kstatus, which takes for healthy whatever it cannot read, made honest.
func byConditions(object *unstructured.Unstructured, thirdParty bool) Verdict {
	unchecked := Verdict{Health: v1alpha1.HealthUnchecked, Message: "applied; its status says nothing that nave can read"}
	result, err := status.Compute(object)
	if err != nil {
		return unchecked
	}
	if result.Status == status.FailedStatus {
		return Failed("Stalled", "%s", result.Message)
	}
	readable := !thirdParty
	for _, condition := range conditionsOf(object) {
		positive := condition.kind == v1alpha1.ConditionReady || condition.kind == v1alpha1.ConditionAvailable
		readable = readable || positive || condition.kind == v1alpha1.ConditionReconciling || condition.kind == v1alpha1.ConditionStalled
		switch {
		case !positive:
		case condition.generation != 0 && condition.generation < object.GetGeneration():
			return Progressing("its controller has not seen the change yet")
		case condition.status == string(corev1.ConditionFalse):
			return Degraded("Not"+condition.kind, "%s", cmp.Or(condition.message, condition.reason, condition.kind+" is False"))
		case condition.status != string(corev1.ConditionTrue):
			return Progressing("%s", cmp.Or(condition.message, condition.kind+" is Unknown"))
		}
	}
	switch {
	case result.Status != status.CurrentStatus:
		return Progressing("%s", result.Message)
	case !readable:
		return unchecked
	}
	return Healthy()
}

type condition struct {
	kind, status, reason, message string
	generation                    int64
}

func conditionsOf(object *unstructured.Unstructured) []condition {
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
	items, _ := field.([]any)
	conditions := make([]condition, len(items))
	for i, item := range items {
		fields, _ := item.(map[string]any)
		conditions[i].kind, _ = fields["type"].(string)
		conditions[i].status, _ = fields["status"].(string)
		conditions[i].reason, _ = fields["reason"].(string)
		conditions[i].message, _ = fields["message"].(string)
		conditions[i].generation, _ = fields["observedGeneration"].(int64)
	}
	return conditions
}

// conditionOf returns the zero condition if the object has none of that kind.
func conditionOf(object *unstructured.Unstructured, kind string) condition {
	for _, condition := range conditionsOf(object) {
		if condition.kind == kind {
			return condition
		}
	}
	return condition{}
}
