// Package revision turns a resource and the hub objects that it names into revisions, and keeps their history.
package revision

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/names"
)

// Reasons of the Problems that arise here.
const (
	reasonSourceNotAllowed  = "SourceNotAllowed"
	reasonEmptyContent      = "EmptyContent"
	reasonHistoryUnreadable = "HistoryUnreadable"
)

const (
	nameDigits = 10
	// maxResident is the most content that a revision keeps in memory between passes. Beyond what fits in its
	// ControllerRevision, many small resources could each hold a copy of the same large sources.
	maxResident = 128 << 10
)

// Revision is one version of a resource's content. It is not safe for concurrent use.
type Revision struct {
	// Name is the hash of the content.
	Name string
	// Number rises with each revision that becomes the newest. It is zero before the revision is stored.
	Number  int64
	Created time.Time
	// Demand is what the resource asked for when this revision was last the newest.
	Demand assignment.Demand

	shelf   assignment.PartStore
	reader  client.Reader
	payload v1alpha1.Payload
	// content is nil until it is needed, and again after Shed. bytes is its encoded size.
	content *kinds.Content
	bytes   int
	// learnt is nil until the content has been read once.
	learnt *learnt
	// lost says that the content was shed and could not be read back.
	lost bool
}

// learnt is what has been found out from a revision's content. It is small, however large that is.
type learnt struct {
	matchers []placement.Matcher
	outcomes map[Variant]outcome
}

// outcome has the Facts of a variant, or the Problem with it.
type outcome struct {
	facts Facts
	err   error
}

// Facts is what is remembered of a variant's rendering.
type Facts struct {
	// Units holds a hash of each unit's own content, for a kind that reports on its units one by one.
	Units map[string]string
	Data  kinds.Data
	// Bytes is the size of the payload.
	Bytes int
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

func shelfOf(id v1alpha1.ResourceID) assignment.PartStore {
	return assignment.PartStore{PartOwner: assignment.RevisionsOf(id), Namespace: Namespace(id)}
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
	revision.payload, revision.bytes = sealed.Payload, sealed.Bytes()
	revision.Name = names.Hash(nameDigits, []byte(sealed.Payload.Inline), []byte(strings.Join(sealed.Payload.Parts, ",")))
	return revision, nil
}

func (r *Revision) hold(content kinds.Content) error {
	if r.learnt != nil {
		r.content = &content
		return nil
	}
	held := &learnt{outcomes: map[Variant]outcome{}}
	for i, override := range content.Overrides {
		matcher, err := placement.NewMatcher(override.Match)
		if err != nil {
			return &kinds.Problem{Reason: kinds.ReasonInvalidOverride, Message: fmt.Sprintf("overrides[%d]: %v", i, err)}
		}
		held.matchers = append(held.matchers, matcher)
	}
	r.content, r.learnt = &content, held
	return nil
}

func (r *Revision) seal() (assignment.Encoded, error) {
	spec, err := json.Marshal(r.content)
	if err != nil {
		return assignment.Encoded{}, fmt.Errorf("encode a revision: %w", err)
	}
	return sealOrRefuse(r.shelf.PartOwner, assignment.Content{Spec: spec, Objects: r.content.Sources})
}

func sealOrRefuse(holder assignment.PartOwner, content assignment.Content) (assignment.Encoded, error) {
	sealed, err := assignment.Encode(holder, content)
	if err != nil {
		return sealed, &kinds.Problem{Reason: kinds.ReasonInvalidManifest, Message: err.Error()}
	}
	return sealed, nil
}

func (r *Revision) load(ctx context.Context) error {
	if r.content != nil {
		return nil
	}
	var content kinds.Content
	sources, size, err := read(ctx, r.reader, r.shelf, r.payload, "revision "+r.Name, &content)
	if err != nil {
		_, r.lost = errors.AsType[*kinds.Problem](err)
		return err
	}
	content.Sources, r.bytes = sources, size
	return r.hold(content)
}

// read decodes a stored payload's spec, and returns its objects and its size. Content that is lost or damaged is a Problem.
func read[T any](ctx context.Context, hub client.Reader, shelf assignment.PartStore, payload v1alpha1.Payload, what string, spec *T) ([]*unstructured.Unstructured, int, error) {
	if len(payload.Parts) > 1 {
		if err := EnterLarge(ctx); err != nil {
			return nil, 0, err
		}
	}
	sealed, err := shelf.Fetch(ctx, hub, payload)
	if err != nil && !errors.Is(err, assignment.ErrUnreadable) {
		return nil, 0, err
	}
	var opened assignment.Content
	if err == nil {
		opened, err = sealed.Open()
	}
	if err == nil {
		err = assignment.Decode(opened.Spec, spec)
	}
	if err != nil {
		return nil, 0, &kinds.Problem{Reason: reasonHistoryUnreadable, Message: fmt.Sprintf("%s cannot be read: %v", what, err)}
	}
	return opened.Objects, sealed.Bytes(), nil
}

// unload frees the content of a stored revision, which can be read again.
func (r *Revision) unload() {
	r.content, r.learnt = nil, nil
}

// Shed frees large content, and keeps what was learnt from it. It reports false if the revision is of no further use: its
// content is large and not stored, or was not found where it was stored.
func (r *Revision) Shed() bool {
	if r.bytes <= maxResident {
		return true
	}
	r.content = nil
	return r.reader != nil && !r.lost
}

// contentOf returns the content of a stored revision.
func contentOf(ctx context.Context, revision *Revision) (kinds.Content, error) {
	if err := revision.load(ctx); err != nil {
		return kinds.Content{}, err
	}
	return *revision.content, nil
}

// VariantFor says which overrides apply to a cluster.
func (r *Revision) VariantFor(ctx context.Context, cluster *placement.Cluster) (Variant, error) {
	if r.learnt == nil {
		if err := r.load(ctx); err != nil {
			return "", err
		}
	}
	var indexes []string
	for i, matcher := range r.learnt.matchers {
		if matcher.Matches(cluster) {
			indexes = append(indexes, strconv.Itoa(i))
		}
	}
	return Variant(strings.Join(indexes, ",")), nil
}

// Render returns the payload of a variant that VariantFor gave.
func (r *Revision) Render(ctx context.Context, resource kinds.Resource, variant Variant) (assignment.Encoded, error) {
	if _, err := r.Facts(variant); err != nil {
		return assignment.Encoded{}, err
	}
	var sealed assignment.Encoded
	rendering, err := r.render(ctx, resource, variant)
	if err == nil {
		sealed, err = sealOrRefuse(assignment.SharesOf(resource.ID()), rendering.Content)
		known := r.learnt.outcomes[variant]
		known.facts.Bytes, known.err = sealed.Bytes(), err
		r.learnt.outcomes[variant] = known
	}
	return sealed, err
}

// render learns a variant's Facts, but for its size, or the Problem with it.
func (r *Revision) render(ctx context.Context, resource kinds.Resource, variant Variant) (kinds.Rendering, error) {
	if err := r.load(ctx); err != nil {
		return kinds.Rendering{}, err
	}
	indexes := variant.indexes()
	if slices.ContainsFunc(indexes, func(i int) bool { return i < 0 || i >= len(r.content.Overrides) }) {
		return kinds.Rendering{}, &kinds.Problem{Reason: reasonHistoryUnreadable, Message: fmt.Sprintf("revision %s has no overrides %s", r.Name, variant)}
	}
	var rendering kinds.Rendering
	var err error
	if shut := WithReader(ctx, func(reader *manifest.Reader) { rendering, err = resource.Render(reader, *r.content, indexes) }); shut != nil {
		return kinds.Rendering{}, shut
	}
	r.learnt.outcomes[variant] = outcome{facts: Facts{Units: rendering.Units, Data: kinds.DataOf(rendering.Content.Objects)}, err: err}
	return rendering, err
}

// Knows reports whether a variant has been rendered, with success or not.
func (r *Revision) Knows(variant Variant) bool {
	if r.learnt == nil {
		return false
	}
	_, known := r.learnt.outcomes[variant]
	return known
}

// Facts returns what came of rendering a variant. They are empty unless the revision Knows it.
func (r *Revision) Facts(variant Variant) (Facts, error) {
	if r.learnt == nil {
		return Facts{}, nil
	}
	known := r.learnt.outcomes[variant]
	return known.facts, known.err
}
