package apply

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/live"
)

// fate is how far a removal goes.
type fate int

const (
	// releaseAll deletes nothing.
	releaseAll fate = iota
	// keepData deletes all that is known to hold no data.
	keepData
	// keepClaims deletes all but claims, volumes and CRDs.
	keepClaims
	// deleteAll deletes those too.
	deleteAll
)

// retires reports whether what is left in place stays in the inventory, to be listed, and for DeleteAll to take.
func (f fate) retires() bool {
	return f == keepData || f == keepClaims
}

// removalStep is what a removal does with one object.
type removalStep int

const (
	// forget is for an object that is gone, or somebody else's.
	forget removalStep = iota
	// giveBack takes all of nave's marks off an adopted object.
	giveBack
	// leave releases an object, and spare also keeps it in the inventory.
	leave
	spare
	destroy
)

func (s *Session) stepFor(ctx context.Context, known *entry, current *live.Object, outcome fate) (removalStep, error) {
	switch {
	case current == nil || !s.owns(current):
		return forget, nil
	case s.adopted(current):
		return giveBack, nil
	case outcome == releaseAll || known.IsNamespace():
		return leave, nil
	}
	if spared, err := s.spares(ctx, known, current, outcome); spared || err != nil {
		return spare, err
	}
	return destroy, nil
}

// isFinal reports whether a step loses something that a bundle which claims the object later could not get back: the object,
// the outcome of a Job, which may delete itself, or the PersistentVolumeClaims of a StatefulSet that is gone.
func (step removalStep) isFinal(known *entry, current *live.Object, outcome fate) bool {
	hasOutcome := known.Job != nil && known.Job.finished()
	if current != nil {
		return step != forget && current.GetDeletionTimestamp() == nil && (step == destroy || hasOutcome)
	}
	return hasOutcome || (outcome == deleteAll && len(known.ClaimPrefixes) > 0)
}

// spares reports whether a removal leaves one of the resource's own objects in place, for what it holds or what it asks.
func (s *Session) spares(ctx context.Context, known *entry, current *live.Object, outcome fate) (bool, error) {
	switch {
	case catalog.Kept(current.Unstructured):
		return true, nil
	case outcome == deleteAll && known.Kind == "CustomResourceDefinition" && !catalog.IsCustom(known.Group):
		return s.definesKept(ctx, current)
	case outcome == deleteAll:
		return false, nil
	}
	return known.HoldsData() || known.Retired || (outcome == keepData && catalog.MayHoldData(current.Unstructured)), nil
}

// definesKept reports whether deleting a CRD would take an object with it that asks never to be deleted, or that a
// bundle claims.
func (s *Session) definesKept(ctx context.Context, definition *live.Object) (bool, error) {
	group, _, _ := unstructured.NestedString(definition.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "kind")
	mapping, err := s.Mapper.RESTMapping(schema.GroupKind{Group: group, Kind: kind})
	if meta.IsNoMatchError(err) || definition.GetDeletionTimestamp() != nil {
		return false, nil
	} else if err != nil {
		return false, err
	}
	for options := (metav1.ListOptions{Limit: 100}); ; {
		page, err := s.Agent.Resource(mapping.Resource).List(ctx, options)
		if err != nil {
			return false, client.IgnoreNotFound(fmt.Errorf("list its objects: %w", err))
		}
		for i := range page.Items {
			claimants, err := s.claimantsOf(ctx, assignment.RefOf(&page.Items[i]))
			if err != nil || len(claimants) > 0 || catalog.Kept(&page.Items[i]) {
				return true, err
			}
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return false, nil
		}
	}
}

// unmanagedCustom reports whether the entry is of a custom resource that was left in place, and so may still be running.
func (e *entry) unmanagedCustom() bool {
	return e.Spared && catalog.IsCustom(e.Group)
}

// Retained names what was left in place, the custom resources first. While the share runs it names only those, since the
// claims that it has outgrown cost no more than their storage.
func (s *Session) Retained() (names []string) {
	entries := slices.DeleteFunc(s.Memory.sorted(), func(e *entry) bool {
		return !e.Retired || (s.Order.State == v1alpha1.StateRun && !e.unmanagedCustom())
	})
	slices.SortStableFunc(entries, func(a, b *entry) int { return rank(b.Ref) - rank(a.Ref) })
	for _, known := range entries[:min(len(entries), assignment.MaxRetained)] {
		name := known.String()
		if len(known.ClaimPrefixes) > 0 && !known.Spared {
			name = "the PersistentVolumeClaims of " + name
		}
		names = append(names, text.Clip(name, assignment.MaxObjectName))
	}
	return names
}
