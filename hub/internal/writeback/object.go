// Package writeback makes the hub's writes to a user's resource: its finalizer, its status and its events.
package writeback

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
)

// errOutdated means that the resource changed or went while the hub was deciding on it.
var errOutdated = errors.New("the resource has changed")

// longestOutdated bounds how long a status is put off while the stored one is about an earlier generation, however busy the hub is.
const longestOutdated = 3 * time.Second

// Writer serves the resources of one controller.
type Writer struct {
	// Live does not read from a cache.
	Live  client.Client
	Cache client.Reader

	written kube.OwnWrites[v1alpha1.ResourceID, *unstructured.Unstructured]
	// delayed has the resources whose status is being put off.
	delayed pace.Holds[v1alpha1.ResourceID]
	// versions has the resource version of each resource's last write, and refusals what Object.Refusal returns.
	versions, refusals sync.Map
}

// Object is one resource during one reconciliation.
type Object struct {
	ID v1alpha1.ResourceID
	// Stored is the resource as it is stored, or nil if it is gone. It is shared with the cache, and must not be changed.
	Stored *unstructured.Unstructured

	writer *Writer
	now    time.Time
}

// Untyped returns an empty resource of a kind. Resources are watched untyped, since a typed list fails as a whole if one
// tenant's spec does not decode.
func Untyped(kind string) *unstructured.Unstructured {
	return kube.Untyped(v1alpha1.GroupVersion.WithKind(kind))
}

// UntypedList returns an empty list of a kind's resources, to be filled from the cache.
func UntypedList(kind string) *unstructured.UnstructuredList {
	return kube.UntypedList(v1alpha1.GroupVersion.WithKind(kind))
}

// Open reads a resource, with the hub's own last write even if the cache lacks that.
func (w *Writer) Open(ctx context.Context, id v1alpha1.ResourceID, now time.Time) (*Object, error) {
	o, cached := &Object{ID: id, writer: w, now: now}, Untyped(id.Kind)
	err := w.Cache.Get(ctx, client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, cached, client.UnsafeDisableDeepCopy)
	if err == nil {
		o.Stored = w.written.Get(id, cached)
	} else if apierrors.IsNotFound(err) {
		w.written.Forget(id)
		w.delayed.End(id)
		w.versions.Delete(id)
		w.refusals.Delete(id)
	}
	return o, client.IgnoreNotFound(err)
}

// Wrote reports whether a state of a resource is the one that the hub wrote last, which needs no reconciliation of its own.
func (w *Writer) Wrote(id v1alpha1.ResourceID, object *unstructured.Unstructured) bool {
	version, has := w.versions.Load(id)
	return has && object != nil && version == object.GetResourceVersion()
}

// Deleting reports whether the resource exists, and is being deleted.
func (o *Object) Deleting() bool {
	return o.Stored != nil && o.Stored.GetDeletionTimestamp() != nil
}

// HasFinalizer reports whether the resource exists, and has nave's finalizer.
func (o *Object) HasFinalizer() bool {
	return o.Stored != nil && slices.Contains(o.Stored.GetFinalizers(), names.Finalizer)
}

// SetFinalizer adds or removes nave's finalizer. If that takes a write, the further operations are part of it.
func (o *Object) SetFinalizer(ctx context.Context, present bool, also ...kube.Operation) error {
	if o.HasFinalizer() == present {
		return nil
	}
	finalizers := slices.DeleteFunc(o.Stored.GetFinalizers(), func(f string) bool { return f == names.Finalizer })
	if present {
		finalizers = append(finalizers, names.Finalizer)
	}
	if err := o.patch(ctx, append(also, kube.Set("/metadata/finalizers", finalizers))...); err != nil {
		return fmt.Errorf("set the finalizer: %w", err)
	}
	return nil
}

// Delay puts a status off, and returns how much longer it is to wait. Reports from many clusters then cost one write, and a
// resource that is ready sooner costs no write for its progress.
func (o *Object) Delay() time.Duration {
	remaining := o.writer.delayed.Remaining(o.ID, o.now)
	outdated := longestOutdated - o.writer.delayed.Waited(o.ID, o.now)
	switch observed, _ := statusOf(o.Stored.Object)["observedGeneration"].(int64); {
	case o.Deleting():
		// A removal takes longer than the usual delay, since a spoke first waits for a bundle that may adopt the objects.
		return outdated
	case observed > 0 && observed < o.Stored.GetGeneration():
		return min(remaining, outdated)
	}
	return remaining
}

// StoreStatus stores the status of a copy of the resource if it has changed, with the events that tell of the change.
func (o *Object) StoreStatus(ctx context.Context, decided client.Object, events []kinds.Event) error {
	o.writer.delayed.End(o.ID)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(decided)
	if err != nil {
		return fmt.Errorf("encode the status: %w", err)
	}
	status, err := o.withRefusal(statusOf(fields))
	if err != nil || reflect.DeepEqual(status, statusOf(o.Stored.Object)) {
		return err
	}
	if err := o.announce(ctx, status, events); err != nil {
		return err
	}
	if err := o.patch(ctx, kube.Set("/status", status)); err != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	o.Emit(ctx, slices.DeleteFunc(slices.Clone(events), func(event kinds.Event) bool { return event.Milestone })...)
	return nil
}

func statusOf(object map[string]any) map[string]any {
	status, _ := object["status"].(map[string]any)
	return status
}

// patch sets the status, or else other fields of the resource, if nothing has changed since the resource was read.
func (o *Object) patch(ctx context.Context, operations ...kube.Operation) (err error) {
	patch := kube.JSONPatch(append(operations, kube.Set("/metadata/resourceVersion", o.Stored.GetResourceVersion()))...)
	written := Untyped(o.ID.Kind)
	written.SetNamespace(o.ID.Namespace)
	written.SetName(o.ID.Name)
	if operations[0].Path == "/status" {
		err = o.writer.Live.Status().Patch(ctx, written, patch)
	} else {
		err = o.writer.Live.Patch(ctx, written, patch)
	}
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return errOutdated
	}
	if err != nil {
		return err
	}
	written.SetManagedFields(nil)
	o.Stored = written
	o.writer.written.Put(o.ID, written)
	o.writer.versions.Store(o.ID, written.GetResourceVersion())
	return nil
}
