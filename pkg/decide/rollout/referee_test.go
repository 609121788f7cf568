package rollout_test

import (
	"slices"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/rollout"
)

// A referee judges each write by the manual's rules. It knows what the users did and what the spokes really do, and
// takes nothing on trust from the stored state.
type referee struct {
	f *fleet

	// These describe the present rollout.
	revision     string
	approved     map[int]bool
	healthySince map[int]time.Time
	furthest     int
	open         int

	undoneTo string
	proven   map[string]bool
	updating map[*spoke]bool

	// owed holds the spokes whose write a crash has cut off.
	owed map[*spoke]bool
}

func newReferee(f *fleet) *referee {
	r := &referee{f: f, proven: map[string]bool{}, updating: map[*spoke]bool{}, owed: map[*spoke]bool{}}
	r.startOver()
	return r
}

func (r *referee) startOver() {
	r.revision, r.approved, r.healthySince = r.f.in.Revision, map[int]bool{}, map[int]time.Time{}
	r.furthest, r.undoneTo = 0, ""
}

func (r *referee) stages() []v1alpha1.Stage {
	if r.f.in.Spec == nil {
		return []v1alpha1.Stage{{}}
	}
	return append(slices.Clone(r.f.in.Spec.Stages), v1alpha1.Stage{})
}

func (r *referee) count(want func(*spoke) bool) (n int) {
	for _, s := range r.f.spokes {
		if !s.Leaving && want(s) {
			n++
		}
	}
	return n
}

// done reports whether a stage lets the rollout past.
func (r *referee) done(i int, stage v1alpha1.Stage) bool {
	all := r.count(func(s *spoke) bool { return s.Stage == i })
	live := r.count(func(s *spoke) bool { return s.Stage == i && !s.silent })
	well := r.count(func(s *spoke) bool {
		return s.Stage == i && !s.silent && s.Revision == r.revision && s.Health == rollout.Healthy
	})
	cutOff := r.count(func(s *spoke) bool { return s.Stage == i && s.silent && s.Revision == r.revision })
	if well < live || cutOff > 0 && r.f.in.Spec != nil || all > 0 && live == 0 && i >= r.furthest {
		delete(r.healthySince, i)
		return false
	}
	if _, ok := r.healthySince[i]; !ok {
		r.healthySince[i] = r.f.in.Now
	}
	return all == 0 || i < r.furthest || stage.Soak == nil || r.f.in.Now.Sub(r.healthySince[i]) >= stage.Soak.Duration
}

// observe works out how many stages may be written to at this moment.
func (r *referee) observe() {
	r.open = 0
	through := true
	for i, stage := range r.stages() {
		guarded := r.count(func(s *spoke) bool { return s.Stage >= i && s.Revision != r.revision }) > 0
		through = through && (!stage.RequireApproval || r.approved[i] || !guarded)
		if through {
			r.open = i + 1
			if r.count(func(s *spoke) bool { return s.Stage == i }) > 0 {
				r.furthest = max(r.furthest, i)
			}
		}
		through = r.done(i, stage) && through
	}
	live := r.count(func(s *spoke) bool { return !s.silent })
	switch {
	case r.undoneTo != "":
		if live > 0 && live == r.count(func(s *spoke) bool { return !s.silent && s.Revision == r.undoneTo && s.Health == rollout.Healthy }) {
			r.proven[r.undoneTo] = true
		}
		delete(r.proven, r.revision)
	case through && live > 0:
		r.proven[r.revision] = true
	}
	if good := r.f.in.State.GoodRevision; good != "" && !r.proven[good] {
		r.f.t.Fatalf("%s is marked as good, but it was undone or has not been through every stage", good)
	}
}

// judge is called before a spoke is moved to another revision.
func (r *referee) judge(s *spoke, target rollout.Target) {
	t, good := r.f.t, target.Revision == r.f.in.State.GoodRevision
	switch {
	case r.undoneTo != "" && target.Revision == r.undoneTo, good && (s.Revision == "" || target.Rollback):
		return
	case good && s.Revision == r.f.in.State.RecalledRevision:
		return
	case s.Leaving:
		t.Fatalf("%s is leaving, but gets %s", s.Name, target.Revision)
	case r.f.in.Annotations[v1alpha1.AnnotationPaused] != "":
		t.Fatalf("%s gets %s during a pause", s.Name, target.Revision)
	case !good && (target.Revision != r.revision || r.undoneTo != "" || s.Stage >= r.open):
		t.Fatalf("%s of stage %d gets %s, but %d stages are open to %s", s.Name, s.Stage, target.Revision, r.open, r.revision)
	case s.silent && r.f.in.Spec != nil:
		t.Fatalf("%s is silent, but gets %s", s.Name, target.Revision)
	}
	// Finishing a write to a cluster that has since gone down disturbs no more clusters than before.
	disturbed := r.updating[s] || r.owed[s] && s.Revision != "" && s.Health != rollout.Healthy
	r.updating[s] = true
	if disturbed {
		return
	}
	updating := r.count(func(other *spoke) bool { return other.Stage == s.Stage && r.updating[other] })
	if limit := r.stages()[s.Stage].MaxConcurrent; limit != nil && updating > int(*limit) {
		t.Fatalf("with %s, %d clusters of stage %d are updating; the limit is %d", s.Name, updating, s.Stage, *limit)
	}
}
