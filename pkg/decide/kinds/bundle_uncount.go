package kinds

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/variables"
)

// The numbers that the clusters share are no part of a divided bundle's revision. They may be in compressed parts, whose very
// names change with them. So such a revision holds neither manifests nor manifestsFrom. It has their objects as JSON, with
// fromShare for each shared number, in up to two sources of this kind: one for secret content, and one for the rest.
var manifestsKind = v1alpha1.GroupVersion.WithKind("Manifests")

// Uncounted returns content without the numbers that the division shares, which is the same however they are scaled. The
// content may be of an earlier revision, and may have been through Uncounted before.
func (d *Division) Uncounted(reader *manifest.Reader, content assignment.RevisionContent) (assignment.RevisionContent, error) {
	spec, streams, err := d.bundle.written(content)
	if err != nil {
		return content, err
	}
	blanks := d.blanks()
	var sources []*unstructured.Unstructured
	for _, source := range content.Sources {
		if source.GroupVersionKind() != manifestsKind && d.selects(spec, source) {
			sources = append(sources, blanks.On(source))
		}
	}
	for _, secret := range []bool{false, true} {
		source, err := d.uncount(reader, streams, secret)
		if err != nil {
			return content, problemf(ReasonInvalidManifest, "%v", err)
		}
		if source != nil {
			sources = append(sources, source)
		}
	}
	// A stored revision has its sources in another sequence than a draft.
	slices.SortFunc(sources, func(a, b *unstructured.Unstructured) int { return assignment.RefOf(a).Compare(assignment.RefOf(b)) })
	spec.Manifests, spec.ManifestsFrom, content.Sources = nil, nil, sources
	content.Spec, err = json.Marshal(spec)
	return content, err
}

func (d *Division) selects(spec *v1alpha1.BundleContent, object *unstructured.Unstructured) bool {
	return slices.ContainsFunc(spec.Select, func(selection v1alpha1.Selection) bool {
		source, err := d.bundle.selectedSource(selection)
		return err == nil && len(source.Among([]*unstructured.Unstructured{object})) > 0
	})
}

// blanks sets each shared number to fromShare.
func (d *Division) blanks() assignment.Counts {
	blanks := d.Demand.Counts()
	for _, counts := range blanks {
		for i := range counts {
			counts[i].Value = fromShare
		}
	}
	return blanks
}

// uncount returns the source for the secret streams or for the others, or nil if there are none. It does not clean the objects,
// so that a revision keeps its name if a later version of nave cleans otherwise.
func (d *Division) uncount(reader *manifest.Reader, streams []manifest.Stream, secret bool) (*unstructured.Unstructured, error) {
	var lines strings.Builder
	encoder, blanks := json.NewEncoder(&lines), d.blanks()
	encoder.SetEscapeHTML(false)
	for _, stream := range streams {
		if stream.Secret != secret {
			continue
		}
		objects, err := reader.Read(stream.Origin, bytes.NewReader(stream.Data))
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			if err := encoder.Encode(blanks.On(inNamespace(object.Unstructured, d.bundle.object.GetNamespace())).Object); err != nil {
				return nil, fmt.Errorf("encode %s: %w", object.Describe(), err)
			}
		}
	}
	if lines.Len() == 0 {
		return nil, nil
	}
	if secret {
		return manifestsSource("secret manifests", lines.String(), true), nil
	}
	return manifestsSource("manifests", lines.String(), false), nil
}

func manifestsSource(name, lines string, secret bool) *unstructured.Unstructured {
	source := &unstructured.Unstructured{Object: map[string]any{"json": lines}}
	source.SetGroupVersionKind(manifestsKind)
	source.SetName(name)
	if secret {
		assignment.MarkConfidential(source)
	}
	return source
}

func manifestStreams(sources []*unstructured.Unstructured) (streams []manifest.Stream) {
	for _, source := range sources {
		if lines, _ := source.Object["json"].(string); source.GroupVersionKind() == manifestsKind {
			streams = append(streams, manifest.Stream{Origin: source.GetName(), Data: []byte(lines), Secret: assignment.Confidential(source)})
		}
	}
	return streams
}

// checkVariables refuses a variable in a shared number, for the same reason as checkOverrides.
func (d *Division) checkVariables(reader *manifest.Reader, content assignment.RevisionContent) error {
	written, err := ObjectsOf(d.bundle, reader, content, nil)
	blanks := d.blanks()
	for _, object := range written {
		ref := assignment.RefOf(object.Unstructured)
		for _, count := range blanks[ref] {
			if stated, _ := count.Path.Find(object.Unstructured).(string); variables.In(stated) {
				return problemf(assignment.ReasonInvalidDivision, "%s of %s is divided, so it cannot be a variable: write the number for the whole fleet, and use placement.weights",
					strings.Join(count.Path, "."), ref)
			}
		}
	}
	return err
}

// checkOverrides refuses an override that sets a shared number, which the share would overrule in silence. An override may need
// those before it, or clash with them, so it is tried both ways. One that fails is reported when a cluster gets it.
func (d *Division) checkOverrides(reader *manifest.Reader) error {
	blanks := d.blanks()
	var base []manifest.Object
	for _, object := range d.objects {
		if len(blanks.Of(object)) > 0 {
			base = append(base, manifest.Object{Unstructured: blanks.On(object)})
		}
	}
	patched := base
	for i, override := range d.bundle.spec.Overrides {
		for _, before := range [][]manifest.Object{base, patched} {
			after, own := slices.Clone(before), *reader
			if overrideObjects(&own, after, override) != nil {
				continue
			}
			patched = after
			for _, object := range after {
				ref := assignment.RefOf(object.Unstructured)
				if j := slices.IndexFunc(blanks[ref], func(c assignment.Count) bool { return c.Path.Find(object.Unstructured) != int64(fromShare) }); j >= 0 {
					return problemf(ReasonInvalidOverride, "overrides[%d] changes %s of %s, which is divided: use placement.weights, or name only other workloads in divide",
						i, strings.Join(blanks[ref][j].Path, "."), ref)
				}
			}
		}
	}
	return nil
}
