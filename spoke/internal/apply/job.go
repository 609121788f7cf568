package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/live"
	"nave.dev/nave/spoke/internal/pods"
)

// rememberedRuns is how many earlier Jobs' contents a ledger keeps for rollbacks.
const rememberedRuns = 256

// ensureJob runs a Job once for its content. The run is in the ledger before it starts, and its outcome is there before the Job
// may delete itself. So neither a crash nor a missing Job starts the run again.
func (s *Syncer) ensureJob(ctx context.Context, job *Object) (Result, error) {
	known := s.Memory.entries[job.Ref]
	underWay := known.Job != nil && known.Job.UID != "" && !known.Job.Finished()
	current, err := s.lookUp(ctx, job.Ref, job.resource, underWay)
	if err == nil && current != nil {
		err = s.checkOwner(current)
	} else if err == nil {
		err = s.inheritDeletedRun(ctx, job)
	}
	if err != nil {
		return Result{}, err
	}
	run := s.runOf(job, current)
	if !run.Finished() {
		if current, err = s.start(ctx, job, run, current); err != nil {
			return Result{}, err
		}
		if verdict := s.follow(ctx, run, current); !run.Finished() {
			return Result{Verdict: verdict, Live: current.Unstructured, Applied: true}, nil
		}
	}

	result := Result{Verdict: health.CompletedJob(), Applied: true}
	if !run.Complete {
		result.Health, result.Reason, result.Message, result.Replicas.Ready = v1alpha1.HealthFailed, health.ReasonJobFailed, run.Failure, 0
	}
	if current != nil {
		result.Live = current.Unstructured
		err = s.afterRun(ctx, job, run, current)
	}
	return result, err
}

// startedIn reports whether a run has started, and has the Job's present content.
func (o *Object) startedIn(run *assignment.JobRun) bool {
	return run != nil && run.Content == o.content && (run.UID != "" || run.Finished())
}

// runOf returns the run that the Job's content calls for, and begins a new one in the ledger if need be.
func (s *Syncer) runOf(job *Object, current *live.Object) *assignment.JobRun {
	known := s.Memory.entries[job.Ref]
	last, next := known.Job, &assignment.JobRun{Content: job.content, Attempt: s.Order.Attempt}
	switch {
	case last != nil && last.Content == job.content && (last.Failure == "" || last.Attempt == s.Order.Attempt):
		return last
	case last != nil && last.Content == job.content:
		next.Replaces = last.UID
	case s.Order.Rollback && slices.Contains(s.Memory.startedJobs, job.content):
		next.Complete = current == nil || current.Annotation(v1alpha1.AnnotationHash) != job.content
	}
	s.enterRun(known, next)
	return next
}

func (s *Syncer) enterRun(known *entry, run *assignment.JobRun) {
	s.Memory.startedJobs = append(slices.DeleteFunc(s.Memory.startedJobs, func(content string) bool { return content == run.Content }), run.Content)
	s.Memory.startedJobs = s.Memory.startedJobs[max(0, len(s.Memory.startedJobs)-rememberedRuns):]
	known.Job, s.Memory.dirty = run, true
}

// start returns the run's Job, and creates it if the run has never had one. It returns nil if the run's Job is gone.
func (s *Syncer) start(ctx context.Context, job *Object, run *assignment.JobRun, current *live.Object) (*live.Object, error) {
	if run.UID != "" {
		if current != nil && current.GetUID() != run.UID {
			return nil, nil
		}
		return current, nil
	}
	var err error
	held := withoutLifetime(job)
	if current == nil {
		current, err = s.createJob(ctx, held)
	}
	if errors.Is(err, errExists) {
		err = s.checkOwner(current)
	}
	switch {
	case err != nil:
	case s.adopted(current):
		current, err = s.update(ctx, held, current)
	case current.Annotation(v1alpha1.AnnotationHash) != job.content || current.GetUID() == run.Replaces:
		err = s.replace(ctx, held, current)
		if err == nil {
			err = &verdictError{health.Progressing("deleting the previous Job of this name")}
		}
	case !s.managed(current):
		current, err = s.update(ctx, held, current)
	}
	if err == nil {
		run.UID, s.Memory.dirty = current.GetUID(), true
	}
	return current, err
}

func (s *Syncer) createJob(ctx context.Context, job *Object) (*live.Object, error) {
	earlier := s.Health.Pods.Under(job.Ref)
	if slices.ContainsFunc(earlier, func(pod *pods.Pod) bool { return !pod.Finished }) {
		existing, err := s.fetch(ctx, job.Ref, job.resource)
		if err != nil {
			return nil, err
		}
		if existing != nil {
			return existing, errExists
		}
		s.RecheckIn(time.Second)
		return nil, &verdictError{health.Progressing("waiting for the pods of the previous Job of this name to stop")}
	}
	return s.create(ctx, job)
}

// follow judges a run, and enters its outcome in the ledger once it has finished.
func (s *Syncer) follow(ctx context.Context, run *assignment.JobRun, current *live.Object) health.Verdict {
	last := current
	if last == nil {
		last = s.Live.LastSeen(run.UID)
	}
	var verdict health.Verdict
	var complete, failed bool
	if last != nil {
		finished := last.DeepCopy()
		finished.SetDeletionTimestamp(nil)
		verdict = s.Health.Check(ctx, finished, nil)
		complete, failed = health.JobOutcome(finished)
	}
	switch {
	case complete:
		run.Complete = true
	case failed:
		run.Failure = verdict.Message
	case current == nil:
		run.Failure = health.Failed(health.ReasonJobFailed, "was deleted before it had finished; `nave rollout resume %s` runs it again", names.Arguments(s.Owner)).Message
	default:
		return verdict
	}
	s.Memory.dirty = true
	return verdict
}

// afterRun gives a finished Job its ttlSecondsAfterFinished. It also deletes an unfinished Job of a revision that was rolled back.
func (s *Syncer) afterRun(ctx context.Context, job *Object, run *assignment.JobRun, current *live.Object) error {
	if current.GetUID() != run.UID {
		if complete, failed := health.JobOutcome(current.Unstructured); complete || failed || run.UID != "" || s.adopted(current) {
			return nil
		}
		return s.delete(ctx, job.resource, current)
	}
	if !hasLifetime(job.Unstructured) || hasLifetime(current.Unstructured) {
		return nil
	}
	_, err := s.write(ctx, job, current)
	return err
}

func hasLifetime(job *unstructured.Unstructured) bool {
	_, found, _ := unstructured.NestedInt64(job.Object, "spec", "ttlSecondsAfterFinished")
	return found
}

// withoutLifetime returns the Job without ttlSecondsAfterFinished, so that it stays until its outcome is stored.
func withoutLifetime(job *Object) *Object {
	held := *job
	held.Unstructured = job.DeepCopy()
	unstructured.RemoveNestedField(held.Object, "spec", "ttlSecondsAfterFinished")
	return &held
}
