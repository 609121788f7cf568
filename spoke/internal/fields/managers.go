package fields

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/names"
)

// census sorts the stored fields that a manifest states.
type census struct {
	*Change
	// grown has the fields that are higher than the manifest says, and claimed all others.
	claimed, grown *fieldpath.Set
}

func (p Plan) census(manifest *unstructured.Unstructured) census {
	// With the label the set is never empty. An empty list of managers would mean no change.
	c := census{Change: &p.change, claimed: fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "labels", v1alpha1.LabelOwner)), grown: fieldpath.NewSet()}
	c.count(place{stated: manifest.Object, stored: p.root.stored, owners: p.root.owners}, nil)
	c.claimed = c.claimed.Difference(identity)
	return c
}

// identity has the fields that no manager lists.
var identity = fieldpath.NewSet(
	fieldpath.MakePathOrDie("apiVersion"), fieldpath.MakePathOrDie("kind"),
	fieldpath.MakePathOrDie("metadata", "name"), fieldpath.MakePathOrDie("metadata", "namespace"),
)

func (c census) count(p place, at fieldpath.Path) {
	stated, _ := p.stated.(map[string]any)
	_, isList := p.stated.([]any)
	switch managed := p.owners.list(); {
	case p.stored == nil:
	case len(stated) > 0 && !p.owners.atomic():
		for name := range stated {
			c.count(p.field(name), append(slices.Clip(at), fieldpath.FieldNameElement(name)))
		}
	case isList && managed.byItem:
		for _, item := range p.items() {
			if item.stored != nil {
				path := append(slices.Clip(at), managed.elementOf(item.stored))
				c.claimed.Insert(path)
				c.count(item, path)
			}
		}
	case isList && p.owners == unowned:
		// Nothing tells whether it has keys.
	case len(c.raised(p, nil)) > 0:
		c.grown.Insert(at)
	default:
		c.claimed.Insert(at)
	}
}

// managers returns the object's managers once nave has the fields that it states, and some managers are gone. Their other
// fields then have no manager, so each stays until nave drops the map or the item that holds it.
func (p Plan) managers(gone func(manager role, shares bool) bool) []metav1.ManagedFieldsEntry {
	claimed := p.census(p.Apply).claimed
	managers := slices.DeleteFunc(slices.Clone(p.change.Current.Managers), func(entry metav1.ManagedFieldsEntry) bool {
		manager := p.change.Current.roleOf(entry)
		return manager == applied || gone(manager, !setOf(entry).Intersection(claimed).Empty())
	})
	return append(managers, p.entry(names.FieldManager, metav1.ManagedFieldsOperationApply, claimed))
}

func (p Plan) entry(manager string, operation metav1.ManagedFieldsOperationType, set *fieldpath.Set) metav1.ManagedFieldsEntry {
	entry := metav1.ManagedFieldsEntry{Manager: manager, Operation: operation, APIVersion: p.Apply.GetAPIVersion(), FieldsType: "FieldsV1", FieldsV1: &metav1.FieldsV1{}}
	// A set that was built from paths encodes, and that is JSON.
	encoded, _ := set.ToJSON()
	_ = entry.FieldsV1.UnmarshalJSON(encoded)
	return entry
}

// Adoption returns the managers of an object that nave adopts. Those that have installed it, under whatever name, are gone:
// a field that two managers share would stay when the manifest drops it.
func (p Plan) Adoption() []metav1.ManagedFieldsEntry {
	managers := p.managers(func(manager role, shares bool) bool { return manager == installer || (manager&editors != 0 && shares) })
	// This entry goes on telling that nave has not raised those values.
	if grown := p.census(p.change.Manifest).grown; !grown.Empty() {
		managers = append(managers, p.entry("before-adoption", metav1.ManagedFieldsOperationUpdate, grown))
	}
	return managers
}

// sharedWithInstaller reports whether an installer still manages part of what the manifest states.
func sharedWithInstaller(p place) bool {
	if p.owners.here&installer != 0 || p.owners.within&installer == 0 {
		return p.owners.here&installer != 0
	}
	stated, _ := p.stated.(map[string]any)
	for name := range stated {
		// Whoever adds the first label or annotation manages the map itself.
		if name != "metadata" && sharedWithInstaller(p.field(name)) {
			return true
		}
	}
	return slices.ContainsFunc(p.items(), sharedWithInstaller)
}
