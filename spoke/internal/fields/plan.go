// Package fields works out what an update must write, so that an object ends as if it had been created from its manifest
// and keeps what others have added. It is pure.
//
// A server-side apply does that in most cases. It cannot remove a field that has another manager or none, empty a map, or
// hold a list that repeats a key. For those cases a Plan also has the whole object, to be written in one request.
package fields

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"nave.dev/nave/pkg/assignment"
)

// Snapshot is an object as the API server had it.
type Snapshot struct {
	Object   map[string]any
	Managers []metav1.ManagedFieldsEntry
}

// Marks are the labels and annotations that nave adds to an object.
type Marks struct {
	Labels, Annotations map[string]string
}

// On returns a manifest with the marks. The two share all but their metadata.
func (m Marks) On(manifest map[string]any) *unstructured.Unstructured {
	marked := &unstructured.Unstructured{Object: withOwnMetadata(manifest)}
	marked.SetLabels(labels.Merge(marked.GetLabels(), m.Labels))
	marked.SetAnnotations(labels.Merge(marked.GetAnnotations(), m.Annotations))
	return marked
}

func withOwnMetadata(object map[string]any) map[string]any {
	object = maps.Clone(object)
	metadata, _ := object["metadata"].(map[string]any)
	object["metadata"] = maps.Clone(metadata)
	return object
}

// Change is an update that is to be made.
type Change struct {
	Manifest *unstructured.Unstructured
	Marks    Marks
	Current  Snapshot
	// Intact is the object when it last matched its manifest, if that is known.
	Intact *Snapshot
	// Revised says that the manifest has changed. Only then are fields removed that earlier writes have left behind, so that no
	// repair, scaling or upgrade of nave restarts a pod just for that.
	Revised bool
	// Rollback says that the manifest is an earlier one.
	Rollback bool
	// Adopted says that somebody else has made the object.
	Adopted bool
	// SpareInstalled keeps the fields that only an installer manages; see Plan.Sweeps.
	SpareInstalled bool
	// Contested says that somebody else may take the object at any moment.
	Contested bool
	// Leave has the fields that are to stay as they are.
	Leave []assignment.Path
}

// Plan has the two ways to write a Change. It shares values with the Change, so nothing in it may be modified.
type Plan struct {
	// Change is what the plan was worked out from.
	Change Change
	// Apply is what to send in a server-side apply.
	Apply *unstructured.Unstructured
	// Pinned says that Apply is right for this version of the object only, as when it holds stored values.
	Pinned bool
	// NeedsWhole says that an apply would not get there.
	NeedsWhole bool
	// Sweeps says that the object's installer has shared its fields with nave since the adoption, so fields that the manifest has
	// dropped are still there. They cannot be told from fields that the manifest never stated, so both are removed.
	Sweeps bool
	// Cleared names the obstacles that were taken out.
	Cleared []string

	root   place
	merged map[string]any
}

// unswept has the fields that a sweep leaves alone, because they are most likely meant to stay with an installer, or because their
// loss cannot be undone.
var unswept = []assignment.Path{
	{"spec", "replicas"},
	{"metadata", "finalizers"},
	{"metadata", "ownerReferences"},
	{"metadata", "labels", "app.kubernetes.io/managed-by"},
	{"metadata", "annotations", "meta.helm.sh/release-name"},
	{"metadata", "annotations", "meta.helm.sh/release-namespace"},
	{"metadata", "annotations", "helm.sh/resource-policy"},
}

// Plan works out how to write the Change.
func (c Change) Plan() Plan {
	root := place{stated: c.Manifest.Object, stored: c.Current.Object, owners: ownersOf(c.Current, c.Intact)}
	if c.Intact != nil {
		root.intact = c.Intact.Object
	}
	if c.Contested && c.Adopted {
		root.owners.suspectInstallers()
	}
	plan := Plan{Change: c, root: root}
	left := slices.Concat(c.Leave, c.rightful(root))
	if !c.Revised {
		left = append(left, piledPorts(root)...)
	}
	m := merger{Change: &c, removable: applied}
	if c.Revised {
		m.removable |= patched | formerly
		plan.Sweeps = c.Adopted && root.owners.within&remnant == 0 && sharedWithInstaller(root)
	}
	if plan.Sweeps && !c.SpareInstalled && c.Manifest.GroupVersionKind() != corev1.SchemeGroupVersion.WithKind("Secret") {
		m.removable |= installer
		for _, path := range unswept {
			if at := root.at(path); at.stated == nil && at.owners.within&nave == 0 {
				left = append(left, path)
			}
		}
	}

	manifest := func(l *leaver) *unstructured.Unstructured {
		stated := c.Manifest.Object
		for _, path := range left {
			content, _ := l.leave(place{stated: stated, stored: root.stored, owners: root.owners}, path, false)
			stated, _ = content.(map[string]any)
		}
		return c.Marks.On(stated)
	}
	sparing := &leaver{sparing: true}
	plan.Apply = manifest(sparing)
	plan.root.stated = manifest(&leaver{}).Object
	plan.merged, _ = m.merge(plan.root).(map[string]any)
	plan.Pinned, plan.NeedsWhole = sparing.copied || c.Contested, m.beyondApply || plan.Sweeps
	return plan
}

func (p place) at(path assignment.Path) place {
	for _, name := range path {
		p = p.field(name)
	}
	return p
}

// Whole returns the whole object, with its managers and the resource version that it is right for.
func (p Plan) Whole() *unstructured.Unstructured {
	whole := &unstructured.Unstructured{Object: withOwnMetadata(p.merged)}
	whole.SetManagedFields(p.managers(false, func(manager role, _ bool) bool {
		return (manager == patched && p.Change.Revised) || (manager == installer && p.Sweeps)
	}))
	return whole
}

// Raised returns the numbers and quantities that others have raised above the manifest's.
func (p Plan) Raised() []assignment.Path {
	return p.Change.raised(p.root, nil)
}

// Manages reports whether nave is a manager of a field, which must not be within a list.
func (s Snapshot) Manages(path assignment.Path) bool {
	return place{owners: ownersOf(s, nil)}.at(path).owners.here&nave != 0
}
