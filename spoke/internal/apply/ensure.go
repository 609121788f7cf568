package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/live"
)

// Result is the state of one object after a pass.
type Result struct {
	health.Verdict
	// Live is the object on the spoke. It is nil if there is none, or if it is somebody else's.
	Live *unstructured.Unstructured
	// Applied says that the spoke has the payload's content, healthy or not.
	Applied bool
	// Drift names the fields that differ and were left so.
	Drift []string
}

// ensureAny is Ensure without the API server's warnings.
func (s *Syncer) ensureAny(ctx context.Context, object *Object, waiting health.Verdict) Result {
	if object.obstacle != nil {
		return Result{Verdict: *object.obstacle}
	}
	var result Result
	var err error
	switch {
	case !s.admitted(object):
		result, err = s.observe(ctx, object, waiting), s.recount(ctx, object)
	case object.Ref.Group == "batch" && object.Ref.Kind == "Job":
		result, err = s.ensureJob(ctx, object)
	default:
		result, err = s.ensure(ctx, object)
	}
	if err != nil {
		// The object's earlier content goes on running, and its replicas still count.
		result = s.observe(ctx, object, s.verdictOn(object, err))
		if s.Generated && s.admitted(object) && refusesContent(err) {
			// If this fails too, the verdict already brings another pass.
			_ = s.recount(ctx, object)
		}
	} else if seen := s.Memory.seen[object.Ref]; seen != nil {
		seen.refusedFrom = time.Time{}
	}
	s.RecheckIn(result.RecheckIn)
	return result
}

// observe returns the given verdict, with the replica counts of what runs under the object's name now.
func (s *Syncer) observe(ctx context.Context, object *Object, verdict health.Verdict) Result {
	result := Result{Verdict: verdict}
	if current, _ := s.Live.Get(ctx, object.resource, object.Ref.Namespace, object.Ref.Name); current != nil && s.owns(current) {
		running := s.Health.Check(ctx, current.Unstructured, nil).Replicas
		result.Live, result.Replicas = current.Unstructured, health.Replicas{Wanted: running.Wanted, Serving: running.Serving, Scheduled: running.Scheduled}
	}
	return result
}

func (s *Syncer) ensure(ctx context.Context, object *Object) (Result, error) {
	current, err := s.lookUp(ctx, object.Ref, object.resource, false)
	if err != nil {
		return Result{}, err
	}
	if current == nil {
		if result, handled := s.deletedByOthers(ctx, object); handled {
			return result, nil
		}
		created, err := s.create(ctx, object)
		if !errors.Is(err, errExists) {
			return s.judge(ctx, object, created, err)
		}
		current = created
	}
	if err := s.checkOwner(current); err != nil {
		return Result{}, err
	}
	switch {
	case current.GetDeletionTimestamp() != nil:
		s.summary.Retry = true
		return Result{Verdict: health.Progressing("is being deleted, and will be created again")}, nil
	case s.Order.Rollback && object.Ref.Kind == "CustomResourceDefinition" && s.managed(current):
		// Objects may have been stored in the newer schema, and the older one would drop their fields.
		return s.judge(ctx, object, current, nil)
	case !s.managed(current) || current.Annotation(v1alpha1.AnnotationHash) != object.content:
		updated, err := s.update(ctx, object, current)
		return s.judge(ctx, object, updated, err)
	}
	return s.keep(ctx, object, current)
}

func (s *Syncer) judge(ctx context.Context, object *Object, current *live.Object, err error) (Result, error) {
	if err != nil {
		return Result{}, err
	}
	known := s.Memory.entries[object.Ref]
	s.notePVCs(known, current, PVCPrefixes(current.Unstructured))
	if s.Rules.Drift == v1alpha1.DriftReport && known.Applied != object.content {
		known.Applied, s.Memory.dirty = object.content, true
	}
	if zero := statesZero(object) && !s.shared(object); known.ZeroReplicas != zero {
		known.ZeroReplicas, s.Memory.dirty = zero, true
	}
	verdict := s.Health.Check(ctx, current.Unstructured, s.Rules.Health)
	if object.Divided != nil {
		verdict = health.Counted(verdict, current.Unstructured, *object.Divided)
	}
	// Only for Kubernetes' own workloads do the counts tell scaling from an update, and a rule may wait for something else.
	ruled := slices.ContainsFunc(s.Rules.Health, func(rule v1alpha1.HealthRule) bool { return rule.Kind == object.Ref.Kind })
	if share, _ := object.replicasIn(object.Unstructured); object.Autoscaled && object.Ref.Group == "apps" && !ruled {
		verdict = health.Autoscaled(verdict, share)
	}
	return Result{Verdict: verdict, Live: current.Unstructured, Applied: true}, nil
}

// Rehearse finds out by dry runs whether the API server would accept all the changes to objects that belong together. It returns
// the verdict on the first object that would be refused, with the object's name. A change of one object alone cannot be left half
// done, and so needs no dry run.
func (s *Syncer) Rehearse(ctx context.Context, objects []*Object) health.Verdict {
	// An object that was admitted and then refused is still to change.
	changed := slices.DeleteFunc(slices.Clone(objects), func(object *Object) bool { return !s.Held(object) && !s.changes(ctx, object) })
	if len(changed) == 1 {
		return health.Healthy()
	}
	for _, object := range changed {
		if object.Ref.Kind == "Job" {
			continue
		}
		current, err := s.lookUp(ctx, object.Ref, object.resource, false)
		if current != nil && !standsIn(current) {
			err = s.checkOwner(current)
			if err == nil {
				_, err = s.send(ctx, object, current, dryRun)
			}
		}
		if changesImmutable(err) {
			err = s.immutable(object, current, err)
		}
		if err != nil {
			return s.verdictOn(object, err).About(object.Ref.String())
		}
	}
	return health.Healthy()
}
