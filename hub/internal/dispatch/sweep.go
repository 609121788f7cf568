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
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/names"
)

// byHolder indexes Secrets and ConfigMaps by the labels that tie them to a resource, as label=value.
const byHolder = "holder"

// partGrace is how long a part that `nave bundle` printed may wait for the bundle that names it, which is applied
// after it.
const partGrace = 10 * time.Minute

func holderKeys(object client.Object) (keys []string) {
	for _, label := range []string{assignment.LabelShareOf, assignment.LabelRevisionOf, v1alpha1.LabelPartOf, revision.LabelGeneratedFor} {
		if value := object.GetLabels()[label]; value != "" {
			keys = append(keys, label+"="+value)
		}
	}
	return keys
}

// sweep deletes the objects that a label ties to this resource, but for those to keep.
func (p *pass) sweep(ctx context.Context, kind schema.GroupVersionKind, label string, keep func(*metav1.PartialObjectMetadata) bool) error {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind)
	if err := p.background.List(ctx, list, client.MatchingFields{byHolder: label + "=" + names.OwnerID(p.id)}); err != nil {
		return err
	}
	if kind == secrets {
		list.Items = p.memo.sent.complete(list.Items, label)
	}
	var failures []error
	for i := range list.Items {
		object := &list.Items[i]
		if object.SetGroupVersionKind(kind); keep(object) {
			continue
		}
		var only client.Preconditions
		// A part that the cache lacks has no UID here. Its name is a hash of this resource's.
		if object.UID != "" {
			only.UID = &object.UID
		}
		if err := p.live.Delete(ctx, object, only); client.IgnoreNotFound(err) != nil {
			failures = append(failures, fmt.Errorf("delete the unused %s %s/%s: %w", kind.Kind, object.Namespace, object.Name, err))
			continue
		}
		p.memo.sent.forget(object)
	}
	return errors.Join(failures...)
}

// clean deletes what the resource no longer uses.
func (p *pass) clean(ctx context.Context, outcome decide.Outcome) error {
	err := errors.Join(p.sweepMailboxes(ctx), p.sweepHistory(ctx, revision.Kept, outcome.InUse))
	if outcome.Revision == nil {
		return err
	}
	sources, _ := p.sources.of(p.id)
	named := map[assignment.Ref]bool{}
	for _, source := range sources {
		named[assignment.Ref{Kind: source.Kind.Kind, Namespace: source.Namespace, Name: source.Name}] = true
	}
	formerly := p.memo.parts
	p.memo.parts = named
	return errors.Join(err, p.sweepBundleParts(ctx, func(part *metav1.PartialObjectMetadata) bool {
		ref := assignment.Ref{Kind: part.Kind, Namespace: part.Namespace, Name: part.Name}
		remaining := part.CreationTimestamp.Add(partGrace).Sub(p.world.Now)
		if !named[ref] && !formerly[ref] && remaining > 0 {
			p.recheckAfter(remaining)
			return true
		}
		return named[ref]
	}))
}

// discard deletes all that the hub kept for a resource that is going.
func (p *pass) discard(ctx context.Context, uninstalling, all bool) error {
	err := p.sweepHistory(ctx, 0, nil)
	if !uninstalling {
		err = errors.Join(err, p.sweepBundleParts(ctx, func(*metav1.PartialObjectMetadata) bool { return false }))
	}
	if all {
		// Otherwise they stay, as the volumes do whose data they may unlock.
		err = errors.Join(err, p.sweep(ctx, secrets, revision.LabelGeneratedFor, p.elsewhere))
	}
	return err
}

// elsewhere reports whether an object is outside a namespaced resource's reach, whatever its labels claim.
func (p *pass) elsewhere(object *metav1.PartialObjectMetadata) bool {
	return p.id.Namespace != "" && object.Namespace != p.id.Namespace
}

func (p *pass) sweepMailboxes(ctx context.Context) error {
	assignments := p.assignments.of(p.id)
	return p.sweep(ctx, secrets, assignment.LabelShareOf, func(part *metav1.PartialObjectMetadata) bool {
		cluster, inMailbox := names.ClusterOf(part.Namespace)
		stored := assignments[cluster]
		return !inMailbox || (stored.Runs() && stored.Spec.Payload != nil && slices.Contains(stored.Spec.Payload.Parts, part.Name))
	})
}

func (p *pass) sweepHistory(ctx context.Context, newest int, inUse map[string]bool) error {
	if err := p.memo.history.Prune(ctx, p.live, newest, inUse); err != nil {
		return err
	}
	kept := p.memo.history.Parts()
	return p.sweep(ctx, secrets, assignment.LabelRevisionOf, func(part *metav1.PartialObjectMetadata) bool {
		return part.Namespace != revision.Namespace(p.id) || slices.Contains(kept, part.Name)
	})
}

func (p *pass) sweepBundleParts(ctx context.Context, keep func(*metav1.PartialObjectMetadata) bool) error {
	keepOrForeign := func(part *metav1.PartialObjectMetadata) bool { return p.elsewhere(part) || keep(part) }
	return errors.Join(
		p.sweep(ctx, secrets, v1alpha1.LabelPartOf, keepOrForeign),
		p.sweep(ctx, configMaps, v1alpha1.LabelPartOf, keepOrForeign),
	)
}
