package gather

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/names"
)

// versions holds, by kind, the objects that some sources were seen to pick, each with its resource version.
type versions map[string]map[string]bool

func kindOf(source kinds.Source) string {
	return source.Kind.GroupKind().String()
}

// expect enters a source's kind, so that the kind has a hash even if the source picks nothing.
func (v versions) expect(source kinds.Source) {
	if v[kindOf(source)] == nil {
		v[kindOf(source)] = map[string]bool{}
	}
}

func (v versions) add(source kinds.Source, object *unstructured.Unstructured) {
	if !feedsBack(source, object) {
		v[kindOf(source)][object.GetNamespace()+"/"+object.GetName()+"@"+object.GetResourceVersion()] = true
	}
}

// hashes has one entry for each kind, so that a reader who may not see Secrets can still check the rest.
func (v versions) hashes() map[string]string {
	if len(v) == 0 {
		return nil
	}
	hashes := map[string]string{}
	for kind, objects := range v {
		var pieces [][]byte
		for _, object := range slices.Sorted(maps.Keys(objects)) {
			pieces = append(pieces, []byte(object))
		}
		hashes[kind] = names.Hash(16, pieces...)
	}
	return hashes
}

// Observe returns what a resource's status.observedSources will hold once the hub has seen its sources as they are now. It
// leaves out, and names, the kinds that the caller may not read.
func (l *Loader) Observe(ctx context.Context, sources []kinds.Source) (hashes map[string]string, forbidden []string, err error) {
	seen := versions{}
	for _, source := range sources {
		if slices.Contains(forbidden, kindOf(source)) {
			continue
		}
		seen.expect(source)
		err := l.read(ctx, source, func(object *unstructured.Unstructured) error {
			seen.add(source, object)
			return nil
		})
		if apierrors.IsForbidden(err) {
			forbidden = append(forbidden, kindOf(source))
			delete(seen, kindOf(source))
		} else if err != nil {
			return nil, nil, err
		}
	}
	return seen.hashes(), forbidden, nil
}
