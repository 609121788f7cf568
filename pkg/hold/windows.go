package hold

import (
	"fmt"
	"time"

	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/schedule"
	"nave.dev/nave/pkg/text"
)

const (
	maxWindows     = 16
	maxWindowsText = 4096
	// tooLong stands in for a longer text. Cutting that short could leave a valid list of fewer windows.
	tooLong = "over 4096 bytes"
	// maxSearch bounds the search for a time at which the hub's and the owner's windows are both open.
	maxSearch = 64
)

// calendar is one list of windows. It is open while any of them is, and never if it is invalid.
type calendar struct {
	windows []window
	invalid string
}

type window struct {
	opens  schedule.Schedule
	length time.Duration
}

func newCalendar(windows []v1alpha1.Window, field string) (c calendar) {
	for i, w := range windows {
		opens, err := schedule.Parse(w.Cron, w.TimeZone)
		if err != nil {
			return calendar{invalid: fmt.Sprintf("%s[%d].%v", field, i, err)}
		}
		if w.Duration.Duration < time.Second {
			return calendar{invalid: fmt.Sprintf("%s[%d].duration: must be at least 1s", field, i)}
		}
		c.windows = append(c.windows, window{opens, w.Duration.Duration})
	}
	return c
}

func parseCalendar(list string) calendar {
	var windows []v1alpha1.Window
	if yaml.UnmarshalStrict([]byte(list), &windows) != nil || len(windows) == 0 || len(windows) > maxWindows {
		return calendar{invalid: fmt.Sprintf(`%s: must list 1 to %d windows in at most %d bytes, such as [{cron: "0 9 * * 1-4", duration: 7h}]`,
			v1alpha1.AnnotationWindows, maxWindows, maxWindowsText)}
	}
	return newCalendar(windows, v1alpha1.AnnotationWindows)
}

// openFrom returns the first time, from the given one on, at which a window is open. That is zero if none opens within the
// five years that a schedule looks ahead.
func (c calendar) openFrom(at time.Time) (first time.Time) {
	for _, w := range c.windows {
		opens := w.opens.Next(at.Add(-w.length))
		if !opens.IsZero() && !opens.After(at) {
			return at
		}
		schedule.BringForward(&first, opens)
	}
	return first
}

// HasWindows reports whether the cluster takes revisions only at certain times.
func (r Rules) HasWindows() bool {
	return len(r.calendars) > 0
}

// closedAt returns nil if all calendars are open.
func (r Rules) closedAt(now time.Time) *Hold {
	closed := func(message string, until time.Time) *Hold {
		return &Hold{Reason: v1alpha1.HoldOutsideWindow, Message: message, Until: until}
	}
	open := now
	for range maxSearch {
		before := open
		for _, c := range r.calendars {
			if c.invalid != "" {
				return closed("has no valid window ("+text.Clip(c.invalid, MaxReason)+")", time.Time{})
			}
			open = c.openFrom(open)
			if open.IsZero() {
				return closed("has no window that opens in the next years", open)
			}
		}
		switch {
		case open.Equal(now):
			return nil
		case open.Equal(before):
			return closed("is outside its windows until "+open.UTC().Format(time.RFC3339), open.UTC())
		}
	}
	return closed("has windows on the hub and on the spoke that do not overlap", r.calendars[0].openFrom(open).UTC())
}
