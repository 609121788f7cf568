package dispatch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/history"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// byOwner indexes Secrets, ConfigMaps and ControllerRevisions by the labels that tie them to a resource, as label=value.
const byOwner = "owner"

// partGrace is how long a part that `nave bundle` printed may wait for the bundle that names it, which is applied
// after it.
const partGrace = 10 * time.Minute

func ownerKeys(object client.Object) (keys []string) {
	for _, label := range []string{assignment.LabelShareOf, assignment.LabelRevisionOf, v1alpha1.LabelPartOf, assignment.LabelGeneratedFor, assignment.LabelInputsOf} {
		if value := object.GetLabels()[label]; value != "" {
			keys = append(keys, label+"="+value)
		}
	}
	return keys
}

func ownedBy(owner assignment.PartOwner) client.MatchingFields {
	return client.MatchingFields{byOwner: owner.Label + "=" + owner.OwnerID}
}

// sweep deletes the objects that have an owner's label, but for those to keep.
func (t *task) sweep(ctx context.Context, kind schema.GroupVersionKind, owner assignment.PartOwner, keep func(*metav1.PartialObjectMetadata) bool) error {
	list := kube.MetadataList(kind)
	if err := t.background.List(ctx, list, ownedBy(owner)); err != nil {
		return err
	}
	objects := make([]*metav1.PartialObjectMetadata, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	if kind == secrets {
		objects = t.memo.sent.List(objects,
			func(part *metav1.PartialObjectMetadata) client.ObjectKey { return client.ObjectKeyFromObject(part) },
			func(part *metav1.PartialObjectMetadata) bool { return part.Labels[owner.Label] != "" })
	}
	var failures []error
	for _, object := range objects {
		object.SetGroupVersionKind(kind)
		if keep(object) {
			continue
		}
		var only client.Preconditions
		if object.UID != "" {
			only.UID = &object.UID
		}
		if err := t.live.Delete(ctx, object, only); client.IgnoreNotFound(err) != nil {
			failures = append(failures, fmt.Errorf("delete the unused %s %s/%s: %w", kind.Kind, object.Namespace, object.Name, err))
			continue
		}
		t.memo.sent.Forget(client.ObjectKeyFromObject(object))
	}
	return errors.Join(failures...)
}

// clean deletes what the resource no longer uses.
func (t *task) clean(ctx context.Context, outcome decide.Outcome) error {
	err := errors.Join(t.sweepMailboxes(ctx), t.sweepHistory(ctx, history.Kept, outcome.InUse))
	if outcome.Revision == nil {
		return err
	}
	sources, _ := t.sources.of(t.ID)
	named := map[assignment.Ref]bool{}
	for _, source := range sources {
		named[assignment.Ref{Kind: source.Kind.Kind, Namespace: source.Namespace, Name: source.Name}] = true
	}
	formerly := t.memo.parts
	t.memo.parts = named
	return errors.Join(err, t.sweepBundleParts(ctx, func(part *metav1.PartialObjectMetadata) bool {
		ref := assignment.Ref{Kind: part.Kind, Namespace: part.Namespace, Name: part.Name}
		remaining := part.CreationTimestamp.Add(partGrace).Sub(t.situation.Now)
		if !named[ref] && !formerly[ref] && remaining > 0 {
			t.recheckAfter(remaining)
			return true
		}
		return named[ref]
	}))
}

// discard deletes all that the hub kept for a resource that is going.
func (t *task) discard(ctx context.Context, uninstalling, all bool) error {
	err := errors.Join(t.sweepHistory(ctx, 0, nil), t.sweep(ctx, secrets, assignment.PartOwner{Label: assignment.LabelInputsOf, OwnerID: names.OwnerID(t.ID)},
		func(inputs *metav1.PartialObjectMetadata) bool {
			_, inMailbox := names.ClusterOf(inputs.Namespace)
			return !inMailbox
		}))
	if !uninstalling {
		err = errors.Join(err, t.sweepBundleParts(ctx, func(*metav1.PartialObjectMetadata) bool { return false }))
	}
	if all {
		// By default generated Secrets stay, as volumes do, since they may be the keys to the volumes' data.
		err = errors.Join(err, t.sweep(ctx, secrets, assignment.PartOwner{Label: assignment.LabelGeneratedFor, OwnerID: names.OwnerID(t.ID)}, t.elsewhere))
	}
	return err
}

// elsewhere reports whether an object is outside a namespaced resource's reach, whatever its labels say.
func (t *task) elsewhere(object *metav1.PartialObjectMetadata) bool {
	return t.ID.Namespace != "" && object.Namespace != t.ID.Namespace
}

func (t *task) sweepMailboxes(ctx context.Context) error {
	assignments := t.assignments.of(t.ID)
	return t.sweep(ctx, secrets, assignment.SharesOf(t.ID), func(part *metav1.PartialObjectMetadata) bool {
		cluster, inMailbox := names.ClusterOf(part.Namespace)
		stored := assignments[cluster]
		return !inMailbox || (stored.Runs() && stored.Spec.Payload != nil && slices.Contains(stored.Spec.Payload.Parts, part.Name))
	})
}

func (t *task) sweepHistory(ctx context.Context, newest int, inUse map[string]bool) error {
	if err := t.keepHistory(history.Prune(ctx, t.live, t.ID, t.memo.history, newest, inUse)); err != nil {
		return err
	}
	var kept []string
	for _, stored := range t.memo.history {
		kept = append(kept, stored.Payload.Parts...)
	}
	return t.sweep(ctx, secrets, assignment.RevisionsOf(t.ID), func(part *metav1.PartialObjectMetadata) bool {
		return part.Namespace != history.Namespace(t.ID) || slices.Contains(kept, part.Name)
	})
}

func (t *task) sweepBundleParts(ctx context.Context, keep func(*metav1.PartialObjectMetadata) bool) error {
	keepOrForeign := func(part *metav1.PartialObjectMetadata) bool { return t.elsewhere(part) || keep(part) }
	var failures []error
	// If `nave bundle` was given no namespace, it has labelled the parts without one, and kubectl has chosen it.
	for _, id := range slices.Compact([]v1alpha1.ResourceID{t.ID, {Kind: t.ID.Kind, Name: t.ID.Name}}) {
		owner := assignment.PartOwner{Label: v1alpha1.LabelPartOf, OwnerID: names.OwnerID(id)}
		failures = append(failures, t.sweep(ctx, secrets, owner, keepOrForeign), t.sweep(ctx, configMaps, owner, keepOrForeign))
	}
	return errors.Join(failures...)
}
