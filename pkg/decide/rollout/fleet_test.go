package rollout_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/rollout"
)

// reporter is what testing.T and rapid.T share.
type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A spoke is a cluster as it really is. The hub cannot see the health of a silent one.
type spoke struct {
	rollout.Cluster

	silent   bool
	rollback bool
}

// A fleet plays the dispatcher and the spokes.
type fleet struct {
	t      reporter
	in     rollout.Input
	spokes []*spoke
	lost   map[string]bool
	step   rollout.Step
}

// newFleet returns a fleet with no revision yet. Each word of stages[i] is a cluster of stage i.
func newFleet(t reporter, spec *v1alpha1.Rollout, stages ...string) *fleet {
	f := &fleet{t: t, lost: map[string]bool{}}
	f.in = rollout.Input{
		Resource:    v1alpha1.ResourceID{Kind: "App", Namespace: "web", Name: "shop"},
		Spec:        spec,
		Annotations: map[string]string{},
		Kept:        func(revision string) bool { return !f.lost[revision] },
		Now:         time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	for stage, names := range stages {
		for name := range strings.FieldsSeq(names) {
			f.join(name, stage)
		}
	}
	return f
}

// settledOn puts the fleet where a finished rollout leaves it.
func (f *fleet) settledOn(revision string) *fleet {
	f.in.Revision, f.in.State.GoodRevision = revision, revision
	for _, s := range f.spokes {
		s.Revision, s.Health = revision, rollout.Healthy
	}
	f.pass()
	return f
}

func (f *fleet) join(name string, stage int) {
	f.spokes = append(f.spokes, &spoke{Cluster: rollout.Cluster{Name: name, Stage: stage, Since: f.in.Now}})
}

func (f *fleet) spoke(name string) *spoke {
	return f.spokes[slices.IndexFunc(f.spokes, func(s *spoke) bool { return s.Name == name })]
}

// decide computes a step and stores its state as the API would. It also holds Next to being repeatable.
func (f *fleet) decide() {
	f.t.Helper()
	f.in.Clusters = nil
	for _, s := range f.spokes {
		c := s.Cluster
		if s.silent {
			c.Health, c.Cause = rollout.Unknown, ""
		}
		f.in.Clusters = append(f.in.Clusters, c)
	}
	before := f.in.State.DeepCopy()
	f.step = rollout.Next(f.in)
	if diff := cmp.Diff(*before, f.in.State); diff != "" {
		f.t.Fatalf("Next changed its input:\n%s", diff)
	}
	f.in.State, f.in.Resume = f.stored(f.step.State), false
	if diff := cmp.Diff(f.step, rollout.Next(f.in)); diff != "" {
		f.t.Fatalf("the step differs once its state is stored:\n%s", diff)
	}
}

func (f *fleet) stored(state v1alpha1.RolloutState) (out v1alpha1.RolloutState) {
	data, err := json.Marshal(state)
	if err == nil {
		err = json.Unmarshal(data, &out)
	}
	if err != nil {
		f.t.Fatalf("store the state: %v", err)
	}
	return out
}

func (f *fleet) due(s *spoke) bool {
	target, ok := f.step.Targets[s.Name]
	return ok && target.Revision != s.Revision
}

func (f *fleet) write(s *spoke) {
	if target := f.step.Targets[s.Name]; f.due(s) {
		s.Revision, s.rollback = target.Revision, target.Rollback
		s.Health, s.Cause, s.Since = rollout.Progressing, "", f.in.Now
	}
}

func (f *fleet) pass() {
	f.t.Helper()
	f.decide()
	for _, s := range f.spokes {
		f.write(s)
	}
}

func (f *fleet) setHealth(s *spoke, health rollout.Health, cause string) {
	if s.Health == rollout.Healthy {
		s.Since = f.in.Now
	}
	s.Health, s.Cause = health, cause
}

func (f *fleet) setSilent(s *spoke, silent bool) {
	if s.silent && !silent {
		s.Since = f.in.Now
	}
	s.silent = silent
}

func (f *fleet) requestResume() {
	delete(f.in.Annotations, v1alpha1.AnnotationPaused)
	delete(f.in.Annotations, v1alpha1.AnnotationUndo)
	f.in.Resume = true
}

// Each of the following is one event and the pass that it causes.

func (f *fleet) edit(revision string) { f.t.Helper(); f.in.Revision = revision; f.pass() }
func (f *fleet) wait(d time.Duration) { f.t.Helper(); f.in.Now = f.in.Now.Add(d); f.pass() }
func (f *fleet) resume()              { f.t.Helper(); f.requestResume(); f.pass() }
func (f *fleet) pause()               { f.t.Helper(); f.annotate(v1alpha1.AnnotationPaused, "true") }
func (f *fleet) approve(value string) { f.t.Helper(); f.annotate(v1alpha1.AnnotationApproved, value) }
func (f *fleet) undo(value string)    { f.t.Helper(); f.annotate(v1alpha1.AnnotationUndo, value) }
func (f *fleet) silence(name string)  { f.t.Helper(); f.setSilent(f.spoke(name), true); f.pass() }
func (f *fleet) revive(name string)   { f.t.Helper(); f.setSilent(f.spoke(name), false); f.pass() }

func (f *fleet) annotate(key, value string) {
	f.t.Helper()
	f.in.Annotations[key] = value
	f.pass()
}

func (f *fleet) heal(names ...string) {
	f.t.Helper()
	for _, name := range names {
		f.setHealth(f.spoke(name), rollout.Healthy, "")
		f.pass()
	}
}

func (f *fleet) fault(name string, health rollout.Health) {
	f.t.Helper()
	f.setHealth(f.spoke(name), health, "CrashLoopBackOff")
	f.pass()
}

// runs checks every cluster's revision, written as "a=v1 b=v2! c=", where ! marks a rollback.
func (f *fleet) runs(want string) {
	f.t.Helper()
	got := map[string]bool{}
	for _, s := range f.spokes {
		entry := s.Name + "=" + s.Revision
		if s.rollback {
			entry += "!"
		}
		got[entry] = true
	}
	if got := strings.Join(slices.Sorted(maps.Keys(got)), " "); got != want {
		f.t.Fatalf("clusters run %q, want %q; waiting: %s", got, want, f.step.Waiting)
	}
}

func (f *fleet) waitsFor(want string) {
	f.t.Helper()
	if !strings.Contains(f.step.Waiting, want) || f.step.Problem != nil {
		f.t.Fatalf("waiting = %q and problem = %v, want a wait for %q", f.step.Waiting, f.step.Problem, want)
	}
}

func (f *fleet) stalls(reason string, words ...string) {
	f.t.Helper()
	problem := f.step.Problem
	if problem == nil || problem.Reason != reason || f.step.Waiting == "" {
		f.t.Fatalf("problem = %v and waiting = %q, want the reason %s", problem, f.step.Waiting, reason)
	}
	for _, word := range words {
		if !strings.Contains(problem.Message, word) {
			f.t.Fatalf("problem %q lacks %q", problem.Message, word)
		}
	}
}

func (f *fleet) completes(good string) {
	f.t.Helper()
	if s := f.step; s.Waiting != "" || s.Problem != nil || s.State.GoodRevision != good || s.State.FailedRevision != "" {
		f.t.Fatalf("want a complete rollout of %s, got %+v", good, s)
	}
}

func (f *fleet) rechecksIn(want time.Duration) {
	f.t.Helper()
	if got := f.step.RecheckAt.Sub(f.in.Now); got != want {
		f.t.Fatalf("recheck in %s, want %s", got, want)
	}
}

func staged(stages ...v1alpha1.Stage) *v1alpha1.Rollout {
	return &v1alpha1.Rollout{Stages: stages, ProgressDeadline: &metav1.Duration{Duration: time.Minute}}
}

var (
	canary   = v1alpha1.Stage{Name: "canary"}
	soaked   = v1alpha1.Stage{Name: "canary", Soak: &metav1.Duration{Duration: 30 * time.Second}}
	prod     = v1alpha1.Stage{Name: "prod"}
	oneByOne = v1alpha1.Stage{Name: "prod", MaxConcurrent: new(int32(1))}
	gated    = v1alpha1.Stage{Name: "prod", RequireApproval: true}
)
