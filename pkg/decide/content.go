package decide

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
)

const (
	// maxVariantBytes bounds the different payloads that overrides make of one revision, since a pass holds them all
	// until it has written them.
	maxVariantBytes = 256 << 20
	// largeVariantBytes is how much of them makes a pass one over large content, however small each is.
	largeVariantBytes = 16 << 20
)

// rendering identifies a payload, which many clusters may share.
type rendering struct {
	revision string
	variant  revision.Variant
}

// payloads is what one pass has rendered. It renders one variant at a time, and keeps only the encoded result.
type payloads struct {
	sealed      map[rendering]assignment.Encoded
	sealedBytes int
	// counted has the variants that are in bytes, which is by revision.
	counted map[rendering]bool
	bytes   map[string]int
}

func newPayloads() payloads {
	return payloads{sealed: map[rendering]assignment.Encoded{}, counted: map[rendering]bool{}, bytes: map[string]int{}}
}

// factsFor returns what is known of a revision's content for a cluster. It renders that only if no pass has yet.
func (p *pass) factsFor(ctx context.Context, from *revision.Revision, cluster *placement.Cluster) (revision.Facts, error) {
	variant, err := from.VariantFor(ctx, cluster)
	if err != nil {
		return revision.Facts{}, err
	}
	return p.factsOf(ctx, from, variant)
}

func (p *pass) factsOf(ctx context.Context, from *revision.Revision, variant revision.Variant) (revision.Facts, error) {
	key := rendering{revision: from.Name, variant: variant}
	if p.payloads.counted[key] {
		return from.Facts(variant)
	}
	if p.payloads.bytes[from.Name] > maxVariantBytes {
		return revision.Facts{}, tooManyVariants()
	}
	if !from.Knows(variant) {
		sealed, err := from.Render(ctx, p.Resource, variant)
		// A new revision is about to be sent, and an older one mostly has been.
		if err == nil && from == p.Draft.Revision {
			err = p.keepPayload(ctx, key, sealed)
		}
		if err != nil {
			return revision.Facts{}, err
		}
	}
	facts, err := from.Facts(variant)
	if err != nil {
		return facts, err
	}
	// The content without overrides has limits of its own.
	if variant != "" {
		p.payloads.bytes[from.Name] += facts.Bytes
	}
	if p.payloads.bytes[from.Name] > maxVariantBytes {
		return revision.Facts{}, tooManyVariants()
	}
	p.payloads.counted[key] = true
	return facts, nil
}

func tooManyVariants() error {
	return &kinds.Problem{Reason: kinds.ReasonInvalidOverride, Message: fmt.Sprintf(
		"the overrides make over %d MiB of different content for the chosen clusters together; "+
			"let more clusters share the same overrides, or put what differs into a smaller resource", maxVariantBytes>>20)}
}

func (p *pass) keepPayload(ctx context.Context, key rendering, sealed assignment.Encoded) error {
	p.payloads.sealed[key] = sealed
	p.payloads.sealedBytes += sealed.Bytes()
	if p.payloads.sealedBytes > largeVariantBytes {
		return revision.EnterLarge(ctx)
	}
	return nil
}

func (p *pass) render(ctx context.Context, from *revision.Revision, variant revision.Variant) (assignment.Encoded, error) {
	if _, err := p.factsOf(ctx, from, variant); err != nil {
		return assignment.Encoded{}, err
	}
	key := rendering{revision: from.Name, variant: variant}
	if sealed, done := p.payloads.sealed[key]; done {
		return sealed, nil
	}
	sealed, err := from.Render(ctx, p.Resource, variant)
	if err != nil {
		return sealed, err
	}
	return sealed, p.keepPayload(ctx, key, sealed)
}

// judgeData works out, for each cluster that still has a copy, what may hold data there. It goes by what that cluster gets
// once its overrides are applied: of the revision that it runs, and of those that it may be sent or sent back to.
func (p *pass) judgeData(ctx context.Context) error {
	revisions := p.releasable()
	if latest := p.History.Latest(); latest != nil {
		revisions[latest.Name] = true
	}
	names := slices.Sorted(maps.Keys(revisions))
	for _, name := range slices.Sorted(maps.Keys(p.Assignments)) {
		stored, cluster := p.Assignments[name], clusterNamed(p.Clusters, name)
		if cluster == nil || stored.Phase() == v1alpha1.PhaseFinished {
			continue
		}
		data, err := p.dataOrdered(ctx, stored)
		for i := 0; err == nil && i < len(names); i++ {
			var other kinds.Data
			other, err = p.dataFor(ctx, p.revisionNamed(names[i]), cluster)
			data = data.Or(other)
		}
		if err != nil {
			return err
		}
		p.data[name] = data
	}
	return nil
}

// holdsData reports whether the newest content without overrides may hold data, or what some cluster has got.
func (p *pass) holdsData() bool {
	// Content that does not render goes nowhere.
	base, _ := p.target.Facts("")
	data := base.Data
	for _, other := range p.data {
		data = data.Or(other)
	}
	return data != kinds.Data{}
}

// dataOrdered assumes the worst of content that cannot be looked at any more.
func (p *pass) dataOrdered(ctx context.Context, stored *Assignment) (kinds.Data, error) {
	ordered := p.revisionNamed(stored.Spec.Revision)
	if !stored.Runs() {
		return kinds.Data{}, nil
	}
	unread := stored.Record.Data.Or(kinds.Data{Unread: true})
	if ordered == nil {
		return unread, nil
	}
	facts, err := p.factsOf(ctx, ordered, stored.Record.Variant)
	if isProblem(err) {
		return unread, nil
	}
	return facts.Data, err
}

// dataFor finds no data in content that cannot be rendered for the cluster, which so never gets it.
func (p *pass) dataFor(ctx context.Context, from *revision.Revision, cluster *placement.Cluster) (kinds.Data, error) {
	if from == nil {
		return kinds.Data{}, nil
	}
	facts, err := p.factsFor(ctx, from, cluster)
	if isProblem(err) {
		return kinds.Data{}, nil
	}
	return facts.Data, err
}

func isProblem(err error) bool {
	_, is := errors.AsType[*kinds.Problem](err)
	return is
}
