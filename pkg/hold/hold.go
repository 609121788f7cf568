// Package hold says when a cluster takes no new revision: during a freeze, and outside its windows. The hub and the agent both
// go by it. It reads no clock.
package hold

import (
	"cmp"
	"fmt"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/text"
)

// MaxReason is the most bytes in a freeze's reason.
const MaxReason = 256

// Hold is a freeze or a closed window that is in force.
type Hold struct {
	Reason v1alpha1.HoldReason
	// Message completes "the cluster ...".
	Message string
	// Until is zero for a hold that cannot be read. It then lasts until somebody mends it.
	Until time.Time
}

// Stops reports whether there is a hold, and it keeps a change out. A rollback passes a window, but not a freeze.
func (h *Hold) Stops(rollback bool) bool {
	return h != nil && (h.Reason == v1alpha1.HoldFrozen || !rollback)
}

// Freezes reports whether there is a hold, and it is a freeze.
func (h *Hold) Freezes() bool {
	return h.Stops(true)
}

// Rules are a cluster's freezes and windows, of the hub's admins and of the spoke's owner. Each holds by itself. They are
// immutable, and the zero value holds nothing.
type Rules struct {
	freezes   []Hold
	calendars []calendar
}

// Of reads all the rules of a SpokeCluster.
func Of(spoke *v1alpha1.SpokeCluster) Rules {
	return OfHub(spoke).WithOwn(spoke.Status.OwnHold)
}

// OfHub reads the rules that are set on the hub.
func OfHub(spoke *v1alpha1.SpokeCluster) (r Rules) {
	r.addFreeze(spoke.Annotations[v1alpha1.AnnotationFrozenUntil], spoke.Annotations[v1alpha1.AnnotationFrozenReason], "")
	if len(spoke.Spec.Windows) > 0 {
		r.calendars = []calendar{newCalendar(spoke.Spec.Windows, "spec.windows")}
	}
	return r
}

// Own copies the rules out of the annotations of a spoke's own namespace. It returns nil if there are none.
func Own(annotations map[string]string) *v1alpha1.OwnHold {
	own := v1alpha1.OwnHold{
		FrozenUntil: text.Clip(annotations[v1alpha1.AnnotationFrozenUntil], 64),
		Windows:     annotations[v1alpha1.AnnotationWindows],
	}
	if len(own.Windows) > maxWindowsText {
		own.Windows = tooLong
	}
	if own == (v1alpha1.OwnHold{}) {
		return nil
	}
	own.FrozenReason = text.Clip(annotations[v1alpha1.AnnotationFrozenReason], MaxReason)
	return &own
}

// WithOwn adds the rules of the spoke's owner, which may be nil.
func (r Rules) WithOwn(own *v1alpha1.OwnHold) Rules {
	if own == nil {
		return r
	}
	joined := Rules{freezes: append([]Hold{}, r.freezes...), calendars: append([]calendar{}, r.calendars...)}
	joined.addFreeze(own.FrozenUntil, own.FrozenReason, " by its owner")
	if own.Windows != "" {
		joined.calendars = append(joined.calendars, parseCalendar(own.Windows))
	}
	return joined
}

func (r *Rules) addFreeze(until, reason, by string) {
	if until == "" {
		return
	}
	freeze := Hold{Reason: v1alpha1.HoldFrozen}
	if end, err := time.Parse(time.RFC3339, until); err != nil || end.IsZero() {
		freeze.Message = fmt.Sprintf("is frozen%s until the annotation %s is removed, or holds a time such as 2030-01-31T08:00:00Z", by, v1alpha1.AnnotationFrozenUntil)
	} else {
		freeze.Until = end.UTC().Truncate(time.Second)
		freeze.Message = fmt.Sprintf("is frozen%s until %s", by, freeze.Until.Format(time.RFC3339))
	}
	if reason != "" {
		freeze.Message += " (" + text.Clip(text.OneLine(reason), MaxReason) + ")"
	}
	r.freezes = append(r.freezes, freeze)
}

// At returns the hold that is in force, or nil. A freeze comes before a window, and of two freezes the longer.
func (r Rules) At(now time.Time) *Hold {
	var longest *Hold
	for _, freeze := range r.freezes {
		if freeze.Until.IsZero() {
			return &freeze
		}
		if freeze.Until.After(now) && (longest == nil || freeze.Until.After(longest.Until)) {
			longest = &freeze
		}
	}
	return cmp.Or(longest, r.closedAt(now))
}
