package catalog

import (
	"cmp"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/healthrule"
)

// pauseWord matches a spec's field, a condition's type or reason, or a phase, that means a pause.
var pauseWord = regexp.MustCompile(`(?i)^(reconcile|reconciliation)?(paused?|suspend(ed)?)$`)

// note is a remark about an object that does not affect its health.
type note struct {
	// When is a CEL test, as in a rule.
	When string `json:"when"`
	Says string `json:"says"`
}

// firstNote returns what the first note that applies says, and that note's index, or -1.
func firstNote(notes []note, object *unstructured.Unstructured) (string, int) {
	for i, n := range notes {
		// The package's tests compile every expression.
		when, _ := healthrule.Compile(n.When)
		if holds, _ := when.Holds(object); holds {
			return n.Says, i
		}
	}
	return "", -1
}

// pauseOf returns "is paused" or "is suspended" if an object shows that in one of the common ways, and otherwise "".
func pauseOf(object *unstructured.Unstructured) string {
	var signs []string
	for _, field := range []string{"paused", "pause", "suspend", "suspended"} {
		if set, _, _ := unstructured.NestedBool(object.Object, "spec", field); set {
			signs = append(signs, field)
		}
	}
	latest := latestConditions(object)
	for _, condition := range healthrule.Conditions(object) {
		if condition == latest[condition.Type] && condition.Status == string(metav1.ConditionTrue) && !condition.Outdated(object.GetGeneration()) {
			signs = append(signs, condition.Type)
		}
	}
	for _, field := range summaryFields {
		word, _, _ := unstructured.NestedString(object.Object, "status", field)
		signs = append(signs, word)
	}
	for _, sign := range signs {
		switch {
		case !pauseWord.MatchString(sign):
		case strings.Contains(strings.ToLower(sign), "suspend"):
			return "is suspended"
		default:
			return "is paused"
		}
	}
	return ""
}

// withPause adds an object's pause, if any, to its verdict. A paused object is not Progressing, so that becomes Paused.
func withPause(verdict Verdict, pause string) Verdict {
	switch {
	case pause == "" || verdict.Health == v1alpha1.HealthPaused:
	case verdict.Health == v1alpha1.HealthProgressing:
		verdict.Health, verdict.Message = v1alpha1.HealthPaused, pause+"; "+verdict.Message
	case verdict.fault():
		verdict.Message += " (it " + pause + ")"
	}
	verdict.Note = cmp.Or(verdict.Note, pause)
	return verdict
}
