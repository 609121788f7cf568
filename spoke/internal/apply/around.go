package apply

import (
	"context"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/spoke/internal/fields"
	"nave.dev/nave/spoke/internal/live"
)

// maxTrials bounds the dry runs of one search.
const maxTrials = 32

var (
	// oneOf matches how a custom resource's schema refuses a map that sets two alternatives.
	oneOf = regexp.MustCompile(`"([^"]+)" must (?:not )?validate`)
	// overBound matches a complaint about a size. Whoever has set the bound, such as a limit below the manifest's request, has
	// done so on purpose.
	overBound = regexp.MustCompile(`(less|greater) than|must (be )?equal|exceed|^Too (long|many)`)
	// shrinking matches how a webhook or a policy that names no field says that a value can only grow.
	shrinking = regexp.MustCompile(`(?i)shr[iu]nk|decreas|reduc|smaller|lower|less than|grow|increas|expan`)
)

// refusesContent reports whether the API server, a policy or a webhook has refused an object because of its content.
func refusesContent(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || (apierrors.IsForbidden(err) && !overQuota(err) && !lacksRights(err))
}

// wayAround looks for a plan that the API server accepts, after it has refused the manifest because of changes that others have
// made to the object. Only the server knows a kind's rules, so the search uses dry runs. If it finds nothing, wayAround returns
// the refusal.
func (s *Syncer) wayAround(ctx context.Context, object *Object, current *live.Object, plan fields.Plan, refusal error) (fields.Plan, error) {
	seen, attempt := s.memoryOf(object.Ref), [2]string{object.content, current.GetResourceVersion()}
	if seen.hopeless == attempt {
		return fields.Plan{}, refusal
	}
	found := &search{request: s.request(object, dryRun), current: current, plan: plan, refusal: refusal, trials: maxTrials}
	// The search is pointless if a new object could not have the value either, or if the refusal is of any change at all.
	mayGrow := !changesImmutable(refusal) && (len(refusedFields(refusal)) > 0 || refusedFor(refusal, shrinking))
	if raised := found.plan.Raised(); len(raised) > 0 && mayGrow && s.creatable(ctx, object) == nil {
		found.leaveRaised(ctx, raised)
	}
	found.clearObstacles(ctx)
	if found.refusal != nil && found.plan.Sweeps {
		change := found.plan.Change
		change.SpareInstalled = true
		found.try(ctx, change.Plan())
	}
	switch {
	case found.refusal == nil:
		return found.plan, nil
	case found.failure != nil:
		return fields.Plan{}, found.failure
	}
	seen.hopeless = attempt
	return fields.Plan{}, found.refusal
}

// search holds the best plan so far.
type search struct {
	request request
	current *live.Object
	trials  int

	plan fields.Plan
	// refusal is the API server's answer to plan. failure is an error of a dry run that says nothing about the content.
	refusal, failure error
}

// try makes a plan the best one if the API server accepts it, or refuses fewer of its fields.
func (s *search) try(ctx context.Context, plan fields.Plan) bool {
	if s.refusal == nil || s.failure != nil || s.trials == 0 {
		return false
	}
	s.trials--
	_, err := s.request.update(ctx, plan, s.current)
	if err != nil && !refusesContent(err) {
		s.failure = err
		return false
	}
	if fewer := len(refusedFields(err)); err != nil && (fewer == 0 || fewer >= len(refusedFields(s.refusal)) || changesImmutable(err) != changesImmutable(s.refusal)) {
		return false
	}
	s.plan, s.refusal = plan, err
	return true
}

// leaveRaised tries to keep the values that others have raised, since some can only grow. It tries each alone, and then all
// together.
func (s *search) leaveRaised(ctx context.Context, raised []assignment.Path) {
	choices := slices.Collect(slices.Chunk(raised, 1))
	if len(raised) > 1 {
		choices = append(choices, raised)
	}
	for _, paths := range choices {
		if s.refusal == nil || s.trials == 0 {
			return
		}
		wider := s.plan.Change
		wider.Leave = slices.Concat(wider.Leave, paths)
		s.try(ctx, wider.Plan())
	}
}

// clearObstacles removes the fields of other managers that conflict with the manifest's.
func (s *search) clearObstacles(ctx context.Context) {
	if len(refusedFields(s.refusal)) == 0 || changesImmutable(s.refusal) {
		return
	}
	if !s.plan.NeedsWhole {
		// A refusal names a list's items by index, and an apply may sort them differently from the whole object.
		whole := s.plan
		whole.NeedsWhole = true
		if _, err := s.request.update(ctx, whole, s.current); err == nil || len(refusedFields(err)) > 0 {
			s.plan, s.refusal = whole, err
		}
	}
	for cleared := true; cleared; {
		cleared = slices.ContainsFunc(refusedFields(s.refusal), func(field refusedField) bool {
			return !overBound.MatchString(field.complaint) && slices.ContainsFunc(s.plan.Obstacles(field.path), func(obstacle assignment.Path) bool { return s.try(ctx, s.plan.Without(obstacle)) })
		})
	}
}

type refusedField struct {
	path      assignment.Path
	complaint string
}

// refusedFields returns the causes of a refusal that name a field.
func refusedFields(err error) (refused []refusedField) {
	for _, cause := range causesOf(err) {
		field := kube.FieldOf(cause)
		if named := oneOf.FindStringSubmatch(cause.Message); named != nil {
			field = named[1]
		}
		if path, err := assignment.ParsePath(field); err == nil {
			refused = append(refused, refusedField{path, cause.Message})
		}
	}
	return refused
}
