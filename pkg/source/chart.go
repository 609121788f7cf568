package source

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/source/internal/child"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/variables"
)

// Chart is what all renderings of one release have in common.
type Chart struct {
	Archive         []byte
	Name, Namespace string
	SkipCRDs        bool
}

// Job is one rendering of a chart.
type Job struct {
	Values json.RawMessage
	// SecretValues are the documents among them that have come out of Secrets.
	SecretValues []json.RawMessage
	// KubernetesVersion and APIs are as in a SpokeCluster's status.
	KubernetesVersion string
	APIs              []string
	Inputs            assignment.ChartInputs
	// Preview puts Unknown for what would have to be made up, and finds nothing for a lookup that has no answer.
	Preview bool
}

// Output is what a Job has given.
type Output struct {
	// Objects are gzipped lines of JSON, with nothing in them that an Expander would replace. They are absent if there are none.
	Objects []byte
	// Failure quotes no secret value.
	Failure string
	// Unanswered has the lookups that the inputs lack. Unless the job is a preview, the rest of the output then means nothing.
	Unanswered []assignment.Lookup
	// Own says that the output is one cluster's own, since the chart has looked something up or made a value up.
	Own bool
	// Guessed says that a preview has gone without an answer or a made-up value.
	Guessed bool
	// MadeUp has the made-up values that it has used, and Unchecked the templates that have made some without a lookup.
	MadeUp    map[string]json.RawMessage
	Unchecked []string
}

var templating = child.Program[Chart, Job, Output]{Name: "template", Limits: renderLimits, Sealed: true, Start: startTemplating}

// Renderer renders one chart for any number of clusters, one after another. Close it.
type Renderer struct {
	*child.Session[Chart, Job, Output]
	// runaways counts the last jobs that all had to be stopped, and stopped says why.
	runaways int
	stopped  string
}

// maxRunaways is how many jobs in a row are stopped before the further ones fail untried. One may be the fault of its cluster's
// values, but a chart that loops must not cost its limit for each cluster.
const maxRunaways = 2

// NewRenderer starts no process yet.
func NewRenderer(chart Chart) *Renderer {
	return &Renderer{Session: templating.Open(chart)}
}

// Render returns an error only if another try may succeed.
func (r *Renderer) Render(ctx context.Context, job Job) (Output, error) {
	if r.runaways < maxRunaways {
		output, err := r.Do(ctx, job)
		limit, over := errors.AsType[child.LimitError](err)
		if !over {
			r.runaways = 0
			return output, err
		}
		r.runaways, r.stopped = r.runaways+1, "the chart was stopped: "+string(limit)
	}
	return Output{Failure: r.stopped, Own: len(job.Inputs.Answers) > 0}, nil
}

// DefaultCapabilities returns what is assumed if no cluster is known. Helm's own list has alpha and beta versions, which clusters do
// not serve by default, and lacks that of APIServices.
func DefaultCapabilities() (kubernetesVersion string, apis []string) {
	apis = slices.DeleteFunc(slices.Clone(common.DefaultVersionSet), func(api string) bool {
		_, version := path.Split(api)
		return strings.Contains(version, "alpha") || strings.Contains(version, "beta")
	})
	apis = append(apis, "apiregistration.k8s.io/v1")
	slices.Sort(apis)
	return common.DefaultCapabilities.KubeVersion.Version, apis
}

func startTemplating(release Chart) func(Job) Output {
	files, unreadable := archive.LoadArchiveFiles(bytes.NewReader(release.Archive))
	render := func(r *run) ([]manifest.Object, error) { return r.render(release, files) }
	return func(job Job) Output {
		run := newRun(job)
		for _, document := range job.SecretValues {
			run.secrets.addValues(document, shortestSecret)
		}
		objects, err := []manifest.Object(nil), unreadable
		if err == nil {
			objects, err = render(run)
		}
		if err != nil {
			run.output.Failure = text.Clip(text.OneLine(run.secrets.redact(err.Error())), text.MaxMessage)
			return run.output
		}
		run.foresee(objects, render)
		run.secrets.mark(objects)
		var lines []byte
		for _, object := range objects {
			// The values have had their variables replaced, and nothing is replaced twice.
			variables.Escape(object.Object)
			lines = append(lines, object.Line()...)
		}
		if len(lines) > 0 {
			run.output.Objects = assignment.Compress(lines)
		}
		return run.output
	}
}

// render does what `helm install` does before it turns to the cluster. The chart is loaded anew, since Helm changes it for the values.
func (r *run) render(release Chart, files []*archive.BufferedFile) ([]manifest.Object, error) {
	loaded, err := loader.LoadFiles(files)
	if err != nil {
		return nil, err
	}
	capabilities, err := capabilitiesOf(r.Job)
	if err != nil {
		return nil, err
	}
	var values map[string]any
	err = cmp.Or(checkInstallable(loaded, capabilities), json.Unmarshal(r.Values, &values))
	if err == nil {
		err = chartutil.ProcessDependencies(loaded, values)
	}
	if err != nil {
		return nil, err
	}
	eachChart(loaded, markTemplates)
	options := common.ReleaseOptions{Name: release.Name, Namespace: release.Namespace, Revision: 1, IsInstall: true}
	top, err := util.ToRenderValues(loaded, values, options, capabilities)
	if err != nil {
		eachChart(loaded, dropRemoteSchema)
		if top, err = util.ToRenderValues(loaded, values, options, capabilities); err != nil {
			return nil, err
		}
	}
	rendered, err := engine.Engine{CustomTemplateFuncs: r.functions()}.RenderWithContext(context.Background(), loaded, top)
	if err != nil {
		return nil, err
	}
	for name, output := range rendered {
		rendered[name] = asHelmJoins(output)
	}
	if !release.SkipCRDs {
		for _, definition := range loaded.CRDObjects() {
			rendered[definition.Filename] = string(definition.File.Data) + "\n"
		}
	}
	return readRendered(rendered, release.Namespace)
}

// asHelmJoins splits and joins a template's documents as Helm does. That forgives a --- with no line break after it, and ends each
// document with one, which counts in a block of text that ends the document.
func asHelmJoins(output string) string {
	documents := releaseutil.SplitManifests(output)
	names := releaseutil.BySplitManifestsOrder(slices.Collect(maps.Keys(documents)))
	sort.Sort(names)
	joined := make([]string, len(names))
	for i, name := range names {
		joined[i] = documents[name] + "\n"
	}
	return strings.Join(joined, "---\n")
}

func capabilitiesOf(job Job) (*common.Capabilities, error) {
	version, err := common.ParseKubeVersion(job.KubernetesVersion)
	if err != nil {
		return nil, fmt.Errorf("%.40q is not a version of Kubernetes", job.KubernetesVersion)
	}
	capabilities := &common.Capabilities{KubeVersion: *version, HelmVersion: common.DefaultCapabilities.HelmVersion}
	for _, api := range job.APIs {
		groupVersion, kinds, _ := strings.Cut(api, " ")
		capabilities.APIVersions = append(capabilities.APIVersions, groupVersion)
		for kind := range strings.FieldsSeq(kinds) {
			capabilities.APIVersions = append(capabilities.APIVersions, groupVersion+"/"+kind)
		}
	}
	return capabilities, nil
}

func checkInstallable(loaded *chart.Chart, capabilities *common.Capabilities) error {
	metadata, version := loaded.Metadata, capabilities.KubeVersion.String()
	switch missing := missingDependencies(loaded); {
	case metadata.Type == "library":
		return fmt.Errorf("%s is a library chart, which makes no objects", metadata.Name)
	case len(missing) > 0:
		return fmt.Errorf("the archive of %s lacks its dependency %s; package it after `helm dependency build`", metadata.Name, missing[0].Name)
	case metadata.KubeVersion != "" && !chartutil.IsCompatibleRange(metadata.KubeVersion, version):
		return fmt.Errorf("%s %s needs Kubernetes %s, and the cluster has %s", metadata.Name, metadata.Version, metadata.KubeVersion, version)
	}
	return nil
}

func eachChart(parent *chart.Chart, do func(*chart.Chart)) {
	do(parent)
	for _, dependency := range parent.Dependencies() {
		eachChart(dependency, do)
	}
}

// dropRemoteSchema lets a chart render whose schema refers to another file, which is out of reach here. Its values go unchecked.
func dropRemoteSchema(loaded *chart.Chart) {
	if loaded.Schema != nil {
		if _, remote := errors.AsType[*jsonschema.LoadURLError](util.ValidateAgainstSingleSchema(nil, loaded.Schema)); remote {
			loaded.Schema = nil
		}
	}
}

func readRendered(rendered map[string]string, namespace string) (objects []manifest.Object, _ error) {
	var reader manifest.Reader
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		read, err := reader.Read(name, strings.NewReader(rendered[name]))
		if err != nil {
			return nil, err
		}
		objects = append(objects, read...)
	}
	return settle(objects, namespace)
}
