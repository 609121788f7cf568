package catalog

import (
	"cmp"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
)

// pauseWord matches a spec's field, a condition's type or reason, or a phase, that means a pause.
var pauseWord = regexp.MustCompile(`(?i)^(reconcile|reconciliation)?(paused?|suspend(ed)?)$`)

// pauseOf returns "is paused" or "is suspended" if an object shows that in one of the common ways, and otherwise "".
func pauseOf(object *unstructured.Unstructured) string {
	var signs []string
	for _, field := range []string{"paused", "pause", "suspend", "suspended"} {
		if set, _, _ := unstructured.NestedBool(object.Object, "spec", field); set {
			signs = append(signs, field)
		}
	}
	for _, condition := range latestConditions(object) {
		if condition.Status == string(metav1.ConditionTrue) && !condition.Outdated(object.GetGeneration()) {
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
