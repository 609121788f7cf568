package dispatch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/go-multierror"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

const (
	// parallelWrites bounds the writes of one resource that are under way at once.
	parallelWrites = 16
	// rememberedDeletions has to outlast the time for which an event or a response can be on its way.
	rememberedDeletions = 4096
)

// assignments indexes the mailboxes. It takes in the hub's own writes at once, since a decision on a cache that lacked
// them would be made twice, and perhaps differently.
type assignments struct {
	mu         sync.RWMutex
	byResource map[v1alpha1.ResourceID]map[string]*decide.Assignment
	byCluster  map[string]map[v1alpha1.ResourceID]bool
	deleted    *lru.Cache
	// doubts names the clusters to which a resource's last write has failed. It may have been carried out all the same.
	doubts map[v1alpha1.ResourceID][]string
}

func newAssignments() *assignments {
	return &assignments{
		byResource: map[v1alpha1.ResourceID]map[string]*decide.Assignment{},
		byCluster:  map[string]map[v1alpha1.ResourceID]bool{},
		deleted:    lru.New(rememberedDeletions),
		doubts:     map[v1alpha1.ResourceID][]string{},
	}
}

func (a *assignments) of(id v1alpha1.ResourceID) map[string]*decide.Assignment {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return maps.Clone(a.byResource[id])
}

func (a *assignments) on(cluster string) []v1alpha1.ResourceID {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return slices.Collect(maps.Keys(a.byCluster[cluster]))
}

// visit calls a function with each of a cluster's Assignments, in any order.
func (a *assignments) visit(cluster string, each func(*decide.Assignment)) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	for id := range a.byCluster[cluster] {
		each(a.byResource[id][cluster])
	}
}

// count returns how many of a cluster's Assignments match.
func (a *assignments) count(cluster string, matches func(*decide.Assignment) bool) (n int32) {
	a.visit(cluster, func(stored *decide.Assignment) {
		if matches(stored) {
			n++
		}
	})
	return n
}

func (a *assignments) all() map[v1alpha1.ResourceID]map[string]*decide.Assignment {
	a.mu.RLock()
	defer a.mu.RUnlock()
	all := maps.Clone(a.byResource)
	for id, byCluster := range all {
		all[id] = maps.Clone(byCluster)
	}
	return all
}

// put takes in a state of an Assignment, unless a later one is known.
func (a *assignments) put(cluster string, stored *v1alpha1.Assignment) {
	parsed, id := decide.Parse(stored), stored.Spec.Resource
	a.mu.Lock()
	defer a.mu.Unlock()
	if last, gone := a.deleted.Get(stored.UID); gone {
		if version, ok := last.(*metav1.ObjectMeta); ok && !kube.Newer(stored, version) {
			return
		}
	}
	if known := a.byResource[id][cluster]; known != nil && kube.Newer(known, stored) {
		return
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
	a.deleted.Add(stored.UID, &metav1.ObjectMeta{ResourceVersion: stored.ResourceVersion})
	if known := a.byResource[id][cluster]; known == nil || known.UID != stored.UID {
		return
	}
	if delete(a.byResource[id], cluster); len(a.byResource[id]) == 0 {
		delete(a.byResource, id)
	}
	if delete(a.byCluster[cluster], id); len(a.byCluster[cluster]) == 0 {
		delete(a.byCluster, cluster)
	}
}

func (a *assignments) doubt(id v1alpha1.ResourceID, clusters ...string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.doubts[id] = append(a.doubts[id], clusters...)
}

// confirm asks the API server what has come of a resource's failed writes. It must succeed before the next decision.
func (a *assignments) confirm(ctx context.Context, live client.Reader, id v1alpha1.ResourceID) error {
	a.mu.Lock()
	clusters := a.doubts[id]
	delete(a.doubts, id)
	a.mu.Unlock()
	for i, cluster := range clusters {
		known, stored := a.of(id)[cluster], &v1alpha1.Assignment{}
		switch err := live.Get(ctx, client.ObjectKey{Namespace: names.Mailbox(cluster), Name: names.Assignment(id)}, stored); {
		case err == nil:
			stored.ManagedFields = nil
			a.put(cluster, stored)
		case !apierrors.IsNotFound(err):
			a.doubt(id, clusters[i:]...)
			return fmt.Errorf("read the mailbox of %s: %w", cluster, err)
		case known != nil:
			a.drop(cluster, known.Assignment)
		}
	}
	return nil
}

// change makes every change that it can, so that one mailbox that fails holds up no other. Only the shares that shrink
// wait, for all that grow: they may be the two ends of a move.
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
					if !refused(err) {
						a.doubt(id, change.Cluster)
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
	shelf := assignment.PartStore{PartOwner: assignment.SharesOf(id), Namespace: object.Namespace}
	err := shelf.Put(ctx, live, change.Parts)
	switch {
	case err != nil:
	case stored == nil:
		object.Spec = *change.Spec.DeepCopy()
		err = live.Create(ctx, object, assignment.Strictly)
	default:
		err = live.Patch(ctx, object, assignment.ReplaceSpec(stored.Assignment, *change.Spec), assignment.Strictly)
	}
	if err == nil {
		object.ManagedFields = nil
		a.put(change.Cluster, object)
	}
	return err
}
