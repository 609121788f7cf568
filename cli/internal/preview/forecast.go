package preview

import (
	"context"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/names"
)

// maxSteps is far more than a resource needs to come to rest when every order succeeds at once.
const maxSteps = 100

// forecast plays the hub's part for one resource, against spokes that carry out every order, until nothing changes.
type forecast struct {
	*Fleet
	// world holds the end state, once run has returned.
	world decide.World
	id    v1alpha1.ResourceID
	// actual is the resource's Assignments as they are.
	actual map[string]*decide.Assignment
	// rollout is the state of the rollout after the first decision, and spec what it follows.
	rollout *v1alpha1.RolloutStatus
	spec    *v1alpha1.Rollout
	// random says that the content has generated values, so that hashes of it will turn out otherwise.
	random bool
	// guessed says the same of a chart's lookups and made-up values.
	guessed bool
	outputs gather.Outputs

	// holds are those that the forecast has assumed away.
	holds    []v1alpha1.Hold
	decision placement.Decision
	parts    map[string]assignment.Part
	opened   map[string]assignment.Content
}

// foresee leaves the room that the resource would take reserved, for the forecasts that follow.
func (f *Fleet) foresee(ctx context.Context, object *unstructured.Unstructured, stored bool) (*forecast, error) {
	generated := f.hub.generated
	world, err := f.worldOf(ctx, object, stored)
	if err != nil {
		return nil, err
	}
	c := &forecast{
		Fleet: f, world: world, id: world.Resource.ID(), actual: maps.Clone(world.Assignments), spec: world.Resource.Policy().Rollout,
		random: f.hub.generated > generated, parts: map[string]assignment.Part{}, opened: map[string]assignment.Content{},
	}
	defer func() { f.foreseen[c.id] = c.world.Assignments }()
	if _, err := c.step(ctx); err != nil {
		return nil, err
	}
	c.rollout = c.world.Resource.Status().Rollout.DeepCopy()
	if err := c.skipStages(object); err != nil {
		return nil, err
	}
	for range maxSteps {
		if changed, err := c.step(ctx); err != nil || !changed {
			return c, err
		}
	}
	return nil, fmt.Errorf("the placement of %s does not come to rest", c.id)
}

// underWay reports whether the rollout will go on once soaks have passed, and people have approved and resumed.
func (c *forecast) underWay() bool {
	return c.rollout != nil && (c.rollout.Phase == v1alpha1.RolloutProgressing || c.rollout.Phase == v1alpha1.RolloutPaused)
}

// skipStages lets the steps that follow roll out to every cluster, since stages delay the end and do not change it.
func (c *forecast) skipStages(object *unstructured.Unstructured) error {
	if _, invalid := decide.ClustersByStage(c.spec, nil); invalid != nil || !c.underWay() || c.world.Unreadable {
		return nil //nolint:nilerr // Invalid stages stay, so that the plan shows the Problem.
	}
	object = object.DeepCopy()
	unstructured.RemoveNestedField(object.Object, "spec", "rollout")
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", v1alpha1.AnnotationPaused)
	unstaged, err := hubclient.DecodeResource(object)
	if err != nil {
		return err
	}
	*unstaged.Status(), c.world.Resource = *c.world.Resource.Status(), unstaged
	return nil
}

// step decides once, and has the spokes answer.
func (c *forecast) step(ctx context.Context) (changed bool, err error) {
	loader := c.newLoader()
	loader.Outputs = &c.outputs
	outcome := decide.Decide(c.world)
	for ; outcome.Missing.Any(); outcome = decide.Decide(c.world) {
		if err := loader.Supply(ctx, c.world.Resource, outcome.Missing.Renderings); err != nil {
			return false, err
		}
		if err := c.loadQuota(ctx, outcome.Missing); err != nil {
			return false, err
		}
	}
	c.world.Resource, c.decision, c.guessed = outcome.Resource, outcome.Placement, c.guessed || loader.Guessed
	for _, change := range outcome.Changes {
		c.write(change)
	}
	for cluster, stored := range c.world.Assignments {
		if c.ready(cluster) && stored.Phase() != v1alpha1.PhaseRewound {
			c.world.Assignments[cluster] = succeed(stored)
		}
		// No cluster's capacity reflects what only this forecast has started.
		c.reserved.Set(cluster, c.id, decide.Reservations(stored.Record.Share, stored.Record.Pods, c.actual[cluster]))
	}
	return c.liftHolds() || outcome.Durable || len(outcome.Changes) > 0, nil
}

func (c *forecast) write(change decide.Change) {
	if change.Spec == nil {
		delete(c.world.Assignments, change.Cluster)
		return
	}
	for _, part := range change.Parts {
		c.parts[part.Name] = part
	}
	written := &v1alpha1.Assignment{Spec: *change.Spec}
	if stored := c.world.Assignments[change.Cluster]; stored != nil {
		written.Status = stored.Status
	}
	c.world.Assignments[change.Cluster] = decide.Parse(written)
}

// succeed returns an Assignment with the report of a spoke that has done all that it says.
func succeed(stored *decide.Assignment) *decide.Assignment {
	report := v1alpha1.AssignmentStatus{Sequence: stored.Spec.Sequence, Digest: assignment.Digest(stored.Spec.Order), Phase: v1alpha1.PhaseFinished}
	if stored.Runs() {
		report.Phase, report.Available = v1alpha1.PhaseReady, true
	}
	for _, share := range stored.Spec.Share {
		report.Units = append(report.Units, v1alpha1.UnitStatus{
			Name: share.Name, Phase: v1alpha1.PhaseReady, Replicas: share.Replicas, Ready: share.Replicas, Scheduled: share.Replicas,
		})
	}
	return decide.Parse(&v1alpha1.Assignment{Spec: stored.Spec, Status: report})
}

// open returns a payload's content, from the parts that the forecast made or else from the cluster's mailbox.
func (c *forecast) open(ctx context.Context, cluster string, payload v1alpha1.Payload) (assignment.Content, error) {
	key := assignment.PayloadDigest(&payload)
	if content, known := c.opened[key]; known {
		return content, nil
	}
	encoded := assignment.Encoded{Payload: payload}
	for _, name := range payload.Parts {
		if part, made := c.parts[name]; made {
			encoded.Parts = append(encoded.Parts, part)
		}
	}
	var err error
	if len(encoded.Parts) < len(payload.Parts) {
		if encoded, err = (assignment.PartStore{PartOwner: assignment.SharesOf(c.id), Namespace: names.Mailbox(cluster)}).Fetch(ctx, c.hub, payload); err != nil {
			return assignment.Content{}, err
		}
	}
	content, err := encoded.Open()
	if err == nil {
		c.opened[key] = content
	}
	return content, err
}
