package catalog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/healthrule"
)

// The types of condition that many operators share.
var (
	// readiness says, when True, that the whole object works.
	readiness = []string{"Ready", "Available", "Healthy", "Succeeded", "Programmed", "Established"}
	// prerequisites must be True too, and stand for readiness in a kind that has nothing better.
	prerequisites = []string{"Synced", "Accepted", "Admitted", "Reconciled", "ReconcileSuccess", "ResolvedRefs", "Installed", "Valid"}
	// faults must not be True.
	faults = []string{"Degraded", "Failed", "Failure", "Error", "Errored", "Invalid", "InvalidSpec", "NotReady", "Unhealthy", "ReconcileError"}
	// partialFault is the fault of one part, such as a backup. It counts unless the object also says that it works.
	partialFault = regexp.MustCompile(`(Degraded|Failed|Failure|Error)$`)
	// finished is the reason with which Progressing stays True after the work is done, as a Deployment's does.
	finished = regexp.MustCompile(`(?i)available|complete|succe|ready`)
	// unfinished is a reason that has one of those words, and means the opposite.
	unfinished = regexp.MustCompile(`(?i)not|wait|unavailable|incomplete|unsucce|unready`)
)

// summaryFields hold a word for the state of the whole object.
var summaryFields = []string{"phase", "state", "status", "health"}

// summaryWords says what such a word means, once it is in lower case and has only its letters.
var summaryWords = []struct {
	pattern *regexp.Regexp
	health  v1alpha1.Health
}{
	{regexp.MustCompile(`^(failed|failure)|(failed|failure)$`), v1alpha1.HealthFailed},
	{regexp.MustCompile(`^(error|invalid|degraded|unhealthy|unavailable|rejected|aborted|crashloop)|(error|degraded)$|^red$`), v1alpha1.HealthDegraded},
	{regexp.MustCompile(`^(pending|waiting|notready|progressing|inprogress|creating|provisioning|initiali[sz]ing|installing|deploying|starting|` +
		`restarting|updating|upgrading|scaling|reconciling|processing|deleting|terminating|unknown)|(pending|inprogress)$`), v1alpha1.HealthProgressing},
	{regexp.MustCompile(`^(ready|healthy|available|running|active|succeeded|successful|success|complete|completed|bound|deployed|green)$`), v1alpha1.HealthHealthy},
}

var notLetters = regexp.MustCompile(`[^a-z]`)

// byConvention reads the status of a kind that the catalog has no rules for. The worst sign in it counts.
func byConvention(object *unstructured.Unstructured) Verdict {
	signs := append(conditionSigns(object), summarySigns(object)...)
	for _, health := range []v1alpha1.Health{v1alpha1.HealthFailed, v1alpha1.HealthDegraded, v1alpha1.HealthProgressing, v1alpha1.HealthHealthy} {
		if i := slices.IndexFunc(signs, func(sign Verdict) bool { return sign.Health == health }); i >= 0 {
			return signs[i]
		}
	}
	return Verdict{Health: v1alpha1.HealthUnchecked, Message: "applied; its status says nothing that nave can read"}
}

func conditionSigns(object *unstructured.Unstructured) (signs []Verdict) {
	latest := map[string]healthrule.Condition{}
	conditions := healthrule.Conditions(object)
	for _, condition := range conditions {
		latest[condition.Type] = condition
	}
	works := slices.ContainsFunc(readiness, func(name string) bool { return latest[name].Status == string(metav1.ConditionTrue) })
	for _, condition := range conditions {
		if condition != latest[condition.Type] {
			continue
		}
		sign := signOf(condition, works)
		switch {
		case sign.Health == "":
		case condition.Outdated(object.GetGeneration()):
			signs = append(signs, Verdict{Health: v1alpha1.HealthProgressing, Message: NotSeen})
		case condition.Type == v1alpha1.ConditionStalled:
			signs = append(signs, sign)
		default:
			signs = append(signs, tempered(sign, object))
		}
	}
	return signs
}

// signOf returns the zero Verdict for a condition that says nothing about health.
func signOf(condition healthrule.Condition, works bool) Verdict {
	isTrue, message := condition.Status == string(metav1.ConditionTrue), cmp.Or(condition.Why(), condition.Type+" is "+condition.Status)
	wanted := slices.Contains(readiness, condition.Type) || slices.Contains(prerequisites, condition.Type)
	switch {
	case wanted && condition.Status == string(metav1.ConditionFalse):
		return notMet(condition)
	case wanted && !isTrue:
		return Verdict{Health: v1alpha1.HealthProgressing, Message: message}
	case wanted:
		return Verdict{Health: v1alpha1.HealthHealthy}
	case !isTrue && (condition.Type == v1alpha1.ConditionStalled || condition.Type == v1alpha1.ConditionReconciling):
		// kstatus has these two, and an object that denies them is current.
		return Verdict{Health: v1alpha1.HealthHealthy}
	case !isTrue:
		return Verdict{}
	case condition.Type == v1alpha1.ConditionStalled || condition.Type == "Failed":
		return Verdict{Health: v1alpha1.HealthFailed, Reason: condition.Type, Message: message}
	case slices.Contains(faults, condition.Type) || (!works && partialFault.MatchString(condition.Type)):
		return Verdict{Health: v1alpha1.HealthDegraded, Reason: condition.Type, Message: message}
	case condition.Type == v1alpha1.ConditionReconciling,
		condition.Type == "Progressing" && (!finished.MatchString(condition.Reason) || unfinished.MatchString(condition.Reason)):
		return Verdict{Health: v1alpha1.HealthProgressing, Message: message}
	}
	return Verdict{}
}

func summarySigns(object *unstructured.Unstructured) (signs []Verdict) {
	status, _ := object.Object["status"].(map[string]any)
	detail, _ := status["message"].(string)
	for _, field := range summaryFields {
		word, _ := status[field].(string)
		letters := notLetters.ReplaceAllString(strings.ToLower(word), "")
		for _, meaning := range summaryWords {
			if !meaning.pattern.MatchString(letters) {
				continue
			}
			sign := Verdict{Health: meaning.health}
			if meaning.health != v1alpha1.HealthHealthy {
				sign.Message = strings.TrimSuffix("its "+field+" is "+word+": "+detail, ": ")
			}
			signs = append(signs, tempered(sign, object))
			break
		}
	}
	if ready, stated := status["ready"].(bool); ready {
		signs = append(signs, Verdict{Health: v1alpha1.HealthHealthy})
	} else if stated {
		signs = append(signs, Verdict{Health: v1alpha1.HealthProgressing, Message: "its status says that it is not ready"})
	}
	return signs
}
