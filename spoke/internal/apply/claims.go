package apply

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/spoke/internal/live"
)

// noteClaims enters the claims of a StatefulSet that nave has made. Those of one that it adopted, or could not have,
// are not its to delete.
func (s *Session) noteClaims(known *entry, current *live.Object) {
	if !s.adopted(current) {
		s.notePrefixes(known, claimPrefixes(current.Unstructured))
	}
}

func (s *Session) notePrefixes(known *entry, prefixes []string) {
	for _, prefix := range prefixes {
		if !slices.Contains(known.ClaimPrefixes, prefix) {
			known.ClaimPrefixes, s.Memory.dirty = append(known.ClaimPrefixes, prefix), true
		}
	}
}

// claimPrefixes returns how the names of a StatefulSet's claims begin.
func claimPrefixes(object *unstructured.Unstructured) (prefixes []string) {
	if object.GroupVersionKind().GroupKind().String() != "StatefulSet.apps" {
		return nil
	}
	templates, _, _ := unstructured.NestedSlice(object.Object, "spec", "volumeClaimTemplates")
	for _, template := range templates {
		fields, _ := template.(map[string]any)
		if name, found, _ := unstructured.NestedString(fields, "metadata", "name"); found {
			prefixes = append(prefixes, name+"-"+object.GetName()+"-")
		}
	}
	return prefixes
}

// visitClaims reports whether a StatefulSet that is gone has left claims, and deletes them if asked to.
func (s *Session) visitClaims(ctx context.Context, known *entry, remove bool) (found bool, err error) {
	resource := corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims")
	claims, err := s.Agent.Resource(resource).Namespace(known.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, fmt.Errorf("list claims: %w", err)
	}
	for i := range claims.Items {
		claim := live.Wrap(&claims.Items[i])
		_, owned := claim.Owner()
		if owned || (remove && catalog.Kept(claim.Unstructured)) || !slices.Contains(known.ClaimPrefixes, ordinal.ReplaceAllString(claim.GetName(), "")) {
			continue
		}
		if found = true; remove {
			if err := s.deleteUnlessClaimed(ctx, resource, claim); err != nil {
				return true, err
			}
		}
	}
	return found, nil
}

// deleteUnlessClaimed leaves a StatefulSet's PersistentVolumeClaim to a bundle that lists it, and has yet to adopt it.
func (s *Session) deleteUnlessClaimed(ctx context.Context, resource schema.GroupVersionResource, claim *live.Object) error {
	claimants, err := s.claimantsOf(ctx, assignment.RefOf(claim.Unstructured))
	if err != nil || len(claimants) > 0 {
		return err
	}
	return s.delete(ctx, resource, claim)
}

var ordinal = regexp.MustCompile(`[0-9]+$`)
