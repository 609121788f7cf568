package notify

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/source"
)

func TestOnlyAnEventThatFailsWhileOthersPassIsDropped(t *testing.T) {
	downFor := func(outage time.Duration, code int) func(string, time.Duration) int {
		return func(_ string, elapsed time.Duration) int {
			if elapsed < outage {
				return code
			}
			return http.StatusOK
		}
	}
	refusing := func(ids string, code int) func(string, time.Duration) int {
		return func(id string, _ time.Duration) int {
			if strings.Contains(ids, id) {
				return code
			}
			return http.StatusNoContent
		}
	}
	for name, c := range map[string]struct {
		receiver           func(id string, elapsed time.Duration) int
		delivered, pending string
	}{
		"healthy":                       {downFor(0, 0), "0123", ""},
		"unavailable for hours":         {downFor(5*time.Hour, 503), "0123", ""},
		"broken for hours":              {downFor(5*time.Hour, 500), "0123", ""},
		"refuses everything for hours":  {downFor(5*time.Hour, 400), "0123", ""},
		"refuses one":                   {refusing("1", 400), "023", ""},
		"crashes on one":                {refusing("0", 500), "123", ""},
		"refuses two in a row":          {refusing("01", 413), "23", ""},
		"refuses the last, so no proof": {refusing("3", 400), "012", "3"},
		"a rate limit blames no event":  {refusing("0", 429), "", "0123"},
	} {
		status, now := v1alpha1.NotifierStatus{Backlog: backlog(4, "")}, noon
		var r retries
		var got string
		for posts := 0; posts < 2000 && len(status.Backlog) > 0; posts++ {
			if r.due.After(now) {
				now = r.due
			}
			index := r.next(status.Backlog)
			id := string(status.Backlog[index].ID)
			result := resultOf(source.HookAnswer{Code: c.receiver(id, now.Sub(noon))}, nil, now)
			if result.cause == "" {
				got += id
			}
			settle(&status, index, r.record(index, len(status.Backlog), result, now), result, now)
		}
		pending := strings.Join(idsOf(status.Backlog), "")
		if got != c.delivered || pending != c.pending || int(status.Dropped) != 4-len(got)-len(pending) {
			t.Errorf("%s: delivered %q, kept %q and dropped %d", name, got, pending, status.Dropped)
		}
	}
}

func TestTheDelayDoublesUpToAMinuteAndEndsWithADelivery(t *testing.T) {
	var r retries
	var got []float64
	fail := func() {
		r.record(0, 1, resultOf(source.HookAnswer{}, errors.New("refuses the connection"), noon), noon)
		got = append(got, r.due.Sub(noon).Seconds())
	}
	for range 8 {
		fail()
	}
	r.record(0, 1, result{code: http.StatusOK}, noon)
	fail()
	if diff := cmp.Diff([]float64{1, 2, 4, 8, 16, 32, 60, 60, 1}, got); diff != "" {
		t.Error(diff)
	}
}

func TestRetryAfterIsHonouredWithinBounds(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"":                              firstDelay,
		"0":                             firstDelay,
		"-5":                            firstDelay,
		"soon":                          firstDelay,
		"120":                           2 * time.Minute,
		"4000000000":                    longestRetryAfter,
		"Mon, 02 Mar 2026 12:05:00 GMT": 5 * time.Minute,
		"Mon, 02 Mar 2026 11:00:00 GMT": firstDelay,
	} {
		var r retries
		r.record(0, 2, resultOf(source.HookAnswer{Code: http.StatusTooManyRequests, RetryAfter: header}, nil, noon), noon)
		if got := r.due.Sub(noon); got != want {
			t.Errorf("%q: want %s, got %s", header, want, got)
		}
	}
}
