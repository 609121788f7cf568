package app

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
)

const (
	kindAutoscaler = "HorizontalPodAutoscaler"
	kindExport     = "ServiceExport"
	kindJob        = "Job"
	// maxAddresses bounds the ports and the addresses of one endpoint.
	maxAddresses = 8
)

// component is one component during a pass.
type component struct {
	assignment.Component
	share v1alpha1.UnitShare
	// replicas is the share's, unless an override has set them.
	replicas int32
	objects  []*apply.Object
	// workload is nil for a Job that does not run on this cluster.
	workload *apply.Object

	// gate is the verdict on what the component depends on.
	gate     health.Verdict
	outcomes []apply.Outcome
	verdict  health.Verdict
}

// declare takes a component's objects out of remaining, and sets their replicas from the share.
func declare(work local.Work, plan assignment.Component, budgets assignment.Counts, remaining map[assignment.Ref]*unstructured.Unstructured) *component {
	c := &component{Component: plan, share: local.ShareOf(work.Order, plan.Name)}
	c.replicas = ptr.Deref(plan.Replicas, c.share.Replicas)
	isJob := slices.ContainsFunc(plan.Objects, func(ref assignment.Ref) bool { return ref.Kind == kindJob })
	var manifests []*unstructured.Unstructured
	for _, ref := range plan.Objects {
		if idle := c.replicas == 0 && (isJob || ref.Kind == kindAutoscaler); !idle && remaining[ref] != nil {
			manifests = append(manifests, remaining[ref])
		}
		delete(remaining, ref)
	}
	c.objects = work.Declare(manifests)
	count := func(field string, value int32) assignment.Count {
		return assignment.Count{Path: assignment.Path{"spec", field}, Value: value}
	}
	for _, object := range c.objects {
		object.SetCounts(budgets.Of(object.Unstructured)...)
		if assignment.Recreates(work.Owner.Kind, work.Order, object.Ref) {
			object.Adjust(assignment.SetRecreate)
		}
		switch {
		case object.Ref.Kind == kindJob:
			c.workload = object
		case object.Ref.Group == "apps":
			c.workload = object
			object.SetCounts(count("replicas", c.replicas))
		case object.Ref.Kind == kindAutoscaler && c.workload != nil:
			c.workload.Autoscaled = true
			object.SetCounts(count("minReplicas", c.replicas), count("maxReplicas", max(c.replicas, ptr.Deref(plan.MaxReplicas, c.share.MaxReplicas))))
		}
	}
	return c
}

func (c *component) run(ctx context.Context, work local.Work, gate health.Verdict) {
	c.gate = gate
	switch {
	case c.Once && c.share.Done:
		c.verdict = health.CompletedJob()
		c.verdict.Replicas = health.Replicas{Wanted: c.replicas, Ready: c.replicas, Scheduled: c.replicas}
		return
	case c.workload == nil && c.Once:
		c.verdict = health.Progressing("waiting for the Job to complete on another cluster")
		return
	case c.workload == nil:
		c.verdict = health.Healthy()
		return
	}

	if gate.Fine() && slices.ContainsFunc(c.objects, work.Held) {
		gate = c.readiness(ctx, work)
		if gate.Fine() {
			work.Admit(c.objects...)
		}
	}
	for _, object := range c.objects {
		c.outcomes = append(c.outcomes, work.Ensure(ctx, object, gate))
	}
	c.judge(work)
}

// readiness finds out whether all of the component's new content would be accepted. If not, none of it is applied, and the running
// component is left alone.
func (c *component) readiness(ctx context.Context, work local.Work) health.Verdict {
	if verdict := work.Expect(ctx, c.Expects); !verdict.Fine() {
		return verdict
	}
	return work.Rehearse(ctx, c.objects)
}

func (c *component) judge(work local.Work) {
	for _, outcome := range c.outcomes {
		if outcome.Object == c.workload {
			c.verdict = outcome.Result.Verdict
			if !outcome.Applied && !work.Held(c.workload) {
				c.verdict = outcome.Verdict()
			}
		}
	}
	replicas := c.verdict.Replicas
	if !c.workload.Autoscaled || replicas.Wanted == 0 {
		replicas.Wanted = c.replicas
	}
	for _, outcome := range c.outcomes {
		// Apart from the workload, the autoscaler and the export, an object only has to be applied.
		judged := outcome.Ref.Kind == kindAutoscaler || outcome.Ref.Kind == kindExport
		if outcome.Object == c.workload || (outcome.Applied && !judged) || !outcome.Worse(c.verdict) {
			continue
		}
		c.verdict = outcome.Verdict()
		if work.Held(outcome.Object) {
			c.verdict = outcome.Result.Verdict
		}
	}
	c.verdict.Replicas = replicas
}

// message says what is wrong with the component or what it waits for, or else gives its objects' notes.
func (c *component) message() string {
	if c.verdict.Fine() {
		return apply.Notes(c.outcomes)
	}
	return text.Clip(c.verdict.Message, text.MaxMessage)
}

// applied reports whether the spoke has all of the component's new content.
func (c *component) applied() bool {
	return !slices.ContainsFunc(c.outcomes, func(o apply.Outcome) bool { return !o.Applied })
}

func (c *component) endpoint() *v1alpha1.Endpoint {
	i := slices.IndexFunc(c.outcomes, func(o apply.Outcome) bool { return o.Ref.Kind == "Service" && o.Live != nil })
	var service corev1.Service
	if i < 0 || runtime.DefaultUnstructuredConverter.FromUnstructured(c.outcomes[i].Live.Object, &service) != nil {
		return nil
	}
	endpoint := &v1alpha1.Endpoint{Host: service.Name + "." + service.Namespace + ".svc"}
	for _, port := range service.Spec.Ports[:min(len(service.Spec.Ports), maxAddresses)] {
		endpoint.Ports = append(endpoint.Ports, v1alpha1.EndpointPort{Port: port.Port, NodePort: port.NodePort})
	}
	ingresses := service.Status.LoadBalancer.Ingress
	for _, ingress := range ingresses[:min(len(ingresses), maxAddresses)] {
		endpoint.External = append(endpoint.External, cmp.Or(ingress.Hostname, ingress.IP))
	}
	return endpoint
}
