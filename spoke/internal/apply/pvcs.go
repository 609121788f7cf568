package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/spoke/internal/live"
)

// notePVCs enters the PersistentVolumeClaims of a StatefulSet that nave has created. Those of an adopted StatefulSet are not
// nave's to delete.
func (s *Syncer) notePVCs(known *entry, current *live.Object, prefixes []string) {
	for _, prefix := range prefixes {
		if !s.adopted(current) && !slices.Contains(known.PVCPrefixes, prefix) {
			known.PVCPrefixes, s.Memory.dirty = append(known.PVCPrefixes, prefix), true
		}
	}
}

// PVCPrefixes returns how the names of a StatefulSet's PersistentVolumeClaims begin.
func PVCPrefixes(object *unstructured.Unstructured) (prefixes []string) {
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

// findPVCs reports whether a deleted StatefulSet has left PersistentVolumeClaims. With remove, it deletes them.
func (s *Syncer) findPVCs(ctx context.Context, known *entry, remove bool) (found bool, err error) {
	resource := corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims")
	pvcs, err := s.Agent.Resource(resource).Namespace(known.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, fmt.Errorf("list PersistentVolumeClaims: %w", err)
	}
	for i := range pvcs.Items {
		pvc := live.Wrap(&pvcs.Items[i])
		_, owned := pvc.Owner()
		if owned || (remove && catalog.Kept(pvc.Unstructured)) || !slices.Contains(known.PVCPrefixes, PVCPrefixOf(pvc.GetName())) {
			continue
		}
		found = true
		if remove {
			if err := s.deleteUnlessAdopted(ctx, resource, pvc); err != nil {
				return true, err
			}
		}
	}
	return found, nil
}

// deleteUnlessAdopted deletes a StatefulSet's PersistentVolumeClaim, unless a bundle lists it and is about to adopt it.
func (s *Syncer) deleteUnlessAdopted(ctx context.Context, resource schema.GroupVersionResource, pvc *live.Object) error {
	adopters, err := s.adoptersOf(ctx, assignment.RefOf(pvc.Unstructured))
	if err != nil || len(adopters) > 0 {
		return err
	}
	return s.delete(ctx, resource, pvc)
}

// PVCPrefixOf cuts the ordinal off a PersistentVolumeClaim's name. If a StatefulSet made the claim, one of its PVCPrefixes is left.
func PVCPrefixOf(name string) string {
	return strings.TrimRight(name, "0123456789")
}
