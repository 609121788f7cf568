package local

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// copies reads and writes the spoke's own Assignments. A read includes this process's writes, however far the cache is behind.
// What it returns must not be changed.
type copies struct {
	// cached reads from the cache, and live from the API server.
	cached client.Client
	live   client.Reader

	// mu keeps a read from getting a state from the cache just before another read forgets the write that follows it.
	mu      sync.Mutex
	written kube.OwnWrites[string, *v1alpha1.Assignment]
	// sent has the spec of each copy's last write, until the watch tells of it.
	sent sync.Map
}

func copyKey(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: names.SystemNamespace, Name: name}
}

// peek returns a copy, or nil. It makes no request.
func (c *copies) peek(ctx context.Context, name string) (*v1alpha1.Assignment, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	stored := &v1alpha1.Assignment{}
	if err := c.cached.Get(ctx, copyKey(name), stored, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		stored = nil
	} else if err != nil {
		return nil, err
	}
	return c.written.Get(name, stored), nil
}

// get is peek, but first asks the API server what has come of a write that failed.
func (c *copies) get(ctx context.Context, name string) (*v1alpha1.Assignment, error) {
	err := c.written.Confirm(func(doubted string) bool { return doubted == name }, func(string) error {
		known, err := c.peek(ctx, name)
		if err != nil {
			return err
		}
		stored := &v1alpha1.Assignment{}
		if err = c.live.Get(ctx, copyKey(name), stored); err == nil {
			c.written.Put(name, stored)
		} else if apierrors.IsNotFound(err) && known != nil {
			c.written.Drop(name, known)
		}
		return client.IgnoreNotFound(err)
	})
	if err != nil {
		return nil, err
	}
	return c.peek(ctx, name)
}

// write stores a spec in a copy, which it creates if that has no UID. The write holds only for the state that was read, so one
// that arrives late cannot undo a later one.
func (c *copies) write(ctx context.Context, stored *v1alpha1.Assignment, spec v1alpha1.AssignmentSpec) (_ *v1alpha1.Assignment, err error) {
	written := &v1alpha1.Assignment{ObjectMeta: *stored.ObjectMeta.DeepCopy(), Spec: *spec.DeepCopy()}
	c.sent.Store(stored.Name, &spec)
	if stored.UID == "" {
		err = c.cached.Create(ctx, written, assignment.Strictly)
	} else {
		written.ManagedFields = assignment.Untracked()
		err = c.cached.Update(ctx, written, assignment.Strictly)
	}
	if err != nil {
		c.sent.Delete(stored.Name)
		c.written.Doubt(stored.Name)
		return nil, err
	}
	written.ManagedFields = nil
	c.written.Put(stored.Name, written)
	return written, nil
}

// news takes in an event of the watch, and reports whether it brings an order that no pass has had.
func (c *copies) news(before, after *v1alpha1.Assignment) bool {
	if after == nil {
		c.sent.Delete(before.Name)
		c.written.Drop(before.Name, before)
		return true
	}
	item, _ := c.sent.Load(after.Name)
	if sent, is := item.(*v1alpha1.AssignmentSpec); is && equality.Semantic.DeepEqual(*sent, after.Spec) {
		c.sent.CompareAndDelete(after.Name, sent)
		return false
	}
	return OrderChanged(before, after)
}

// Stored returns the spoke's own copy of an Assignment, or nil. It must not be changed.
func (r *Runner) Stored(ctx context.Context, name string) (*v1alpha1.Assignment, error) {
	return r.copies.get(ctx, name)
}

// Discard deletes a copy.
func (r *Runner) Discard(ctx context.Context, stored *v1alpha1.Assignment) error {
	object := &v1alpha1.Assignment{ObjectMeta: metav1.ObjectMeta{Namespace: stored.Namespace, Name: stored.Name}}
	if err := kube.Delete(ctx, r.copies.cached, object, client.Preconditions{UID: &stored.UID}); err != nil {
		r.copies.written.Doubt(stored.Name)
		return err
	}
	r.copies.written.Drop(stored.Name, stored)
	return nil
}

// OrderChanged reports whether a change to a copy, in which either side may be nil, is more than a change of its ledger.
func OrderChanged(before, after *v1alpha1.Assignment) bool {
	return before == nil || after == nil || before.UID != after.UID || !sameOrder(before.Spec, after.Spec)
}

func sameOrder(a, b v1alpha1.AssignmentSpec) bool {
	a.Record, b.Record = "", ""
	return equality.Semantic.DeepEqual(a, b)
}
