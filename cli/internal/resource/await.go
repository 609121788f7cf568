package resource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/text"
)

// Goal says what a pipeline waits for. The zero value waits until every resource is Ready.
type Goal struct {
	// UntilApproval also accepts a rollout that waits for an approval.
	UntilApproval bool
	// TolerateSilent is how many of a resource's clusters may be silent.
	TolerateSilent int
	// Once looks at each resource as it is, and does not wait.
	Once bool
}

// Result is how a wait has ended.
type Result string

// The results, the worst last.
const (
	ResultReady            Result = "Ready"
	ResultAwaitingApproval Result = "AwaitingApproval"
	ResultProgressing      Result = "Progressing"
	ResultTimedOut         Result = "TimedOut"
	ResultFailed           Result = "Failed"
)

var results = []Result{ResultReady, ResultAwaitingApproval, ResultProgressing, ResultTimedOut, ResultFailed}

// Awaited is how the wait for some resources has ended.
type Awaited struct {
	// Result is the worst of the resources'.
	Result    Result            `json:"result"`
	Resources []AwaitedResource `json:"resources"`
}

// AwaitedResource is the last that was seen of one resource.
type AwaitedResource struct {
	v1alpha1.ResourceID `json:",inline"`

	Result Result `json:"result"`
	// Reason is that of the condition Stalled.
	Reason   string           `json:"reason,omitempty"`
	Message  string           `json:"message,omitempty"`
	Revision string           `json:"revision,omitempty"`
	Summary  v1alpha1.Summary `json:"summary"`
}

var errStalled = errors.New("a resource is stalled")

// Await follows rollouts until each has reached the goal, one is stalled, or ctx's deadline has passed. It calls show with the
// lines and notes that are new, for one resource at a time.
func Await(ctx context.Context, handles []Handle, goal Goal, show func(h Handle, lines, notes []string)) (Awaited, error) {
	var showing sync.Mutex
	awaited := Awaited{Result: ResultReady, Resources: make([]AwaitedResource, len(handles))}
	all, running := errgroup.WithContext(ctx)
	for i, h := range handles {
		seen := &awaited.Resources[i]
		*seen = AwaitedResource{ResourceID: h.ID, Result: ResultProgressing, Message: "the hub did not answer"}
		all.Go(func() error {
			var last Progress
			err := h.FollowRollout(running, func(next Progress) bool {
				showing.Lock()
				defer showing.Unlock()
				show(h, slices.DeleteFunc(slices.Clone(next.Lines), func(line string) bool { return slices.Contains(last.Lines, line) }), next.Notes[len(last.Notes):])
				last, *seen = next, goal.judge(h.ID, next)
				return goal.Once || seen.Result != ResultProgressing
			})
			if err == nil && seen.Result == ResultFailed && !goal.Once {
				return errStalled
			}
			return err
		})
	}
	err := all.Wait()
	timedOut := errors.Is(err, context.DeadlineExceeded)
	if err != nil && !timedOut && !errors.Is(err, errStalled) {
		return Awaited{}, err
	}
	for i := range awaited.Resources {
		seen := &awaited.Resources[i]
		if timedOut && seen.Result == ResultProgressing {
			seen.Result = ResultTimedOut
		}
		awaited.Result = results[max(slices.Index(results, awaited.Result), slices.Index(results, seen.Result))]
	}
	return awaited, nil
}

func (g Goal) judge(id v1alpha1.ResourceID, progress Progress) AwaitedResource {
	seen := AwaitedResource{ResourceID: id, Result: ResultProgressing, Message: progress.Waiting, Revision: progress.Revision, Summary: progress.Summary}
	switch {
	case progress.Stalled != nil:
		seen.Result, seen.Reason, seen.Message = ResultFailed, progress.Stalled.Reason, progress.Stalled.Message
	case progress.Ready:
		seen.Result, seen.Message = ResultReady, ""
	case g.UntilApproval && progress.Gate != "":
		seen.Result, seen.Message = ResultAwaitingApproval, progress.Gate+" waits for an approval"
	case progress.ReadyButSilent && int(progress.Summary.Unknown) <= g.TolerateSilent:
		seen.Result = ResultReady
	}
	return seen
}

// Page says which resources have reached the goal. The others are for an error to name.
func (a Awaited) Page() *page.Page {
	p := &page.Page{}
	for _, seen := range a.Resources {
		switch h := (Handle{ID: seen.ResourceID}); {
		case seen.Result == ResultAwaitingApproval:
			p.Line(page.Plain.F("%s has reached a gate: %s.", h, seen.Message))
		case seen.Result == ResultReady && seen.Message != "":
			p.Line(page.Plain.F("%s is ready, but for %s.", h, text.Count(seen.Summary.Unknown, "silent cluster")))
		case seen.Result == ResultReady:
			p.Line(page.Plain.F("%s is ready.", h))
		}
	}
	return p
}

// Err names the resources that have failed, or else those that were not ready after some time.
func (a Awaited) Err(waited fmt.Stringer) error {
	var failures []string
	for _, seen := range a.Resources {
		switch h := (Handle{ID: seen.ResourceID}); {
		case seen.Result != a.Result:
		case seen.Result == ResultFailed:
			failures = append(failures, fmt.Sprintf("%s is stalled (%s): %s", h, seen.Reason, seen.Message))
		case seen.Result == ResultTimedOut:
			failures = append(failures, fmt.Sprintf("%s is not ready after %s: %s", h, waited, seen.Message))
		}
	}
	if len(failures) == 0 {
		return nil
	}
	return errors.New(strings.Join(failures, "; "))
}
