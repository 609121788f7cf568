package fields

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// role is a set of the kinds of field manager.
type role uint8

const (
	// applied is nave, by server-side apply, and patched is nave by any other write.
	applied role = 1 << iota
	patched
	// formerly is nave too, when the object last matched its manifest.
	formerly
	// installer is a tool that makes objects from manifests, such as `kubectl apply` or Helm.
	installer
	// hand is one of kubectl's commands that edit an object.
	hand
	// updater is any other program that updates or patches. It may be a controller, or a person's editor.
	updater
	// controller is any other program that uses server-side apply or a subresource.
	controller
	// remnant stands for the installer of an adopted object, in the fields that the manifest did not state. Like a default, such
	// a field stays until nave drops the map or the item that holds it.
	remnant

	nave   = applied | patched
	others = installer | hand | updater | controller
	// editors can remove a field that is nave's. No apply can.
	editors = installer | hand | updater
)

// remnantManager is the name of the manager with the role remnant.
const remnantManager = "before-adoption"

var installers = []string{
	"kubectl", "kubectl-client-side-apply", "kubectl-last-applied", "kubectl-create", "helm",
	"argocd-controller", "helm-controller", "kustomize-controller", "fleetagent",
	// The API server gives this one all the fields of an object that had no managers.
	"before-first-apply",
}

func (s Snapshot) roleOf(entry metav1.ManagedFieldsEntry) role {
	applies := entry.Operation == metav1.ManagedFieldsOperationApply
	switch {
	case entry.Subresource != "":
		return controller
	case entry.Manager == names.FieldManager && applies:
		return applied
	// The agent patches a namespace's Pod Security level, which is no manifest's to drop.
	case entry.Manager == names.FieldManager && s.Object["kind"] != "Namespace":
		return patched
	case entry.Manager == remnantManager:
		return remnant
	case slices.Contains(installers, entry.Manager):
		return installer
	case applies:
		return controller
	case strings.HasPrefix(entry.Manager, "kubectl-"):
		return hand
	}
	return updater
}

// owners says who manages a field, and each field below it. Since a manager's fields end at a value that is replaced as
// a whole, and name a list's items by their keys, it also tells as much of the kind's schema as a merge needs.
type owners struct {
	element fieldpath.PathElement
	// here has the managers of the field itself, and within also those of the fields below it.
	here, within role
	children     map[string]*owners
}

// unowned stands for any field that has no manager: a default, or what a webhook has added.
var unowned = &owners{}

func ownersOf(current Snapshot, intact *Snapshot) *owners {
	root := &owners{}
	permanent := permanentMaps((&unstructured.Unstructured{Object: current.Object}).GroupVersionKind().Group)
	enter := func(entry metav1.ManagedFieldsEntry, manager role) {
		kube.ManagedBy(entry).Iterate(func(path fieldpath.Path) {
			if name := path[len(path)-1].FieldName; name == nil || !slices.Contains(permanent, *name) || holdsTextAt(path[:len(path)-1]) {
				root.enter(path, manager)
			}
		})
	}
	for _, entry := range current.Managers {
		enter(entry, current.roleOf(entry))
	}
	if intact != nil {
		for _, entry := range intact.Managers {
			if intact.roleOf(entry)&nave != 0 {
				enter(entry, formerly)
			}
		}
	}
	return root
}

// permanentMaps names the maps that always exist in the kinds of an API group. Whoever wrote such a map while it was empty is
// listed as the manager of the map itself, but does not own the defaults and the webhooks' fields in it.
func permanentMaps(group string) []string {
	switch {
	case catalog.IsCustom(group):
		return nil
	case group == "apps":
		return []string{"metadata", "resources", "strategy", "updateStrategy"}
	}
	return []string{"metadata", "resources"}
}

func (o *owners) enter(path fieldpath.Path, manager role) {
	for _, element := range path {
		o.within |= manager
		if o.children == nil {
			o.children = map[string]*owners{}
		}
		name := element.String()
		if o.children[name] == nil {
			o.children[name] = &owners{element: element}
		}
		o = o.children[name]
	}
	o.here |= manager
	o.within |= manager
}

// holdsText reports whether a map's keys are the user's to choose, so that they are neither branches nor defaults.
func (o *owners) holdsText() bool {
	return holdsTextAt(fieldpath.Path{o.element})
}

func holdsTextAt(path fieldpath.Path) bool {
	if len(path) == 0 {
		return false
	}
	name := path[len(path)-1].FieldName
	return name != nil && slices.Contains([]string{"labels", "annotations", "data", "binaryData"}, *name)
}

// suspectInstallers treats every other manager of an object that is being adopted as a possible installer, since nave does not
// know the names of all installers.
func (o *owners) suspectInstallers() {
	if o.here&others != 0 {
		o.here |= installer
	}
	for _, child := range o.children {
		child.suspectInstallers()
	}
}

func (o *owners) child(element fieldpath.PathElement) *owners {
	if child := o.children[element.String()]; child != nil {
		return child
	}
	return unowned
}

func (o *owners) field(name string) *owners {
	return o.child(fieldpath.FieldNameElement(name))
}

// atomic reports whether the field is managed as a whole.
func (o *owners) atomic() bool {
	return o.here != 0 && len(o.children) == 0
}

// some reports whether the managers of the field, or of one below it, pass a test.
func (o *owners) some(test func(role) bool) bool {
	for _, child := range o.children {
		if child.some(test) {
			return true
		}
	}
	return test(o.here)
}
