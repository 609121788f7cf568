package health

import (
	"cmp"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/healthrule"
)

// byConditions judges one of Kubernetes' own kinds by kstatus, which overlooks the condition Available of an APIService.
func byConditions(object *unstructured.Unstructured) Verdict {
	result, err := status.Compute(object)
	if err != nil {
		return Verdict{Health: v1alpha1.HealthUnchecked, Message: "applied; its status says nothing that nave can read"}
	}
	if result.Status == status.FailedStatus {
		return Failed("Stalled", "%s", result.Message)
	}
	for _, condition := range healthrule.Conditions(object) {
		switch {
		case condition.Type != v1alpha1.ConditionReady && condition.Type != v1alpha1.ConditionAvailable:
		case condition.Outdated(object.GetGeneration()):
			return Progressing(catalog.NotSeen)
		case condition.Status == string(corev1.ConditionFalse):
			return Degraded("Not"+condition.Type, "%s", cmp.Or(condition.Why(), condition.Type+" is False"))
		case condition.Status != isTrue:
			return Progressing("%s", cmp.Or(condition.Message, condition.Type+" is Unknown"))
		}
	}
	if result.Status != status.CurrentStatus {
		return Progressing("%s", result.Message)
	}
	return Healthy()
}
