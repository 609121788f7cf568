package schedule

import "time"

// BringForward sets next to at, if that is earlier. A pure decision uses it to say when to decide again. Zero means never.
func BringForward(next *time.Time, at time.Time) {
	if !at.IsZero() && (next.IsZero() || at.Before(*next)) {
		*next = at
	}
}

// Reached reports whether a time has come, and otherwise brings next forward to it.
func Reached(next *time.Time, at, now time.Time) bool {
	if at.After(now) {
		BringForward(next, at)
	}
	return !at.After(now)
}
