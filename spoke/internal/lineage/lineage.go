// Package lineage follows owner references, to find what controllers and operators have made for a resource's objects. It asks
// the API server when a user wants to know, so the agent watches nothing more for it.
package lineage

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
)

const (
	// maxDepth is far more than any operator needs, and ends a cycle.
	maxDepth = 8
	// An object's owners hardly ever change, and a followed log asks for them every second.
	remembered  = 4096
	rememberFor = time.Minute
)

// Link is one object in a line of owners.
type Link struct {
	assignment.Ref
	Version string
}

// GroupVersionKind returns the object's kind.
func (l Link) GroupVersionKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: l.Group, Version: l.Version, Kind: l.Kind}
}

// LinkTo names an object by its apiVersion, as an owner reference does.
func LinkTo(apiVersion, kind, namespace, name string) Link {
	of := schema.FromAPIVersionAndKind(apiVersion, kind)
	return Link{Ref: assignment.Ref{Group: of.Group, Kind: kind, Namespace: namespace, Name: name}, Version: of.Version}
}

// Tracer reads the metadata of any object, with the agent's rights.
type Tracer struct {
	reader client.Reader
	mapper meta.RESTMapper
	owners *cache.LRUExpireCache
}

// NewTracer returns a Tracer whose reader asks the API server.
func NewTracer(reader client.Reader, mapper meta.RESTMapper) *Tracer {
	return &Tracer{reader: reader, mapper: mapper, owners: cache.NewLRUExpireCache(remembered)}
}

// Descent returns the line from the nearest ancestor that isRoot accepts down to the object itself, or nil if there is no such
// ancestor. An owner that cannot be read ends its line.
func (t *Tracer) Descent(ctx context.Context, of Link, isRoot func(assignment.Ref) bool) []Link {
	lines, seen := [][]Link{{of}}, map[assignment.Ref]bool{of.Ref: true}
	for ; len(lines) > 0; lines = lines[1:] {
		line := lines[0]
		if isRoot(line[0].Ref) {
			return line
		}
		if len(line) == maxDepth {
			continue
		}
		for _, owner := range t.ownersOf(ctx, line[0]) {
			if !seen[owner.Ref] {
				seen[owner.Ref] = true
				lines = append(lines, append([]Link{owner}, line...))
			}
		}
	}
	return nil
}

// Owned is an object that has owners.
type Owned struct {
	Link
	Owners []Link
}

// List returns the objects of a kind that have owners, in a namespace or in all for "".
func (t *Tracer) List(ctx context.Context, kind schema.GroupVersionKind, namespace string) (links []Owned, _ error) {
	list := kube.MetadataList(kind)
	if err := t.reader.List(ctx, list, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("list %ss: %w", kind.Kind, err)
	}
	for i := range list.Items {
		link := LinkTo(kind.GroupVersion().String(), kind.Kind, list.Items[i].Namespace, list.Items[i].Name)
		if len(list.Items[i].OwnerReferences) > 0 {
			links = append(links, Owned{Link: link, Owners: t.remember(link, list.Items[i].OwnerReferences)})
		}
	}
	return links, nil
}

func (t *Tracer) ownersOf(ctx context.Context, link Link) []Link {
	if known, found := t.owners.Get(link.Ref); found {
		owners, _ := known.([]Link)
		return owners
	}
	object := kube.Metadata(link.GroupVersionKind())
	if err := t.reader.Get(ctx, client.ObjectKey{Namespace: link.Namespace, Name: link.Name}, object); client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
		return nil
	}
	return t.remember(link, object.OwnerReferences)
}

func (t *Tracer) remember(link Link, references []metav1.OwnerReference) (owners []Link) {
	for _, reference := range references {
		owner := LinkTo(reference.APIVersion, reference.Kind, link.Namespace, reference.Name)
		mapping, err := t.mapper.RESTMapping(owner.GroupVersionKind().GroupKind())
		if err != nil {
			continue
		}
		// The reference may name a version that is no longer served.
		owner.Version = mapping.GroupVersionKind.Version
		if mapping.Scope.Name() == meta.RESTScopeNameRoot {
			owner.Namespace = ""
		}
		owners = append(owners, owner)
	}
	t.owners.Add(link.Ref, owners, rememberFor)
	return owners
}
