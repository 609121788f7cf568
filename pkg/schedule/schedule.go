// Package schedule says when something is next due: a cron line, or a decision that time alone will change.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The image has no files but the binary.

	"github.com/robfig/cron/v3"
)

const everyHour = 1<<24 - 1

// Schedule is a cron line in a time zone.
type Schedule struct {
	fields cron.SpecSchedule
	zone   *time.Location
}

// Parse reads a line of five fields. An empty zone is UTC.
func Parse(line, zone string) (Schedule, error) {
	location, err := time.LoadLocation(cmp.Or(zone, "UTC"))
	if err != nil || zone == "Local" {
		return Schedule{}, fmt.Errorf("timeZone: %q is not a zone such as Europe/Berlin", zone)
	}
	// The parser takes a zone in front of the line, and panics on some.
	if strings.Contains(line, "TZ=") {
		return Schedule{}, errors.New("cron: a zone goes in timeZone")
	}
	parsed, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(line)
	fields, _ := parsed.(*cron.SpecSchedule)
	if err != nil {
		return Schedule{}, fmt.Errorf("cron: %q: %w", line, err)
	}
	s := Schedule{fields: *fields, zone: location}
	s.fields.Location = time.UTC
	if s.fields.Next(time.Unix(0, 0)).IsZero() {
		return Schedule{}, fmt.Errorf("cron: %q is never due", line)
	}
	return s, nil
}

// Next returns the first due time after the given time.
//
// When the clocks change, a line that is due in every hour keeps its intervals. Any other line is due once for each time on
// the wall clock: "30 2 * * *" is due at the first 2:30 if the clocks go back, and at 3:00 if they skip 2:30.
func (s Schedule) Next(after time.Time) time.Time {
	if s.fields.Hour&everyHour == everyHour {
		return s.nextByPace(after)
	}
	for reading := readingOf(after.In(s.zone)); ; {
		reading = s.fields.Next(reading)
		if reading.IsZero() {
			return reading
		}
		if at := s.firstAt(reading); at.After(after) {
			return at
		}
	}
}

// nextByPace searches one period of the zone after another. Within a period, the offset from UTC is constant.
func (s Schedule) nextByPace(after time.Time) time.Time {
	for within := after.In(s.zone); ; {
		_, offset := within.Zone()
		end := periodEnd(within)
		shift := time.Duration(offset) * time.Second
		reading := s.fields.Next(after.UTC().Add(shift))
		if reading.IsZero() {
			return reading
		}
		if at := reading.Add(-shift); end.IsZero() || at.Before(end) {
			return at
		}
		within, after = end, end.Add(-time.Second)
	}
}

// periodEnd returns a later time up to which the zone keeps its offset, or zero if it does for ever.
func periodEnd(t time.Time) time.Time {
	_, end := t.ZoneBounds()
	if !end.IsZero() && !end.After(t) {
		// Beyond a zone's listed changes, ZoneBounds ends each year after 365 days, a leap year too.
		return end.Add(24 * time.Hour)
	}
	return end
}

// readingOf returns what the wall clock shows at t, as a time in UTC.
func readingOf(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// firstAt returns when the zone's wall clock first shows a reading, or a later one.
func (s Schedule) firstAt(reading time.Time) time.Time {
	// No zone is a day ahead of UTC.
	for within := reading.Add(-24 * time.Hour).In(s.zone); ; {
		end := periodEnd(within)
		at := within.Add(max(reading.Sub(readingOf(within)), 0))
		if end.IsZero() || at.Before(end) {
			return at.UTC()
		}
		within = end
	}
}
