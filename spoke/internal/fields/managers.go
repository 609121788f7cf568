package fields

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// stated returns the stored fields that the plan's apply states, except those that others have raised.
func (p Plan) stated() *fieldpath.Set {
	// With the label the set is never empty. An empty list of managers would mean no change.
	set := fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "labels", v1alpha1.LabelOwner))
	p.Change.addStated(place{stated: p.Apply.Object, stored: p.root.stored, owners: p.root.owners}, nil, set)
	return set.Difference(identity)
}

// identity has the fields that no manager lists.
var identity = fieldpath.NewSet(
	fieldpath.MakePathOrDie("apiVersion"), fieldpath.MakePathOrDie("kind"),
	fieldpath.MakePathOrDie("metadata", "name"), fieldpath.MakePathOrDie("metadata", "namespace"),
)

func (c *Change) addStated(p place, at fieldpath.Path, set *fieldpath.Set) {
	stated, _ := p.stated.(map[string]any)
	_, isList := p.stated.([]any)
	switch managed := p.owners.list(); {
	case p.stored == nil:
	case len(stated) > 0 && !p.owners.atomic():
		for name := range stated {
			c.addStated(p.field(name), append(slices.Clip(at), fieldpath.FieldNameElement(name)), set)
		}
	case isList && managed.byItem:
		for _, item := range p.items() {
			if item.stored != nil {
				path := append(slices.Clip(at), managed.elementOf(item.stored))
				set.Insert(path)
				c.addStated(item, path, set)
			}
		}
	case isList && p.owners == unowned:
		// Nothing tells whether it has keys.
	case len(c.raised(p, nil)) == 0:
		set.Insert(at)
	}
}

// managers returns the object's managedFields after nave has taken the fields that it states, without the managers for which gone
// returns true. Their other fields go to the remnant manager. With alone, no remaining manager shares a field with nave.
func (p Plan) managers(alone bool, gone func(manager role, shares bool) bool) (managers []metav1.ManagedFieldsEntry) {
	stated, rest := p.stated(), fieldpath.NewSet()
	for _, entry := range p.Change.Current.Managers {
		manager, set := p.Change.Current.roleOf(entry), kube.ManagedBy(entry)
		switch {
		case manager&(applied|remnant) == 0 && !gone(manager, !set.Intersection(stated).Empty()):
			if alone && entry.Subresource == "" {
				entry.FieldsV1 = encode(set.Difference(stated))
			}
			managers = append(managers, entry)
		case manager&nave == 0:
			rest = rest.Union(set.Difference(stated))
		}
	}
	if !rest.Empty() {
		managers = append(managers, p.entry(remnantManager, metav1.ManagedFieldsOperationUpdate, rest))
	}
	return append(managers, p.entry(names.FieldManager, metav1.ManagedFieldsOperationApply, stated))
}

func (p Plan) entry(manager string, operation metav1.ManagedFieldsOperationType, set *fieldpath.Set) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{Manager: manager, Operation: operation, APIVersion: p.Apply.GetAPIVersion(), FieldsType: "FieldsV1", FieldsV1: encode(set)}
}

func encode(set *fieldpath.Set) *metav1.FieldsV1 {
	// A set of paths always encodes.
	encoded, _ := set.ToJSON()
	return metav1.NewFieldsV1(string(encoded))
}

// Adoption returns the managers of an object that nave adopts. nave shares no field with them, since that field would stay
// when the manifest drops it. An unknown manager that applies may be a controller, and keeps its other fields.
func (p Plan) Adoption() []metav1.ManagedFieldsEntry {
	return p.managers(true, func(manager role, shares bool) bool { return manager == installer || (manager&editors != 0 && shares) })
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
