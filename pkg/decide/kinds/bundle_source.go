package kinds

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/podspec"
	"nave.dev/nave/pkg/text"
)

// What was fetched for a bundle is among its revision's sources: a chart's archive as one object of chartKind, or manifests as
// one object of manifestsKind for the Secrets and one for the rest.
var chartKind = v1alpha1.GroupVersion.WithKind("Chart")

const (
	fetchedName        = "source"
	fetchedSecretsName = "the Secrets of source"
	// maxReleaseName is Helm's limit.
	maxReleaseName = 53
)

// OriginChart is the origin of the objects that a chart has made.
const OriginChart = "the chart"

// ChartSource returns a chart's archive as a revision holds it. It is confidential, since a private chart may hold secrets.
func ChartSource(archive []byte) *unstructured.Unstructured {
	source := &unstructured.Unstructured{Object: map[string]any{"archive": base64.StdEncoding.EncodeToString(archive)}}
	source.SetGroupVersionKind(chartKind)
	source.SetName(fetchedName)
	assignment.MarkConfidential(source)
	return source
}

// ManifestSources returns fetched objects, which are lines of JSON, as a revision holds them.
func ManifestSources(public, secrets []byte) (sources []*unstructured.Unstructured) {
	if len(public) > 0 {
		sources = append(sources, manifestsSource(fetchedName, string(public), false))
	}
	if len(secrets) > 0 {
		sources = append(sources, manifestsSource(fetchedSecretsName, string(secrets), true))
	}
	return sources
}

// FetchedIn returns what ChartSource or ManifestSources has added to content. It returns nothing once Uncounted has changed that.
func FetchedIn(content assignment.RevisionContent) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(content.Sources), func(source *unstructured.Unstructured) bool {
		kind, name := source.GroupVersionKind(), source.GetName()
		return (kind != chartKind && kind != manifestsKind) || (name != fetchedName && name != fetchedSecretsName)
	})
}

// ChartIn returns the archive of the chart that content has, or nil.
func ChartIn(content assignment.RevisionContent) []byte {
	for _, source := range content.Sources {
		if encoded, _ := source.Object["archive"].(string); source.GroupVersionKind() == chartKind {
			archive, _ := base64.StdEncoding.DecodeString(encoded) // Anything else is found to be no chart.
			return archive
		}
	}
	return nil
}

// LoginOf returns the Secret that holds the login for a bundle's source. It is no part of a revision.
func LoginOf(resource Resource) (_ Source, needed bool) {
	spec := BundleSpec(resource)
	if spec == nil || spec.Source == nil || spec.Source.SecretName == "" {
		return Source{}, false
	}
	return coreSource(podspec.Secret, cmp.Or(resource.ID().Namespace, names.SystemNamespace), spec.Source.SecretName), true
}

// ReleaseOf says how a bundle with a source installs what that has turned out to be. It returns nil for manifests, unless the spec
// has something that only a chart would use. The error is a Problem.
func ReleaseOf(resource Resource, fetched []*unstructured.Unstructured) (*assignment.HelmRelease, error) {
	id, spec := resource.ID(), BundleSpec(resource)
	if fetched[0].GroupVersionKind() != chartKind {
		if resource.(bundle).hasValues() || spec.Source.ReleaseName != "" || spec.Source.SkipCRDs {
			return nil, problemf(ReasonInvalidSpec, "values, valuesFrom, source.releaseName and source.skipCRDs are for a chart, and source.git.path has no %s; "+
				"correct the path, or use variables and overrides that patch", manifest.ChartFile)
		}
		return nil, nil
	}
	release := &assignment.HelmRelease{
		Name: cmp.Or(spec.Source.ReleaseName, id.Name), Namespace: cmp.Or(id.Namespace, spec.Source.Namespace, metav1.NamespaceDefault),
		SkipCRDs: spec.Source.SkipCRDs, ValuesFrom: spec.ValuesFrom,
	}
	if spec.Values != nil {
		release.Values = spec.Values.Raw
	}
	if len(release.Name) > maxReleaseName {
		return nil, problemf(ReasonInvalidSpec, "a release's name has at most %d characters, and the bundle's has more; set source.releaseName", maxReleaseName)
	}
	return release, nil
}

// readChartOutput reads the objects that a chart has made for a cluster, which the renderer has marked if they are confidential.
func readChartOutput(reader *manifest.Reader, output []byte) ([]manifest.Object, error) {
	objects, err := reader.Read(OriginChart, bytes.NewReader(output))
	if err != nil {
		return nil, problemf(ReasonInvalidManifest, "%v", err)
	}
	for i := range objects {
		objects[i].Origin = OriginChart
	}
	return objects, nil
}

// CheckDivided refuses a chart's objects for one cluster if they have other numbers than those that were divided. The share would
// overrule them in silence.
func CheckDivided(demand assignment.Demand, objects []*unstructured.Unstructured) error {
	var differing []string
	counts := demand.Counts()
	for _, unit := range demand.Units {
		if unit.Divided == nil || (unit.Divided.Autoscaler != nil && unit.MaxReplicas == 0) {
			continue
		}
		counted := assignment.Ref(unit.Divided.Object)
		if autoscaler := unit.Divided.Autoscaler; autoscaler != nil {
			counted = assignment.Ref(autoscaler.Object)
		}
		i := slices.IndexFunc(objects, func(object *unstructured.Unstructured) bool { return assignment.RefOf(object) == counted })
		if i < 0 || slices.ContainsFunc(counts[counted], func(count assignment.Count) bool {
			stated, found := count.Path.Count(objects[i])
			return found && stated != count.Value
		}) {
			differing = append(differing, counted.String())
		}
	}
	if len(differing) == 0 {
		return nil
	}
	return &Problem{Reason: assignment.ReasonInvalidDivision, Message: fmt.Sprintf(
		"%s is divided, so the chart has to give it the same name and numbers for every cluster; use placement.weights for shares that differ", text.List(differing, 3))}
}
