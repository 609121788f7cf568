package catalog

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/healthrule"
)

// The types of condition that many operators share.
var (
	// readiness says, when True, that the whole object works.
	readiness = []string{"Ready", "Available", "Healthy", "Succeeded", "Programmed", "Established"}
	// prerequisites must be True too. For a kind without a readiness condition, they count as readiness.
	prerequisites = []string{"Synced", "Accepted", "Admitted", "Reconciled", "ReconcileSuccess", "ResolvedRefs", "Installed", "Valid"}
	// faults must not be True.
	faults = []string{"Degraded", "Failed", "Failure", "Error", "Errored", "Invalid", "InvalidSpec", "NotReady", "Unhealthy", "ReconcileError"}
	// partialFault is the fault of one part, such as a backup. It counts unless the object also says that it works.
	partialFault = regexp.MustCompile(`(Degraded|Failed|Failure|Error)$`)
	// partialReadiness is the readiness of one part, such as the pods.
	partialReadiness = regexp.MustCompile(`(Ready|Available|Healthy|Synced)$`)
	// failure is a reason that names a failure.
	failure = regexp.MustCompile(`(Failed|Failure|Error)$`)
	// finished is the reason with which Progressing stays True after the work is done, as a Deployment's does.
	finished = regexp.MustCompile(`(?i)available|complete|succe|ready`)
	// unfinished is a reason that matches finished but means the opposite, such as NotReady.
	unfinished = regexp.MustCompile(`(?i)not|wait|unavailable|incomplete|unsucce|unready`)
)

// summaryFields hold a word for the state of the whole object.
var summaryFields = []string{"phase", "state", "status", "health"}

// partialField holds a word for the state of one part.
var partialField = regexp.MustCompile(`(Phase|State|Status|Health)$`)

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

// byConvention reads the status of a kind that the catalog has no rules for. Each condition or status field that says
// something about health is a sign, and the worst sign wins.
func byConvention(object *unstructured.Unstructured) Verdict {
	signs := append(conditionSigns(object), summarySigns(object)...)
	if len(signs) == 0 {
		signs = partialSigns(object)
	}
	for _, health := range []v1alpha1.Health{
		v1alpha1.HealthFailed, v1alpha1.HealthDegraded, v1alpha1.HealthPaused, v1alpha1.HealthProgressing, v1alpha1.HealthHealthy,
	} {
		if i := slices.IndexFunc(signs, func(sign Verdict) bool { return sign.Health == health }); i >= 0 {
			return signs[i]
		}
	}
	return Verdict{Health: v1alpha1.HealthUnchecked, Message: "applied; its status says nothing that nave can read"}
}

// latestConditions returns the last condition of each type, since some operators keep a history.
func latestConditions(object *unstructured.Unstructured) []healthrule.Condition {
	conditions, latest := healthrule.Conditions(object), map[string]healthrule.Condition{}
	for _, condition := range conditions {
		latest[condition.Type] = condition
	}
	return slices.DeleteFunc(conditions, func(c healthrule.Condition) bool { return c != latest[c.Type] })
}

func conditionSigns(object *unstructured.Unstructured) (signs []Verdict) {
	latest := latestConditions(object)
	works := slices.ContainsFunc(latest, func(c healthrule.Condition) bool {
		return slices.Contains(readiness, c.Type) && c.Status == string(metav1.ConditionTrue)
	})
	for _, condition := range latest {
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
		// These two are kstatus conditions, and by its rules an object with them False is healthy.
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

// meaningOf returns "" for a value that says nothing about health.
func meaningOf(word string) v1alpha1.Health {
	letters := notLetters.ReplaceAllString(strings.ToLower(word), "")
	for _, meaning := range summaryWords {
		if meaning.pattern.MatchString(letters) {
			return meaning.health
		}
	}
	return ""
}

// partialSigns finds problems with parts of the object. One part cannot show that the whole works, or has failed for good.
func partialSigns(object *unstructured.Unstructured) (signs []Verdict) {
	latest := latestConditions(object)
	slices.SortFunc(latest, func(a, b healthrule.Condition) int { return cmp.Compare(a.Type, b.Type) })
	for _, condition := range latest {
		name := condition.Type
		deniesFault := slices.Contains(faults, name) || partialFault.MatchString(name) || strings.HasPrefix(condition.Reason, "No")
		if condition.Status == string(metav1.ConditionFalse) && !deniesFault && (partialReadiness.MatchString(name) || failure.MatchString(condition.Reason)) {
			signs = append(signs, notMet(condition))
		}
	}
	status, _ := object.Object["status"].(map[string]any)
	for _, field := range slices.Sorted(maps.Keys(status)) {
		word, _ := status[field].(string)
		if health := meaningOf(word); partialField.MatchString(field) && health != "" && health != v1alpha1.HealthHealthy {
			if health == v1alpha1.HealthFailed {
				health = v1alpha1.HealthDegraded
			}
			signs = append(signs, Verdict{Health: health, Message: "its " + field + " is " + word})
		}
	}
	return signs
}

func summarySigns(object *unstructured.Unstructured) (signs []Verdict) {
	status, _ := object.Object["status"].(map[string]any)
	detail, _ := status["message"].(string)
	for _, field := range summaryFields {
		word, _ := status[field].(string)
		sign := Verdict{Health: meaningOf(word)}
		if sign.Health == "" {
			continue
		}
		if sign.Health != v1alpha1.HealthHealthy {
			sign.Message = strings.TrimSuffix("its "+field+" is "+word+": "+detail, ": ")
		}
		signs = append(signs, tempered(sign, object))
	}
	for _, flag := range []string{"ready", "healthy"} {
		if set, stated := status[flag].(bool); set {
			signs = append(signs, Verdict{Health: v1alpha1.HealthHealthy})
		} else if stated {
			signs = append(signs, Verdict{Health: v1alpha1.HealthProgressing, Message: "its status says that it is not " + flag})
		}
	}
	return signs
}
