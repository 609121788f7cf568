package fields

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"nave.dev/nave/pkg/assignment"
)

// rightful returns the fields that others have changed for a good reason, such as a volume that was expanded. nave leaves those as
// they are.
func (c *Change) rightful(root place) (paths []assignment.Path) {
	growing := func(path ...string) []assignment.Path {
		return slices.DeleteFunc(c.raised(root, nil), func(raised assignment.Path) bool {
			return !slices.EqualFunc(raised, path, func(step, wanted string) bool { return step == wanted || wanted == assignment.Every })
		})
	}
	switch c.Manifest.GroupVersionKind().GroupKind().String() {
	case "PersistentVolumeClaim":
		return growing("spec", "resources", "requests", "storage")
	case "PersistentVolume":
		return growing("spec", "capacity", "storage")
	case "StatefulSet.apps":
		// The list is managed as a whole. An apply that stated it would make the grown size look like nave's.
		templates := assignment.Path{"spec", "volumeClaimTemplates"}
		grown := growing("spec", "volumeClaimTemplates", assignment.Every, "spec", "resources", "requests", "storage")
		if at := root.at(templates); len(grown) > 0 && fulfils(at.stored, at.stated) {
			return []assignment.Path{templates}
		}
		return grown
	case "ValidatingWebhookConfiguration.admissionregistration.k8s.io", "MutatingWebhookConfiguration.admissionregistration.k8s.io":
		for i, webhook := range root.field("webhooks").items() {
			if narrowedByAKS(webhook.field("namespaceSelector")) {
				paths = append(paths, assignment.Path{"webhooks", strconv.Itoa(i), "namespaceSelector"})
			}
		}
	}
	return paths
}

// narrowedByAKS reports whether a webhook's selector is the manifest's, with the expressions that AKS adds to exempt its own namespaces.
func narrowedByAKS(selector place) bool {
	stated, _ := fieldOf(selector.stated, "matchExpressions").([]any)
	stored, _ := fieldOf(selector.stored, "matchExpressions").([]any)
	among := func(expressions []any, one any) bool {
		return slices.ContainsFunc(expressions, func(other any) bool { return fulfils(one, other) && fulfils(other, one) })
	}
	lost := slices.ContainsFunc(stated, func(expression any) bool { return !among(stored, expression) })
	added := slices.DeleteFunc(slices.Clone(stored), func(expression any) bool { return among(stated, expression) })
	foreign := slices.ContainsFunc(added, func(expression any) bool {
		key, operator := fieldOf(expression, "key"), fieldOf(expression, "operator")
		return (key != "control-plane" && key != "kubernetes.azure.com/managedby") || (operator != "NotIn" && operator != "DoesNotExist")
	})
	statedLabels, _ := fieldOf(selector.stated, "matchLabels").(map[string]any)
	storedLabels, _ := fieldOf(selector.stored, "matchLabels").(map[string]any)
	return selector.owners.within&nave == 0 && len(added) > 0 && !lost && !foreign && maps.Equal(statedLabels, storedLabels)
}

// fulfils reports whether a stored value has all that a stated one has, with amounts that are at least as high.
func fulfils(stored, stated any) bool {
	switch stated := stated.(type) {
	case map[string]any:
		for name, content := range stated {
			if !empty(content) && !fulfils(fieldOf(stored, name), content) {
				return false
			}
		}
		return true
	case []any:
		items, _ := stored.([]any)
		return slices.EqualFunc(items, stated, fulfils)
	}
	want, wantsAmount := amountOf(stated)
	have, hasAmount := amountOf(stored)
	return reflect.DeepEqual(stored, stated) || (wantsAmount && hasAmount && have.Cmp(want) >= 0)
}

// raised returns the numbers and quantities that are higher on the cluster than in the manifest. If only nave manages a value and
// the manifest has changed, the manifest has lowered the value on purpose, so it does not count, except in a rollback.
func (c *Change) raised(p place, at assignment.Path) (paths []assignment.Path) {
	switch stated := p.stated.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(stated)) {
			field := p.field(name)
			if p.owners.atomic() {
				field.owners = p.owners
			}
			if name != "metadata" {
				paths = append(paths, c.raised(field, append(slices.Clip(at), name))...)
			}
		}
	case []any:
		for i, item := range p.items() {
			paths = append(paths, c.raised(item, append(slices.Clip(at), strconv.Itoa(i)))...)
		}
	default:
		if reflect.DeepEqual(stated, p.stored) || (p.owners.here&nave != 0 && p.owners.here&(others|remnant) == 0 && c.Revised && !c.Rollback) {
			return nil
		}
		want, wantsAmount := amountOf(stated)
		have, hasAmount := amountOf(p.stored)
		if wantsAmount && hasAmount && have.Cmp(want) > 0 {
			return []assignment.Path{at}
		}
	}
	return paths
}

// amount has no exponent, since parsing a quantity with a large one takes minutes.
var amount = regexp.MustCompile(`^[0-9.]{1,24}([numkMGTPE]|[KMGTPE]i)?$`)

func amountOf(content any) (resource.Quantity, bool) {
	text := fmt.Sprint(content)
	if !amount.MatchString(text) {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil
}

// items returns the stated items of a list, each with its stored counterpart.
func (p place) items() (items []place) {
	stated, _ := p.stated.([]any)
	stored, _ := p.stored.([]any)
	managed := p.owners.list()
	for i, j := range managed.pair(stated, stored) {
		item := place{stated: stated[i], owners: unowned}
		if j != none {
			item.stored, item.owners = stored[j], managed.item(stored[j])
		}
		items = append(items, item)
	}
	return items
}

// piledPorts returns the lists in which an early version of nave added a port again with each apply, because the port's protocol
// was empty. Removing the copies would restart the pods.
func piledPorts(root place) (paths []assignment.Path) {
	for _, kind := range []string{"containers", "initContainers"} {
		containers := assignment.Path{"spec", "template", "spec", kind}
		for i, container := range root.at(containers).items() {
			ports := container.field("ports")
			stored, _ := ports.stored.([]any)
			emptyKey := func(name string) bool { return strings.Contains(name, `protocol=""`) }
			if len(stored) > len(ports.items()) && slices.ContainsFunc(slices.Collect(maps.Keys(ports.owners.children)), emptyKey) {
				paths = append(paths, slices.Concat(containers, assignment.Path{strconv.Itoa(i), "ports"}))
			}
		}
	}
	return paths
}
