package trial

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/text"
)

// strikes is how many readings in a row fail a trial if they are out of bounds, and start its time again if they have no value.
const strikes = 3

// reading is the answer to one check: the value of each series, or why there is no answer.
type reading struct {
	values  []float64
	problem string
}

// judge returns what is wrong with a reading, if anything, and whether that is a value out of bounds.
func judge(check v1alpha1.Check, r reading) (wrong string, outOfBounds bool) {
	number := func(value float64) string { return strconv.FormatFloat(value, 'g', -1, 64) }
	wrong = r.problem
	if wrong == "" && len(r.values) == 0 {
		wrong = "has no data"
	}
	for _, value := range r.values {
		switch {
		case check.Max != nil && value > *check.Max:
			return fmt.Sprintf("is %s, above its max of %s", number(value), number(*check.Max)), true
		case check.Min != nil && value < *check.Min:
			return fmt.Sprintf("is %s, below its min of %s", number(value), number(*check.Min)), true
		case math.IsNaN(value):
			wrong = "is NaN"
		}
	}
	return wrong, false
}

// tally is what the readings so far say of a trial.
type tally struct {
	v1alpha1.Trial
	// since is when the checks began to hold. It is zero while they have not.
	since time.Time
	// misses counts the rounds in a row in which some check did not hold.
	misses int
	// breaches counts, for each check, the values out of bounds since the last one within them.
	breaches map[string]int
}

func newTally(trial v1alpha1.Trial) *tally {
	return &tally{Trial: trial, breaches: map[string]int{}}
}

// add takes in one reading of each check, and returns the verdict.
func (t *tally) add(readings []reading, now time.Time) v1alpha1.TrialStatus {
	verdict := v1alpha1.TrialStatus{ID: t.ID, Phase: v1alpha1.TrialRunning}
	for i, check := range t.Checks {
		wrong, outOfBounds := judge(check, readings[i])
		if wrong == "" {
			delete(t.breaches, check.Name)
			continue
		}
		if outOfBounds {
			t.breaches[check.Name]++
		}
		message := text.Clip("the check "+check.Name+" "+wrong, text.MaxMessage/2)
		if t.breaches[check.Name] >= strikes {
			return v1alpha1.TrialStatus{ID: t.ID, Phase: v1alpha1.TrialFailed, Message: message}
		}
		verdict.Message = cmp.Or(verdict.Message, message)
	}
	if verdict.Message != "" {
		t.misses++
		if t.misses >= strikes {
			t.since = time.Time{}
		}
		return verdict
	}
	t.misses = 0
	if t.since.IsZero() {
		t.since = now
	}
	if now.Sub(t.since) >= t.Soak.Duration {
		verdict.Phase = v1alpha1.TrialPassed
	}
	return verdict
}
