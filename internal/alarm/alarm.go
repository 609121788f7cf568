// Package alarm keeps, for a pure decision, the earliest time at which it would be different. Zero means never.
package alarm

import "time"

// Set brings next forward to a time, unless that is zero or later.
func Set(next *time.Time, at time.Time) {
	if !at.IsZero() && (next.IsZero() || at.Before(*next)) {
		*next = at
	}
}

// Reached reports whether a time has come, and otherwise brings next forward to it.
func Reached(next *time.Time, at, now time.Time) bool {
	if at.After(now) {
		Set(next, at)
	}
	return !at.After(now)
}
