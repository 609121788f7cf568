package gather

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/source"
	"nave.dev/nave/pkg/text"
)

const (
	// maxOutputBytes bounds what one resource's charts have made, compressed. Real manifests reach revision.MaxVariantBytes first.
	maxOutputBytes = 64 << 20
	// restingOutputBytes is how much of that is kept once all is delivered, for a cluster that joins.
	restingOutputBytes = 256 << 10
	// outputBytes is the least that an output counts for.
	outputBytes = 1 << 10
	// maxSamples bounds the clusters that a draft tries.
	maxSamples = 5
)

// Outputs keeps what one resource's charts have made, by a hash of all their input, from one decision to the next. The zero value is ready.
type Outputs struct {
	byKey map[string]source.Output
	bytes int
}

func (o *Outputs) put(key string, output source.Output) {
	if o.byKey == nil {
		o.byKey = map[string]source.Output{}
	}
	output.MadeUp = nil
	o.byKey[key], o.bytes = output, o.bytes+max(len(output.Objects), outputBytes)
}

// Trim frees the outputs if they are many, and no cluster waits for one. It also forgets those that were one cluster's own, so that
// a cluster which is chosen again is asked again.
func (o *Outputs) Trim(delivered bool) {
	for key, output := range o.byKey {
		if delivered && output.Own {
			delete(o.byKey, key)
			o.bytes -= max(len(output.Objects), outputBytes)
		}
	}
	if o.bytes > maxOutputBytes || (delivered && o.bytes > restingOutputBytes) {
		*o = Outputs{}
	}
}

// chartRun renders one revision's chart, for one draft or one call of Supply.
type chartRun struct {
	*Loader
	resource kinds.Resource
	revision *revision.Revision
	values   kinds.Values
	// problem is why the values cannot be read, if they cannot.
	problem  error
	renderer *source.Renderer
	// hash is the chart's, with its release.
	hash string
	// entered says that it has the turn at a child process.
	entered bool
}

// chartJob is the rendering for one cluster. It ends with an output or a problem.
type chartJob struct {
	revision.Need
	source.Job
	// shared is the key of its output if that is the same for all clusters with its values and capabilities, and own the key otherwise.
	shared, own string
	stored      *storedInputs
	// answers are those that this job has been given.
	answers []assignment.Answer
	output  *source.Output
	problem error
	retryAt time.Time
}

// openChart needs the revision's content. Close the renderer.
func (l *Loader) openChart(resource kinds.Resource, of *revision.Revision) (*chartRun, error) {
	c := &chartRun{Loader: l, resource: resource, revision: of}
	c.problem = l.WithReader(func(reader *manifest.Reader) (err error) {
		c.values, err = kinds.ValuesOf(resource.ID(), reader, *of.Content)
		return err
	})
	if c.problem != nil && !kinds.IsProblem(c.problem) {
		return nil, c.problem
	}
	if l.Outputs == nil {
		l.Outputs = &Outputs{}
	}
	release := of.Content.HelmRelease
	chart := source.Chart{Name: release.Name, Namespace: release.Namespace, SkipCRDs: release.SkipCRDs}
	settings := text.JSON(chart)
	chart.Archive = kinds.ChartIn(*of.Content)
	c.hash, c.renderer = names.Hash(32, settings, chart.Archive), source.NewRenderer(chart)
	return c, nil
}

func (c *chartRun) refreshRequest() string {
	return c.resource.Object().GetAnnotations()[v1alpha1.AnnotationRefresh]
}

// newJob leaves in met, if that is set, the variables that the values use. Without a cluster, it assumes the default capabilities.
func (c *chartRun) newJob(need revision.Need, met map[string]bool) *chartJob {
	job, cluster := &chartJob{Need: need}, need.Cluster
	if cluster == nil {
		cluster = &placement.Cluster{}
		cluster.KubernetesVersion, cluster.APIs = source.DefaultCapabilities()
	}
	job.KubernetesVersion, job.APIs = cluster.KubernetesVersion, cluster.APIs
	inputs, err := c.revision.InputsOf(need.Variant, &manifest.Reader{})
	if inputs.Variables.Used = met; err == nil {
		job.Values, err = c.values.For(inputs)
		job.SecretValues = c.values.SecretFor(inputs)
	}
	if job.problem = err; err == nil && need.Cluster != nil && cluster.Capabilities == "" {
		job.problem = &kinds.Problem{Reason: revision.ReasonAwaitingCluster, Message: fmt.Sprintf(
			"the chart waits for the agent to report the cluster's APIs; if the agent is older than the hub, upgrade it with `nave join %s --spoke-kubeconfig FILE`", cluster.Name)}
	}
	job.shared = names.Hash(32, []byte(c.hash), job.Values, text.JSON(job.SecretValues), []byte(cluster.Capabilities), []byte(c.refreshRequest()))
	job.own = names.Hash(32, []byte(job.shared), []byte(cluster.Name), []byte(cluster.UID), []byte(need.Report))
	return job
}

// recall gives a job the output that an earlier one has had, if there is any.
func (c *chartRun) recall(job *chartJob) bool {
	for _, key := range []string{job.shared, job.own} {
		if output, known := c.Outputs.byKey[key]; known && (job.Preview || len(output.Unanswered) == 0) {
			job.output = &output
		}
	}
	return job.output != nil
}

func (c *chartRun) render(ctx context.Context, job *chartJob) (source.Output, error) {
	if !c.entered && c.Templating != nil {
		// Templating gives up the turn at large content, which a slow chart must not keep from other tenants.
		c.large, c.parsed = false, nil
		if err := c.Templating(); err != nil {
			return source.Output{}, err
		}
	}
	c.entered = true
	output, err := c.renderer.Render(ctx, job.Job)
	if err != nil {
		return output, fmt.Errorf("render the chart: %w", err)
	}
	return output, nil
}

// finish ends a job with an output, and keeps that.
func (c *chartRun) finish(job *chartJob, output source.Output) {
	key := job.shared
	if output.Own {
		key = job.own
	}
	c.Outputs.put(key, output)
	job.output, job.stored, job.answers, job.Inputs = &output, nil, nil, assignment.ChartInputs{}
}

// objects returns what the job has made, or else a Problem.
func (c *chartRun) objects(job *chartJob) ([]byte, error) {
	switch output := job.output; {
	case job.problem != nil:
		return nil, job.problem
	case output.Failure != "" && output.Own && !job.Preview:
		return nil, &kinds.Problem{Reason: revision.ReasonChartFailed, Message: fmt.Sprintf(
			"%s; if a lookup has found too little, `nave rollout refresh %s` asks again", output.Failure, names.Arguments(c.resource.ID()))}
	case output.Failure != "":
		return nil, &kinds.Problem{Reason: revision.ReasonChartFailed, Message: output.Failure}
	case output.Objects == nil:
		return nil, &kinds.Problem{Reason: kinds.ReasonEmptyContent, Message: "the chart makes no objects of these values, which is taken for a mistake; " +
			"to remove what runs, take the cluster out of the placement"}
	}
	return job.output.Objects, nil
}

// sample returns the objects from which a draft learns what its chart needs of the fleet. They are for no cluster, unless the chart
// does not render so: they are then for the first cluster for which it does, and sampled is set. The error may be a Problem.
func (c *chartRun) sample(ctx context.Context, met map[string]bool) (objects []byte, sampled bool, err error) {
	try := func(job *chartJob) (_ []byte, err error) {
		if job.Preview, job.own = true, job.own+"/sample"; job.problem == nil && !c.recall(job) {
			output, err := c.render(ctx, job)
			if err != nil {
				return nil, err
			}
			c.finish(job, output)
		}
		return c.objects(job)
	}
	if objects, err = try(c.newJob(revision.Need{}, met)); !kinds.IsProblem(err) {
		return objects, false, err
	}
	c.revision.Demand.Variables, _ = kinds.VariablesOf(*c.revision.Content, met) // The draft refuses too many.
	chosen, _ := placement.NewMatcher(c.resource.Policy().Placement.Match)       // Placement refuses an invalid match.
	tried := map[string]bool{}
	open, failure := c.openClusters(ctx)
	if failure != nil {
		return nil, false, failure
	}
	for _, cluster := range open {
		if len(tried) == maxSamples || !kinds.IsProblem(err) {
			break
		}
		if !chosen.Matches(cluster) {
			continue
		}
		if job := c.newJob(revision.Need{Variant: c.revision.VariantFor(cluster), Cluster: cluster}, nil); job.problem == nil && !tried[job.shared] {
			tried[job.shared] = true
			objects, err = try(job)
		}
	}
	return objects, true, err
}

// openClusters returns the clusters that admit the resource. A chart's failure may quote its values, so a sample for any other
// cluster would show that cluster's labels and vars to the tenant.
func (c *chartRun) openClusters(ctx context.Context) ([]*placement.Cluster, error) {
	name := c.resource.ID().Namespace
	namespace := kube.Untyped(corev1.SchemeGroupVersion.WithKind("Namespace"))
	if name != "" && slices.ContainsFunc(c.Clusters, (*placement.Cluster).Selective) {
		if err := c.Hub.Get(ctx, client.ObjectKey{Name: name}, namespace); err != nil {
			return nil, fmt.Errorf("read the namespace %s: %w", name, err)
		}
	}
	request := placement.Request{NamespaceLabels: namespace.GetLabels(), ClusterScoped: name == ""}
	return request.OpenClusters(c.Clusters), nil
}

// supplyChart renders the variants of one revision's chart. All templates run first, since parsing may have to wait for its turn.
func (l *Loader) supplyChart(ctx context.Context, resource kinds.Resource, of *revision.Revision, needs []revision.Need) error {
	c, err := l.openChart(resource, of)
	if err != nil {
		return err
	}
	defer c.renderer.Close()
	jobs := make([]*chartJob, len(needs))
	for i, need := range needs {
		jobs[i] = c.newJob(need, nil)
		jobs[i].problem = cmp.Or(c.problem, jobs[i].problem)
	}
	for batch := range slices.Chunk(jobs, lookupBatch) {
		if err := c.runAll(ctx, batch); err != nil {
			return err
		}
	}
	c.renderer.Close()

	alike := map[string]revision.Rendered{}
	for i, job := range jobs {
		if i > 0 && l.variantBytes[of] > revision.MaxVariantBytes {
			break
		}
		if of.Rendered[job.Variant], err = c.parse(job, alike); err != nil {
			delete(of.Rendered, job.Variant)
			return err
		}
	}
	return nil
}

// parse applies the overrides to what a job has made. alike has the results that other clusters can share.
func (c *chartRun) parse(job *chartJob, alike map[string]revision.Rendered) (rendered revision.Rendered, _ error) {
	objects, problem := c.objects(job)
	if problem != nil {
		rendered = c.revision.Failed(problem)
		rendered.RetryAt = job.retryAt
	} else {
		patching, _ := job.Variant.Inputs()
		key := job.shared + fmt.Sprint(patching.Overrides, job.Payload) + string(text.JSON(patching.Variables))
		if shared, known := alike[key]; known && !job.output.Own {
			return shared, nil
		}
		if _, err := c.Loader.render(c.resource, job.Need, objects, nil); err != nil {
			return rendered, err
		}
		rendered = c.revision.Rendered[job.Variant]
		defer func() { alike[key] = rendered }()
	}
	rendered.Chart = &assignment.ChartRecord{Data: rendered.Data}
	if output := job.output; output != nil && (output.Own || output.Failure != "") {
		rendered.Chart.Refreshed, rendered.Chart.MadeUp = new(c.refreshRequest()), output.Unchecked[:min(len(output.Unchecked), maxUnchecked)]
	}
	return rendered, nil
}

const maxUnchecked = 10
