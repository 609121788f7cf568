// Package gather reads from the hub all the content that a decision needs: the objects that a resource names, and its stored
// revisions. The hub and `nave plan` share it.
package gather

import (
	"context"
	"encoding/json"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/history"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/source"
)

// largePayloadBytes is how much in rendered payloads counts as large content, however small each of them is.
const largePayloadBytes = 16 << 20

// Loader loads the content for one decision on one resource. It holds parsed content, so it should not outlive the decision.
type Loader struct {
	// Hub must not read from a cache. It writes generated Secrets, so a preview passes a dry-run client.
	Hub client.Client
	// Clusters is the fleet, which a draft asks where a custom resource has its replicas.
	Clusters []*placement.Cluster
	// Watch, if set, is told each source that may be read, before it is.
	Watch func(kinds.Source) error
	// Large, if set, is asked before memory is spent on large content. It must not block: its error stops the loading.
	Large func() error
	Now   time.Time

	// Fetch returns what a bundle's source holds. It need not wait for that, and then reports false. Allowed is what a Bundle may name.
	Fetch   func(context.Context, FetchOrder) (_ Fetched, done bool)
	Allowed source.Allowed
	// Templating, if set, is asked as Large is, before a chart is rendered. Large has to be asked again after it.
	Templating func() error
	// Ask returns what a cluster has for each of a chart's lookups. If it is nil, charts are only previewed, and Guessed says
	// whether one has gone without an answer or a made-up value.
	Ask     func(ctx context.Context, cluster string, lookups []assignment.Lookup) ([]json.RawMessage, error)
	Guessed bool
	// Outputs, if set, outlives the Loader.
	Outputs *Outputs

	// large says that Large has agreed.
	large bool
	// parsed is the revision that was rendered last.
	parsed *revision.Parsed
	// payloadBytes counts the payloads that were kept, and variantBytes all that the clusters' inputs have made of each revision.
	payloadBytes int
	variantBytes map[*revision.Revision]int
}

func (l *Loader) enterLarge() (err error) {
	if l.Large != nil {
		err = l.Large()
	}
	l.large = err == nil
	return err
}

func (l *Loader) reader() *manifest.Reader {
	if l.large || l.Large == nil {
		return &manifest.Reader{}
	}
	return manifest.SmallReader()
}

// WithReader does work that reads manifests. If they prove large, it asks Large, and then does the work again.
func (l *Loader) WithReader(work func(*manifest.Reader) error) error {
	reader := l.reader()
	if err := work(reader); !reader.Outgrown() {
		return err
	}
	if err := l.enterLarge(); err != nil {
		return err
	}
	return work(l.reader())
}

// Supply loads what a decision has asked for into the revisions that it concerns. Its error is one that a retry may mend.
func (l *Loader) Supply(ctx context.Context, resource kinds.Resource, needs []revision.Need) error {
	var charts []*revision.Revision
	ofChart := map[*revision.Revision][]revision.Need{}
	for i, need := range needs {
		if i > 0 && l.variantBytes[need.Revision] > revision.MaxVariantBytes {
			// The decision will find that it has asked for too much. The first need is met all the same, so that it gets further.
			continue
		}
		_, err := l.contentOf(ctx, resource.ID(), need.Revision)
		need.Revision.Unreadable = kinds.AsProblem(err)
		switch {
		case need.Revision.Unreadable != nil:
		case err != nil:
			return err
		case need.OverridesOnly:
		case need.Revision.IsChart():
			if ofChart[need.Revision] == nil {
				charts = append(charts, need.Revision)
			}
			ofChart[need.Revision] = append(ofChart[need.Revision], need)
		default:
			if _, err := l.render(resource, need, nil, nil); err != nil {
				return err
			}
		}
	}
	for _, chart := range charts {
		if err := l.supplyChart(ctx, resource, chart, ofChart[chart]); err != nil {
			return err
		}
	}
	return nil
}

// render leaves its result in the revision, whose content must be loaded. chart and met are as for Parsed.Render.
func (l *Loader) render(resource kinds.Resource, need revision.Need, chart []byte, met map[string]bool) (kinds.Rendering, error) {
	if !l.parsed.Of(need.Revision) {
		// The earlier one is freed before the next one takes its memory.
		l.parsed = nil
		l.parsed = revision.Parse(resource, need.Revision, l.reader())
	}
	rendered, rendering, outgrown := l.parsed.Render(need.Variant, chart, met)
	if outgrown {
		l.parsed = nil
		if err := l.enterLarge(); err != nil {
			return rendering, err
		}
		return l.render(resource, need, chart, met)
	}
	if need.Payload {
		l.payloadBytes += rendered.Bytes
	} else {
		rendered.Payload = nil
	}
	need.Revision.Rendered[need.Variant] = rendered
	if l.variantBytes == nil {
		l.variantBytes = map[*revision.Revision]int{}
	}
	if need.Variant != "" {
		l.variantBytes[need.Revision] += rendered.Bytes
	}
	if l.payloadBytes > largePayloadBytes {
		return rendering, l.enterLarge()
	}
	return rendering, nil
}

// contentOf loads a stored revision's content, unless that is in memory. Content that is lost or damaged is a Problem.
func (l *Loader) contentOf(ctx context.Context, id v1alpha1.ResourceID, stored *revision.Revision) (*assignment.RevisionContent, error) {
	if stored.Content != nil {
		return stored.Content, nil
	}
	err := l.beforeReading(stored.Payload.Parts)
	if err == nil {
		err = history.ReadContent(ctx, l.Hub, id, stored)
	}
	return stored.Content, err
}

// Thaw reads a run's frozen Workflow. One that is lost or damaged is a Problem.
func (l *Loader) Thaw(ctx context.Context, run v1alpha1.ResourceID, parts []string) (*assignment.Frozen, error) {
	if err := l.beforeReading(parts); err != nil {
		return nil, err
	}
	return history.Thaw(ctx, l.Hub, run, parts)
}

func (l *Loader) beforeReading(parts []string) error {
	if len(parts) > 1 {
		return l.enterLarge()
	}
	return nil
}
