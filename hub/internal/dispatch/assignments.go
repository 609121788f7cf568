package dispatch

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/hashicorp/go-multierror"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// parallelWrites bounds the writes of one resource that are under way at once.
const parallelWrites = 16

// mailboxKey identifies an Assignment.
type mailboxKey struct {
	id      v1alpha1.ResourceID
	cluster string
}

// assignments indexes the mailboxes. It takes in the hub's own writes at once, since a decision on a cache that lacked
// them would be made twice, and perhaps differently.
type assignments struct {
	mu         sync.RWMutex
	byResource map[v1alpha1.ResourceID]map[string]*decide.Assignment
	byCluster  map[string]map[v1alpha1.ResourceID]bool
	writes     kube.OwnWrites[mailboxKey, *v1alpha1.Assignment]
}

func newAssignments() *assignments {
	return &assignments{
		byResource: map[v1alpha1.ResourceID]map[string]*decide.Assignment{},
		byCluster:  map[string]map[v1alpha1.ResourceID]bool{},
	}
}

func (a *assignments) of(id v1alpha1.ResourceID) map[string]*decide.Assignment {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return maps.Clone(a.byResource[id])
}

// width counts a resource's Assignments.
func (a *assignments) width(id v1alpha1.ResourceID) int {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return len(a.byResource[id])
}

func (a *assignments) on(cluster string) []v1alpha1.ResourceID {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return slices.Collect(maps.Keys(a.byCluster[cluster]))
}

// each calls a function with each of a cluster's Assignments, in any order.
func (a *assignments) each(cluster string, do func(*decide.Assignment)) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	for id := range a.byCluster[cluster] {
		do(a.byResource[id][cluster])
	}
}

// count returns how many of a cluster's Assignments match.
func (a *assignments) count(cluster string, matches func(*decide.Assignment) bool) (n int32) {
	a.each(cluster, func(stored *decide.Assignment) {
		if matches(stored) {
			n++
		}
	})
	return n
}

// all returns the Assignments of the resources that match, by resource and cluster.
func (a *assignments) all(matches func(v1alpha1.ResourceID) bool) map[v1alpha1.ResourceID]map[string]*decide.Assignment {
	a.mu.RLock()
	defer a.mu.RUnlock()
	all := map[v1alpha1.ResourceID]map[string]*decide.Assignment{}
	for id, byCluster := range a.byResource {
		if matches(id) {
			all[id] = maps.Clone(byCluster)
		}
	}
	return all
}

// put takes in a state of an Assignment, unless a later one is known.
func (a *assignments) put(cluster string, stored *v1alpha1.Assignment) {
	parsed, id := decide.Parse(stored), stored.Spec.Resource
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.writes.Put(mailboxKey{id, cluster}, stored) {
		return
	}
	for _, sibling := range a.byResource[id] {
		// Most of a resource's Assignments have the same record, and parsed it takes more memory than the rest.
		if sibling.Spec.Record == stored.Spec.Record && reflect.DeepEqual(sibling.Record, parsed.Record) {
			parsed.Record = sibling.Record
		}
		break
	}
	if a.byResource[id] == nil {
		a.byResource[id] = map[string]*decide.Assignment{}
	}
	if a.byCluster[cluster] == nil {
		a.byCluster[cluster] = map[v1alpha1.ResourceID]bool{}
	}
	a.byResource[id][cluster], a.byCluster[cluster][id] = parsed, true
}

func (a *assignments) drop(cluster string, stored *v1alpha1.Assignment) {
	id := stored.Spec.Resource
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.writes.Drop(mailboxKey{id, cluster}, stored) {
		return
	}
	delete(a.byResource[id], cluster)
	if len(a.byResource[id]) == 0 {
		delete(a.byResource, id)
	}
	delete(a.byCluster[cluster], id)
	if len(a.byCluster[cluster]) == 0 {
		delete(a.byCluster, cluster)
	}
}

// confirm asks the API server what has come of a resource's failed writes. It must succeed before the next decision.
func (a *assignments) confirm(ctx context.Context, live client.Reader, id v1alpha1.ResourceID) error {
	return a.writes.Confirm(func(key mailboxKey) bool { return key.id == id }, func(key mailboxKey) error { return a.reread(ctx, live, key) })
}

// refresh asks the same of other resources' failed writes. They stay in doubt, since their own tasks may be starting meanwhile.
func (a *assignments) refresh(ctx context.Context, live client.Reader, matches func(v1alpha1.ResourceID) bool) error {
	for _, key := range a.writes.InDoubt(func(key mailboxKey) bool { return matches(key.id) }) {
		if err := a.reread(ctx, live, key); err != nil {
			return err
		}
	}
	return nil
}

func (a *assignments) reread(ctx context.Context, live client.Reader, key mailboxKey) error {
	known, stored := a.of(key.id)[key.cluster], &v1alpha1.Assignment{}
	switch err := live.Get(ctx, client.ObjectKey{Namespace: names.Mailbox(key.cluster), Name: names.Assignment(key.id)}, stored); {
	case err == nil:
		compact(stored)
		a.put(key.cluster, stored)
	case !apierrors.IsNotFound(err):
		return fmt.Errorf("read the mailbox of %s: %w", key.cluster, err)
	case known != nil:
		a.drop(key.cluster, known.Assignment)
	}
	return nil
}

// change makes every change that it can, so that one mailbox that fails holds up no other. The exception is that shares
// shrink only once all others have grown, since they may be the two ends of a move.
func (a *assignments) change(ctx context.Context, live client.Client, id v1alpha1.ResourceID, decidedOn map[string]*decide.Assignment, all []decide.Change) error {
	writeAll := func(effect decide.Effect) error {
		failures := make([]error, len(all))
		var writes errgroup.Group
		writes.SetLimit(parallelWrites)
		for i, change := range all {
			if change.Effect != effect {
				continue
			}
			writes.Go(func() error {
				if err := a.write(ctx, live, id, decidedOn[change.Cluster], change); err != nil {
					failures[i] = fmt.Errorf("write to the mailbox of %s: %w", change.Cluster, err)
					if !writeback.Refused(err) {
						a.writes.Doubt(mailboxKey{id, change.Cluster})
					}
				}
				return nil
			})
		}
		return multierror.Append(writes.Wait(), failures...).ErrorOrNil()
	}
	err := writeAll(decide.Grows)
	if err == nil {
		err = writeAll(decide.Shrinks)
	}
	return multierror.Append(err, writeAll(decide.Keeps)).ErrorOrNil()
}

func (a *assignments) write(ctx context.Context, live client.Client, id v1alpha1.ResourceID, stored *decide.Assignment, change decide.Change) error {
	object := &v1alpha1.Assignment{ObjectMeta: metav1.ObjectMeta{Namespace: names.Mailbox(change.Cluster), Name: names.Assignment(id)}}
	if change.Spec == nil {
		err := live.Delete(ctx, object, client.Preconditions{UID: &stored.UID, ResourceVersion: &stored.ResourceVersion})
		if err = client.IgnoreNotFound(err); err == nil {
			a.drop(change.Cluster, stored.Assignment)
		}
		return err
	}
	err := assignment.PartStore{PartOwner: assignment.SharesOf(id), Namespace: object.Namespace}.Put(ctx, live, change.Parts)
	switch {
	case err != nil:
	case stored == nil:
		object.Spec = *change.Spec.DeepCopy()
		err = live.Create(ctx, object, assignment.Strictly)
	default:
		err = live.Patch(ctx, object, assignment.ReplaceSpec(stored.Assignment, *change.Spec, stored.ReservesUnder(*change.Spec)), assignment.Strictly)
	}
	if err == nil {
		compact(object)
		a.put(change.Cluster, object)
	}
	return err
}
