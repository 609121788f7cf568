// Package revision turns a resource and the hub objects that it names into revisions, and keeps their history.
package revision

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/names"
	"nave.dev/nave/internal/parcel"
	"nave.dev/nave/pkg/kinds"
	"nave.dev/nave/pkg/placement"
)

// Reasons of the Problems that arise here.
const (
	reasonSourceNotAllowed  = "SourceNotAllowed"
	reasonEmptyContent      = "EmptyContent"
	reasonHistoryUnreadable = "HistoryUnreadable"
)

const nameDigits = 10

// Revision is one version of a resource's content. It is not safe for concurrent use.
type Revision struct {
	// Name is the hash of the content.
	Name string
	// Number rises with each revision that becomes the newest. It is zero before the revision is stored.
	Number  int64
	Created time.Time
	// Demand is what the resource asked for when this revision was last the newest.
	Demand kinds.Demand

	shelf   parcel.Shelf
	reader  client.Reader
	payload v1alpha1.Payload
	// loaded is nil until the content is needed.
	loaded *loaded
}

// loaded is a revision's content, and what has been learnt from it.
type loaded struct {
	content  kinds.Content
	matchers []placement.Matcher
	// outcomes remembers each variant's rendering but for its objects, which may be large.
	outcomes map[Variant]outcome
}

type outcome struct {
	units map[string]string
	err   error
}

// Variant says which of a revision's overrides apply to a cluster, as indexes separated by commas.
type Variant string

func (v Variant) indexes() []int {
	var indexes []int
	for field := range strings.SplitSeq(string(v), ",") {
		if index, err := strconv.Atoi(field); err == nil {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

func shelfOf(id v1alpha1.ResourceID) parcel.Shelf {
	return parcel.Shelf{Holder: parcel.RevisionsOf(id), Namespace: Namespace(id)}
}

// Namespace returns where a resource's revisions are kept.
func Namespace(id v1alpha1.ResourceID) string {
	if id.Namespace == "" {
		return names.SystemNamespace
	}
	return id.Namespace
}

// newRevision names content. Its sources must be in a fixed order.
func newRevision(id v1alpha1.ResourceID, content kinds.Content) (*Revision, error) {
	revision := &Revision{shelf: shelfOf(id)}
	if err := revision.hold(content); err != nil {
		return nil, err
	}
	sealed, err := revision.seal()
	if err != nil {
		return nil, err
	}
	revision.payload = sealed.Payload
	revision.Name = names.Hash(nameDigits, []byte(sealed.Payload.Inline), []byte(strings.Join(sealed.Payload.Parts, ",")))
	return revision, nil
}

func (r *Revision) hold(content kinds.Content) error {
	held := &loaded{content: content, outcomes: map[Variant]outcome{}}
	for i, override := range content.Overrides {
		matcher, err := placement.NewMatcher(override.Match)
		if err != nil {
			return &kinds.Problem{Reason: kinds.ReasonInvalidOverride, Message: fmt.Sprintf("overrides[%d]: %v", i, err)}
		}
		held.matchers = append(held.matchers, matcher)
	}
	r.loaded = held
	return nil
}

func (r *Revision) seal() (parcel.Sealed, error) {
	spec, err := json.Marshal(r.loaded.content)
	if err != nil {
		return parcel.Sealed{}, fmt.Errorf("encode a revision: %w", err)
	}
	return sealOrRefuse(r.shelf.Holder, parcel.Parcel{Spec: spec, Objects: r.loaded.content.Sources})
}

func sealOrRefuse(holder parcel.Holder, content parcel.Parcel) (parcel.Sealed, error) {
	sealed, err := parcel.Seal(holder, content)
	if err != nil {
		return sealed, &kinds.Problem{Reason: kinds.ReasonInvalidManifest, Message: err.Error()}
	}
	return sealed, nil
}

func (r *Revision) load(ctx context.Context) error {
	if r.loaded != nil {
		return nil
	}
	var content kinds.Content
	sources, err := read(ctx, r.reader, r.shelf, r.payload, "revision "+r.Name, &content)
	if err != nil {
		return err
	}
	content.Sources = sources
	return r.hold(content)
}

// read decodes a stored payload's spec, and returns its objects. Content that is lost or damaged is a Problem.
func read[T any](ctx context.Context, hub client.Reader, shelf parcel.Shelf, payload v1alpha1.Payload, what string, spec *T) ([]*unstructured.Unstructured, error) {
	sealed, err := shelf.Fetch(ctx, hub, payload)
	if err != nil && !errors.Is(err, parcel.ErrUnreadable) {
		return nil, err
	}
	var opened parcel.Parcel
	if err == nil {
		opened, err = sealed.Open()
	}
	if err == nil {
		err = parcel.Decode(opened.Spec, spec)
	}
	if err != nil {
		return nil, &kinds.Problem{Reason: reasonHistoryUnreadable, Message: fmt.Sprintf("%s cannot be read: %v", what, err)}
	}
	return opened.Objects, nil
}

// unload frees the content of a stored revision, which can be read again.
func (r *Revision) unload() {
	r.loaded = nil
}

// contentOf returns the content of a stored revision.
func contentOf(ctx context.Context, revision *Revision) (kinds.Content, error) {
	if err := revision.load(ctx); err != nil {
		return kinds.Content{}, err
	}
	return revision.loaded.content, nil
}

// VariantFor says which overrides apply to a cluster.
func (r *Revision) VariantFor(ctx context.Context, cluster *placement.Cluster) (Variant, error) {
	if err := r.load(ctx); err != nil {
		return "", err
	}
	var indexes []string
	for i, matcher := range r.loaded.matchers {
		if matcher.Matches(cluster) {
			indexes = append(indexes, strconv.Itoa(i))
		}
	}
	return Variant(strings.Join(indexes, ",")), nil
}

// Render returns the payload of a variant that VariantFor gave.
func (r *Revision) Render(resource kinds.Resource, variant Variant) (parcel.Sealed, error) {
	if err := r.loaded.outcomes[variant].err; err != nil {
		return parcel.Sealed{}, err
	}
	var sealed parcel.Sealed
	rendering, err := resource.Render(r.loaded.content, variant.indexes())
	if err == nil {
		sealed, err = sealOrRefuse(parcel.SharesOf(resource.ID()), rendering.Parcel)
	}
	r.loaded.outcomes[variant] = outcome{units: rendering.Units, err: err}
	return sealed, err
}

// Units returns the hashes of a variant's units, or why it does not render. It renders only the first time.
func (r *Revision) Units(resource kinds.Resource, variant Variant) (map[string]string, error) {
	if _, known := r.loaded.outcomes[variant]; !known {
		if _, err := r.Render(resource, variant); err != nil {
			return nil, err
		}
	}
	known := r.loaded.outcomes[variant]
	return known.units, known.err
}
