package overview

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
)

// Verdict is a resource's conditions in one word.
type Verdict string

// The verdicts.
const (
	Pending     Verdict = "Pending"
	Ready       Verdict = "Ready"
	Progressing Verdict = "Progressing"
	Paused      Verdict = "Paused"
	Held        Verdict = "Held"
	Degraded    Verdict = "Degraded"
	Unknown     Verdict = "Unknown"
	Stalled     Verdict = "Stalled"
	Deleting    Verdict = "Deleting"
)

// Headline is the state of one resource in short.
type Headline struct {
	v1alpha1.ResourceID `json:",inline"`

	Verdict Verdict `json:"verdict"`
	// Stale says that the verdict is about an earlier generation.
	Stale              bool             `json:"stale"`
	Reason             string           `json:"reason,omitempty"`
	Message            string           `json:"message,omitempty"`
	Generation         int64            `json:"generation"`
	ObservedGeneration int64            `json:"observedGeneration"`
	Revision           string           `json:"revision,omitempty"`
	Summary            v1alpha1.Summary `json:"summary"`
}

// HeadlineOf sums up a resource.
func HeadlineOf(r kinds.Resource) Headline {
	status := r.Status()
	h := Headline{
		ResourceID: r.ID(), Generation: r.Object().GetGeneration(), ObservedGeneration: status.ObservedGeneration,
		Revision: status.Revision, Summary: status.Summary, Message: "the hub has not seen it yet",
	}
	var cause *metav1.Condition
	h.Verdict, cause = judge(status)
	if cause != nil {
		h.Reason, h.Message, h.Stale = cause.Reason, cause.Message, h.ObservedGeneration < h.Generation
	}
	if r.Object().GetDeletionTimestamp() != nil {
		h.Verdict = Deleting
	}
	return h
}

func judge(status *v1alpha1.FleetStatus) (Verdict, *metav1.Condition) {
	switch ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); {
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled):
		return Stalled, meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled)
	case ready == nil:
		return Pending, nil
	case ready.Status == metav1.ConditionTrue:
		return Ready, ready
	case ready.Status == metav1.ConditionUnknown:
		return Unknown, ready
	case status.Summary.Failed > 0:
		return Degraded, ready
	case ready.Reason == assignment.ReasonPaused:
		return Paused, ready
	case slices.ContainsFunc(status.Holds, func(held v1alpha1.Hold) bool { return string(held.Reason) == ready.Reason }):
		return Held, ready
	default:
		return Progressing, ready
	}
}

// Reference names a resource as commands take it, as in app/shop.
func Reference(id v1alpha1.ResourceID) string {
	return strings.ToLower(id.Kind) + "/" + id.Name
}

// FullName is Reference with the namespace, if there is one.
func FullName(id v1alpha1.ResourceID) string {
	return Reference(id) + prefixed(" in ", id.Namespace)
}

// Where words a namespace, or all namespaces for "".
func Where(namespace string) string {
	return cmp.Or(prefixed("in the namespace ", namespace), "across namespaces")
}

func (h Headline) verdict() page.Text {
	if h.Stale {
		return page.Warning.F("%s (stale)", h.Verdict)
	}
	tones := map[Verdict]page.Tone{Ready: page.Good, Stalled: page.Bad, Degraded: page.Bad}
	return cmp.Or(tones[h.Verdict], page.Warning).Of(string(h.Verdict))
}
