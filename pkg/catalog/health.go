package catalog

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/healthrule"
)

// NotSeen is the message about an object whose status describes an earlier generation.
const NotSeen = "its controller has not seen the change yet"

const (
	reasonUnhealthy = "Unhealthy"
	noStatusYet     = "its controller has not written a status yet"
)

// Verdict is what a custom resource's status says of it.
type Verdict struct {
	Health v1alpha1.Health
	// Reason is one word, and is set for a fault. Message does not name the object.
	Reason, Message string
	// Note is what the user should know even if the object is healthy, such as a pause.
	Note string
}

func (v Verdict) fault() bool {
	return v.Health == v1alpha1.HealthFailed || v.Health == v1alpha1.HealthDegraded
}

// Judge reads a custom resource's health, by the catalog's rules for its kind or else by common conventions.
// canHoldStatus says whether the kind's CRD provides for a status. It is called only for an object that has none.
func Judge(object *unstructured.Unstructured, canHoldStatus func() bool) Verdict {
	known := lookUp(object.GroupVersionKind().GroupKind())
	verdict := judge(known, object, canHoldStatus)
	note, _ := firstVerdict(known.Notes, object)
	verdict.Note = note.Message
	return withPause(verdict, pauseOf(object))
}

func judge(known entry, object *unstructured.Unstructured, canHoldStatus func() bool) Verdict {
	known.NoStatus = known.NoStatus || object.GetAnnotations()[v1alpha1.AnnotationNoStatus] == "true"
	written := !blank(object.Object["status"])
	verdict, index := firstVerdict(known.Health, object)
	observed, stated := observedGeneration(object)
	// A status that need not be written at all cannot be waited for.
	behind := stated && observed < object.GetGeneration() && !known.NoStatus
	switch {
	case behind && verdict.fault():
		// Some operators raise observedGeneration only once they succeed, so this fault may be the reason that it is behind.
		verdict.Health, verdict.Message = v1alpha1.HealthDegraded, verdict.Message+" (its controller has not finished with the change yet)"
		return tempered(verdict, object)
	case behind && verdict.Health == v1alpha1.HealthPaused:
		// A controller that is paused may never see the change.
		return verdict
	case behind:
		return Verdict{Health: v1alpha1.HealthProgressing, Message: NotSeen}
	case index >= 0:
		return tempered(verdict, object)
	case len(known.Health) == 0 && written:
		verdict = byConvention(object)
		if known.NoStatus && verdict.Health == v1alpha1.HealthUnchecked {
			return Verdict{Health: v1alpha1.HealthHealthy}
		}
		return verdict
	case known.NoStatus:
		return Verdict{Health: v1alpha1.HealthHealthy}
	case written:
		return Verdict{Health: v1alpha1.HealthProgressing, Message: awaited(known.Health, object)}
	case len(known.Health) > 0 || canHoldStatus():
		return Verdict{Health: v1alpha1.HealthProgressing, Message: noStatusYet + "; if nothing writes one for this kind, annotate the object with " +
			v1alpha1.AnnotationNoStatus + `: "true", or give its bundle a health rule with ready: "true"`}
	}
	return Verdict{Health: v1alpha1.HealthUnchecked, Message: "applied; its kind has no status"}
}

// blank reports whether a value has only zeros in it, like the status that some CRDs give each new object by default.
func blank(value any) bool {
	filled := func(value any) bool { return !blank(value) }
	switch value := value.(type) {
	case map[string]any:
		return !slices.ContainsFunc(slices.Collect(maps.Values(value)), filled)
	case []any:
		return !slices.ContainsFunc(value, filled)
	}
	return value == nil || reflect.ValueOf(value).IsZero()
}

// observedGeneration reads status.observedGeneration, which a few operators write as a string.
func observedGeneration(object *unstructured.Unstructured) (generation int64, stated bool) {
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "observedGeneration")
	switch field := field.(type) {
	case int64:
		return field, true
	case string:
		generation, err := strconv.ParseInt(field, 10, 64)
		return generation, err == nil
	}
	return 0, false
}

// tempered lowers Failed to Degraded unless the status is known to describe the current spec, and gives a fault a reason.
// Failed ends a rollout at once, so an old failure must not roll back the very change that fixes it.
func tempered(verdict Verdict, object *unstructured.Unstructured) Verdict {
	if !verdict.fault() {
		return verdict
	}
	generation := object.GetGeneration()
	observed, _ := observedGeneration(object)
	current := generation <= 1 || observed == generation ||
		slices.ContainsFunc(healthrule.Conditions(object), func(c healthrule.Condition) bool { return c.Generation == generation })
	if !current {
		verdict.Health = v1alpha1.HealthDegraded
	}
	verdict.Reason = cmp.Or(verdict.Reason, reasonUnhealthy)
	return verdict
}
