// Package workload plays the users of a fleet. It makes seeded changes of every kind, and tells a referee of each first.
package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/soak/internal/dice"
	"nave.dev/nave/e2e/soak/internal/referee"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/pace"
)

const (
	namespace = "soak"
	// writePatience outlasts the restart of an API server on a busy machine.
	writePatience = 5 * time.Minute
)

// User changes one fleet. It is not safe for concurrent use.
type User struct {
	fleet   *rig.Fleet
	referee *referee.Referee
	random  *rand.Rand
	note    func(format string, args ...any)
	changes *dice.Deck[func(context.Context) error]

	// serial numbers versions and names, so that none comes twice.
	serial int
	// slots are the resources that are edited, deleted and made again under one name. oneOffs, the Sessions and runs, get a new name each time.
	slots  []*slot
	staged *slot
	// approveEarly says that the staged App's version may be approved before its stage asks.
	approveEarly bool
	oneOffs      map[string][]v1alpha1.ResourceID
	clusters     map[string]standing
}

// slot is one name, and how to make its next spec.
type slot struct {
	id   v1alpha1.ResourceID
	next func(s *slot) (manifest string, intent referee.Intent)
	// random is its own, since how often it is edited depends on timing, and must not alter the other changes of a seed.
	random *rand.Rand
	// last is the Intent before the next. It has no objects for a resource that is about to be made.
	last referee.Intent
	// broken says that the last spec can never become healthy.
	broken bool
	// exists says that the resource is there now, and made that it has ever been.
	exists, made bool
}

// New returns the User of an empty fleet.
func New(fleet *rig.Fleet, judge *referee.Referee, random *rand.Rand, note func(format string, args ...any)) *User {
	u := &User{
		fleet: fleet, referee: judge, random: random, note: note, changes: dice.NewDeck[func(context.Context) error](random),
		oneOffs: map[string][]v1alpha1.ResourceID{}, clusters: map[string]standing{},
	}
	u.addSlots()
	for _, s := range u.slots {
		if s != u.staged {
			u.changes.Add(func(ctx context.Context) error { return u.edit(ctx, s) }, 2)
		}
	}
	u.changes.Add(u.followRollout, 8)
	u.changes.Add(u.deleteSlot, 2)
	u.changes.Add(u.openSessions, 2)
	u.changes.Add(u.startRun, 3)
	u.changes.Add(u.changeCluster, 4)
	u.changes.Add(u.tidy, 3)
	return u
}

// Change makes one random change.
func (u *User) Change(ctx context.Context) error {
	return u.changes.Draw()(ctx)
}

// Mend asks for what is missing before everything can be healthy: each cluster open, each resource there, and a version
// that works, approved. It touches nothing else, since any edit would wake a resource that nave has forgotten.
//
// Its first call puts every kind of object on every spoke. An agent watches a kind from its first use on, which would
// otherwise look like growth.
func (u *User) Mend(ctx context.Context) error {
	if err := u.prepare(ctx); err != nil {
		return err
	}
	for _, s := range u.slots {
		// Faults can make a good version miss its deadline.
		now := u.referee.Resource(s.id)
		rolledBack := s == u.staged && now != nil && now.Holds(v1alpha1.ConditionStalled) && now.Status.FailedRevision == now.Status.Revision
		if !s.exists || s.broken || rolledBack {
			if err := u.edit(ctx, s); err != nil {
				return err
			}
		}
	}
	if u.oneOffs[assignment.KindWorkflowRun] == nil {
		for _, spoke := range u.fleet.Spokes() {
			if err := u.applyRun(ctx, "placement: "+flow.On(spoke)); err != nil {
				return err
			}
		}
	}
	return u.approve(ctx)
}

// Clear deletes every resource.
func (u *User) Clear(ctx context.Context) error {
	for _, kind := range []string{assignment.KindSession, assignment.KindWorkflowRun} {
		if err := u.endOneOffs(ctx, kind, 0); err != nil {
			return err
		}
	}
	for _, s := range u.slots {
		if err := u.remove(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (u *User) version() string {
	u.serial++
	return "v" + strconv.Itoa(u.serial)
}

func (u *User) edit(ctx context.Context, s *slot) error {
	// A name is not free until its deletion is over.
	if err := u.referee.CatchUp(ctx); err != nil || (!s.exists && u.referee.Resource(s.id) != nil) {
		return err
	}
	manifest, intent := s.next(s)
	intent.ID = s.id
	s.last, s.exists, s.made = intent, true, true
	return u.apply(ctx, manifest, intent)
}

// deleteSlot spares the staged App: made again while its canary is closed, it would have no first stage.
func (u *User) deleteSlot(ctx context.Context) error {
	if s := dice.Pick(u.random, u.slots...); s != u.staged {
		return u.remove(ctx, s)
	}
	return nil
}

func (u *User) remove(ctx context.Context, s *slot) error {
	if !s.exists {
		return nil
	}
	s.last, s.exists = referee.Intent{}, false
	return u.delete(ctx, s.id)
}

func (u *User) apply(ctx context.Context, manifest string, intent referee.Intent) error {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), object); err != nil {
		return fmt.Errorf("parse %s: %w", manifest, err)
	}
	object.SetNamespace(intent.ID.Namespace)
	mark := u.referee.Intend(intent)
	object.SetAnnotations(map[string]string{referee.AnnotationIntent: mark})
	u.note("user: intent %s: %+v", mark, intent)
	return u.insist(ctx, intent.ID.String(), func() error {
		return u.hub().Apply(ctx, client.ApplyConfigurationFromUnstructured(object.DeepCopy()), client.FieldOwner("soak"), client.ForceOwnership)
	})
}

func (u *User) delete(ctx context.Context, id v1alpha1.ResourceID) error {
	u.note("user: intent %s: delete %s", u.referee.Intend(referee.Intent{ID: id, Gone: true}), id)
	return u.insist(ctx, id.String(), func() error {
		// A server that has just started may not know the kind, and says so with a NotFound of another shape.
		err := u.hub().Delete(ctx, named(id))
		if apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) {
			return nil
		}
		return err
	})
}

func (u *User) patch(ctx context.Context, id v1alpha1.ResourceID, patch string) error {
	u.note("user: patch %s: %s", id, patch)
	return u.insist(ctx, id.String(), func() error {
		return u.hub().Patch(ctx, named(id), client.RawPatch(types.MergePatchType, []byte(patch)))
	})
}

// tidy deletes finished Jobs and steps on the spokes, as their admins might.
func (u *User) tidy(ctx context.Context) error {
	for _, litter := range u.referee.Tidy() {
		only := client.Preconditions{UID: new(litter.Object.GetUID())}
		err := u.fleet.Client(litter.Cluster).Delete(ctx, litter.Object, only, client.PropagationPolicy(metav1.DeletePropagationBackground))
		// What is gone already, or on a server that is down, need not be tidied.
		u.note("user: tidy %s on %s: %v", litter.Object.GetName(), litter.Cluster, err)
	}
	return nil
}

// insist repeats a write until it has worked, so that each Intent comes true, and in its turn.
func (u *User) insist(ctx context.Context, what string, write func() error) error {
	deadline := time.Now().Add(writePatience)
	for {
		err := write()
		if err == nil {
			return nil
		}
		if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || time.Now().After(deadline) || !pace.Sleep(ctx, 200*time.Millisecond) {
			return fmt.Errorf("write %s: %w", what, err)
		}
	}
}

func (u *User) hub() client.Client { return u.fleet.Client(testbed.Hub) }

func named(id v1alpha1.ResourceID) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(id.Kind))
	object.SetNamespace(id.Namespace)
	object.SetName(id.Name)
	return object
}
