package schedule_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"nave.dev/nave/pkg/schedule"
)

func TestAScheduleIsRightAcrossChangesOfTheClocks(t *testing.T) {
	for name, c := range map[string]struct{ line, zone, from, want string }{
		"a fixed time follows the zone":         {"0 3 * * *", "Europe/Berlin", "2026-03-28T00:00:00Z", "03-28 02:00, 03-29 01:00, 03-30 01:00"},
		"one that is skipped comes right after": {"30 2 * * *", "Europe/Berlin", "2026-03-28T00:00:00Z", "03-28 01:30, 03-29 01:00, 03-30 00:30"},
		"several that are skipped come once":    {"*/20 2 * * *", "Europe/Berlin", "2026-03-28T12:00:00Z", "03-29 01:00, 03-30 00:00, 03-30 00:20"},
		"one that is repeated comes once":       {"30 2 * * *", "Europe/Berlin", "2026-10-24T12:00:00Z", "10-25 00:30, 10-26 01:30, 10-27 01:30"},
		"and not again from within the repeat":  {"30 2 * * *", "Europe/Berlin", "2026-10-25T01:10:00Z", "10-26 01:30, 10-27 01:30, 10-28 01:30"},
		"hourly keeps its pace in autumn":       {"15 * * * *", "Europe/Berlin", "2026-10-24T23:30:00Z", "10-25 00:15, 10-25 01:15, 10-25 02:15"},
		"and in spring":                         {"0 * * * *", "America/New_York", "2026-03-08T05:30:00Z", "03-08 06:00, 03-08 07:00, 03-08 08:00"},
		"a day with no midnight":                {"0 0 * * *", "America/Santiago", "2026-09-05T00:00:00Z", "09-05 04:00, 09-06 04:00, 09-07 03:00"},
		"daily at the end of a leap year":       {"0 3 * * *", "Europe/Berlin", "2040-12-30T12:00:00Z", "12-31 02:00, 01-01 02:00, 01-02 02:00"},
		"and hourly":                            {"0 * * * *", "Europe/Berlin", "2040-12-30T22:30:00Z", "12-30 23:00, 12-31 00:00, 12-31 01:00"},
		"no zone is UTC":                        {"0 9 * * MON", "", "2026-01-01T00:00:00Z", "01-05 09:00, 01-12 09:00, 01-19 09:00"},
	} {
		s, err := schedule.Parse(c.line, c.zone)
		if err != nil {
			t.Fatal(err)
		}
		at, _ := time.Parse(time.RFC3339, c.from)
		var got []string
		for range 3 {
			at = s.Next(at)
			got = append(got, at.UTC().Format("01-02 15:04"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: want %s, got %s", name, c.want, got)
		}
	}
}

func TestADailyScheduleIsDueOnceOnEachDayOfTheYear(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, zone := range []string{"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Kiritimati", "America/Nuuk"} {
		for hour := range 23 {
			line := time.Date(0, 1, 1, hour, random.IntN(60), 0, 0, time.UTC).Format("4 15 * * *")
			s, _ := schedule.Parse(line, zone)
			location, _ := time.LoadLocation(zone)
			at := time.Date(2026, 1, 1, 0, 0, -1, 0, location)
			for day := 1; day <= 365; day++ {
				at = s.Next(at)
				if at.In(location).YearDay() != day {
					t.Fatalf("%q in %s: run %d is at %s", line, zone, day, at.In(location))
				}
			}
		}
	}
}

func TestABadScheduleIsNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"* * * *", "", "5 fields"}, {"0 0 3 * * *", "", "5 fields"}, {"61 * * * *", "", "61"}, {"TZ=UTC", "", "timeZone"}, {"@every 1s", "", "cron"},
		{"0 0 30 2 *", "", "never due"}, {"", "", "cron"}, {"* * * * *", "Mars/Olympus", "Mars/Olympus"}, {"* * * * *", "Local", "timeZone"},
	} {
		if _, err := schedule.Parse(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q in %q: want %q, got %v", c[0], c[1], c[2], err)
		}
	}
}
