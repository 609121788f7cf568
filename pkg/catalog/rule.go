package catalog

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/healthrule"
)

// rule is one step of reading a kind's health. It has Conditions, or else When and Is.
type rule struct {
	// Conditions gives Degraded if one of these is False, and Healthy if all are True. Otherwise the rule does not apply.
	Conditions []string `json:"conditions"`

	// When is a CEL test. It does not hold for an object that lacks a field which it reads.
	When string          `json:"when"`
	Is   v1alpha1.Health `json:"is"`
	// Says is the message, and Detail a CEL expression for the operator's own words, which follow it if there are any.
	Says   string `json:"says"`
	Detail string `json:"detail"`
}

// firstVerdict returns the verdict of the first rule that applies, and that rule's index, or -1.
func firstVerdict(rules []rule, object *unstructured.Unstructured) (Verdict, int) {
	for i, r := range rules {
		if verdict, applies := r.judge(object); applies {
			return verdict, i
		}
	}
	return Verdict{}, -1
}

func (r rule) judge(object *unstructured.Unstructured) (verdict Verdict, applies bool) {
	if len(r.Conditions) > 0 {
		return judgeConditions(r.Conditions, object)
	}
	// The package's tests compile every expression.
	when, _ := healthrule.Compile(r.When)
	if holds, _ := when.Holds(object); !holds {
		return Verdict{}, false
	}
	verdict = Verdict{Health: r.Is, Message: r.Says}
	if r.Detail != "" {
		detail, _ := healthrule.CompileText(r.Detail)
		if words, _ := detail.Text(object); words != "" {
			verdict.Message += ": " + words
		}
	}
	return verdict, true
}

func judgeConditions(types []string, object *unstructured.Unstructured) (verdict Verdict, applies bool) {
	allTrue := true
	for _, conditionType := range types {
		condition := healthrule.ConditionOf(object, conditionType)
		current := !condition.Outdated(object.GetGeneration())
		if current && condition.Status == string(metav1.ConditionFalse) {
			return notMet(condition), true
		}
		allTrue = allTrue && current && condition.Status == string(metav1.ConditionTrue)
	}
	return Verdict{Health: v1alpha1.HealthHealthy}, allTrue
}

// notMet is the verdict on a condition that should be True and is False. That is no fault if its reason is a pause.
func notMet(condition healthrule.Condition) Verdict {
	if pauseWord.MatchString(condition.Reason) {
		return Verdict{Health: v1alpha1.HealthPaused, Message: "is paused: " + condition.Why()}
	}
	return Verdict{Health: v1alpha1.HealthDegraded, Reason: "Not" + condition.Type, Message: cmp.Or(condition.Why(), condition.Type+" is False")}
}

// awaited says what an object is waiting for when none of its kind's rules applies.
func awaited(rules []rule, object *unstructured.Unstructured) string {
	for _, r := range slices.Backward(rules) {
		for _, conditionType := range r.Conditions {
			switch condition := healthrule.ConditionOf(object, conditionType); {
			case condition.Outdated(object.GetGeneration()):
				return NotSeen
			case condition.Status != string(metav1.ConditionTrue):
				return cmp.Or(condition.Why(), "waiting for the condition "+conditionType)
			}
		}
	}
	return "its status does not say that it is ready"
}
