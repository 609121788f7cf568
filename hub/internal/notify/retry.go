package notify

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/source"
)

const (
	firstDelay        = time.Second
	longestDelay      = time.Minute
	longestRetryAfter = time.Hour

	// After so many failures the oldest event is a suspect: sooner if the receiver blames the request than if it blames nothing.
	refusalsToSuspect = 3
	failuresToSuspect = 10
)

// result is what came of one post.
type result struct {
	// cause completes the words "the receiver". It is empty if the post was accepted.
	cause string
	// code is zero if there was no answer.
	code       int
	retryAfter time.Duration
}

func resultOf(answer source.HookAnswer, err error, now time.Time) result {
	if err != nil {
		return result{cause: err.Error()}
	}
	r := result{code: answer.Code}
	if answer.Code/100 == 2 {
		return r
	}
	r.cause = strings.TrimSpace(fmt.Sprintf("answers %d %s", answer.Code, http.StatusText(answer.Code)))
	if seconds, err := strconv.ParseUint(answer.RetryAfter, 10, 32); err == nil {
		r.retryAfter = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(answer.RetryAfter); err == nil {
		r.retryAfter = date.Sub(now)
	}
	r.retryAfter = min(max(r.retryAfter, 0), longestRetryAfter)
	return r
}

// problem is nil for a post that was accepted. Its message has no count or time, so that a dead receiver causes no writes.
func (r result) problem() *problem {
	switch {
	case r.cause == "":
		return nil
	case r.code == http.StatusTooManyRequests:
		return &problem{v1alpha1.ReasonRateLimited, "the receiver " + r.cause + "; the hub waits, and tries again"}
	}
	return &problem{v1alpha1.ReasonDeliveryFailed, "the receiver " + r.cause + "; the hub keeps trying, so check the receiver and the URL in the Secret"}
}

// patience returns how often an event may fail in this way before it is a suspect, or zero if the event cannot be the cause.
func (r result) patience() int {
	switch r.code {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return refusalsToSuspect
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return 0
	}
	return failuresToSuspect
}

// fate is what becomes of an event after a post.
type fate int

const (
	kept fate = iota
	delivered
	dropped
)

// retries decides which event is posted next, and when. Its zero value posts the oldest at once.
//
// No answer proves that an event is at fault, since a receiver may answer 400 to everything. So each failure of a suspect is
// followed at once by a trial of a later event. Only if that is accepted, and the suspect then fails again, is it dropped.
type retries struct {
	due   time.Time
	delay time.Duration

	// oldest is the event that the fields below are about.
	oldest   types.UID
	failures int
	// trials counts the posts of later events, which take turns, because the next one may be at fault too.
	trials                 int
	trialIsNext, overtaken bool
}

// next returns the index of the event to post. The backlog must not be empty.
func (r *retries) next(backlog []v1alpha1.Notification) int {
	if r.oldest != backlog[0].ID {
		*r = retries{due: r.due, delay: r.delay, oldest: backlog[0].ID}
	}
	if !r.trialIsNext || len(backlog) == 1 {
		return 0
	}
	return 1 + r.trials%(len(backlog)-1)
}

// record takes in the result of posting the event that next has chosen, out of so many pending ones.
func (r *retries) record(index, pending int, result result, now time.Time) fate {
	wasOvertaken, patience := r.overtaken, result.patience()
	r.trialIsNext, r.overtaken = false, false
	switch {
	case result.cause == "":
		r.delay, r.overtaken = 0, index > 0
		return delivered
	case index > 0:
		r.trials++
	case patience > 0 && wasOvertaken:
		r.due = now.Add(result.retryAfter)
		return dropped
	case patience > 0:
		r.failures++
		r.trialIsNext = r.failures >= patience && pending > 1
	}
	if r.trialIsNext {
		r.due = now.Add(result.retryAfter)
		return kept
	}
	r.delay = min(max(2*r.delay, firstDelay), longestDelay)
	r.due = now.Add(max(r.delay, result.retryAfter))
	return kept
}
