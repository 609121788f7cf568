package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/fields"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/live"
)

const (
	// After freeRepairs in quick succession, something on the spoke must be undoing them, and repairs slow down.
	freeRepairs  = 5
	repairPause  = 10 * time.Second
	repairMemory = 30 * time.Second

	// deleted stands for all the fields of an object that is gone.
	deleted = "(deleted)"
)

// keep finds and handles drift in an object that already has this content. It makes no request while nave's fields are untouched.
// Once they have been touched, a dry run tells what an apply would change.
func (s *Syncer) keep(ctx context.Context, object *Object, current *live.Object) (Result, error) {
	seen, left := s.memoryOf(object.Ref), s.leftHash(ctx, object)
	if seen.left == left && seen.untouched(object, current) {
		seen.intact = current
		return s.judge(ctx, object, current, nil)
	}
	drift := seen.drift
	if seen.driftAt != current.GetResourceVersion() || seen.driftLeft != left {
		rehearsal, err := s.send(ctx, object, current, dryRun)
		switch {
		case changesImmutable(err):
			drift = differences(s.change(ctx, object, current).Plan().Apply, current.Unstructured, false)
		case err != nil:
			return Result{}, err
		default:
			drift = differences(rehearsal.after.Unstructured, rehearsal.before.Unstructured, true)
			if len(drift) == 0 && (rehearsal.whole || rehearsal.after.Fields == rehearsal.before.Fields) {
				s.remember(ctx, object, rehearsal.before)
				return s.judge(ctx, object, rehearsal.before, nil)
			}
		}
	}
	if s.Rules.Drift == v1alpha1.DriftReport {
		if len(drift) > 0 && !slices.Equal(drift, seen.drift) {
			s.announce(ctx, current.Unstructured, object, drift)
		}
		seen.drift, seen.driftAt, seen.driftLeft = drift, current.GetResourceVersion(), left
		result, err := s.judge(ctx, object, current, nil)
		result.Drift = drift
		return result, err
	}
	if verdict, wait := s.paceRepair(seen, drift); wait && len(drift) > 0 {
		return s.observe(ctx, object, verdict), nil
	} else if wait {
		// Only the managers differ, as when a controller sets an ignored field in a list that is managed as a whole.
		s.RecheckIn(verdict.RecheckIn)
		return s.judge(ctx, object, current, nil)
	}
	repaired, err := s.update(ctx, object, current)
	if err == nil && len(drift) > 0 {
		s.announce(ctx, current.Unstructured, object, drift)
	}
	return s.judge(ctx, object, repaired, err)
}

// untouched reports whether nobody has changed a field of nave's since the object was last seen to match its content.
func (seen *objectMemory) untouched(object *Object, current *live.Object) bool {
	if seen.content != object.content || seen.uid != current.GetUID() || seen.intact.Fields != current.Fields {
		return false
	}
	// Some kinds, such as Service, count no generations.
	sameSpec := seen.intact.GetResourceVersion() == current.GetResourceVersion() || (current.GetGeneration() > 0 && seen.intact.GetGeneration() == current.GetGeneration())
	return sameSpec || !fields.Disturbed(snapshotOf(seen.intact), snapshotOf(current))
}

// deletedByOthers reports a missing object as drift. If handled is true, the object must not be created in this pass.
func (s *Syncer) deletedByOthers(ctx context.Context, object *Object) (result Result, handled bool) {
	drift := []string{deleted}
	if s.Rules.Drift == v1alpha1.DriftReport {
		if s.Memory.entries[object.Ref].Applied != object.content {
			return Result{}, false
		}
		// An object that has only lost its label is not in the cache either.
		if found, err := s.fetch(ctx, object.Ref, object.resource); found != nil || err != nil {
			return Result{}, false
		}
		if seen := s.memoryOf(object.Ref); !slices.Equal(seen.drift, drift) {
			seen.drift = drift
			s.announce(ctx, object.Unstructured, object, drift)
		}
		return Result{Verdict: health.Degraded("Drifted", "was deleted, and the drift policy is Report"), Drift: drift}, true
	}
	seen := s.Memory.seen[object.Ref]
	if seen == nil || seen.content != object.content {
		return Result{}, false
	}
	if verdict, wait := s.paceRepair(seen, drift); wait {
		return Result{Verdict: verdict}, true
	}
	seen.content = ""
	s.announce(ctx, object.Unstructured, object, drift)
	return Result{}, false
}

// paceRepair counts a repair, or says that the repair has to wait.
func (s *Syncer) paceRepair(seen *objectMemory, drift []string) (verdict health.Verdict, wait bool) {
	since := s.Health.Clock.Since(seen.repairedAt)
	if since > repairMemory {
		seen.repairs = 0
	}
	if seen.repairs >= freeRepairs && since < repairPause {
		verdict = health.Degraded("Drifted", "something on the cluster keeps changing it: %s", text.List(drift, 5))
		verdict.RecheckIn = repairPause - since
		return verdict, true
	}
	seen.repairs, seen.repairedAt = seen.repairs+1, s.Health.Clock.Now()
	return verdict, false
}

// announce reports drift, in an event on the spoke and to the hub. It names fields, never their values.
func (s *Syncer) announce(ctx context.Context, about *unstructured.Unstructured, object *Object, drift []string) {
	what, outcome := "was changed in "+text.List(drift, 5), "repaired"
	if slices.Equal(drift, []string{deleted}) {
		what = "was deleted"
	}
	if s.Rules.Drift == v1alpha1.DriftReport {
		outcome = "left as it is"
	}
	s.tellOfDrift(ctx, about, fmt.Sprintf("%s %s; %s", object.Ref, what, outcome))
}

func (s *Syncer) tellOfDrift(ctx context.Context, about *unstructured.Unstructured, message string) {
	s.summary.Drift = append(s.summary.Drift, message)
	kube.SendEvent(ctx, s.Client, about, kube.Event{Source: "nave-spoke", Warning: true, Reason: "Drift", Message: message})
}
