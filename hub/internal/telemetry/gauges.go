package telemetry

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/healthrule"
)

var (
	descriptions []*prometheus.Desc

	clusterState = gauge("nave_cluster_state", "1 for the state that a cluster is in: ready, silent, down or joining.", "cluster", "state")
	cordoned     = gauge("nave_cluster_cordoned", "1 if a cluster takes no new replicas.", "cluster")
	allocatable  = gauge("nave_cluster_allocatable", "What a cluster's nodes offer: cores of cpu, or bytes of memory.", "cluster", "resource")
	free         = gauge("nave_cluster_free", "What a cluster's nodes have left: cores of cpu, or bytes of memory.", "cluster", "resource")
	resources    = gauge("nave_resources", "Resources by kind and state: ready, unready, unknown or stalled.", "kind", "state")
	rollouts     = gauge("nave_rollouts", "Resources by the phase of their rollout.", "phase")
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	description := prometheus.NewDesc(name, help, labels, nil)
	descriptions = append(descriptions, description)
	return description
}

// gauges computes its values at each scrape, so that a deleted object leaves no series behind.
type gauges struct {
	// ctx lasts as long as the hub leads. A scrape has no context of its own.
	ctx   context.Context
	cache client.Reader
	moved *movedRuns
}

// emitter sends one sample of a gauge.
type emitter func(gauge *prometheus.Desc, value float64, labels ...string)

// Describe implements prometheus.Collector.
func (gauges) Describe(out chan<- *prometheus.Desc) {
	for _, description := range descriptions {
		out <- description
	}
}

// Collect implements prometheus.Collector.
func (s gauges) Collect(out chan<- prometheus.Metric) {
	emit := func(gauge *prometheus.Desc, value float64, labels ...string) {
		// Labels come from JSON, which is valid UTF-8 once it is decoded.
		out <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...)
	}
	var clusters v1alpha1.SpokeClusterList
	var assignments v1alpha1.AssignmentList
	var notifiers v1alpha1.NotifierList
	err := errors.Join(s.cache.List(s.ctx, &clusters, client.UnsafeDisableDeepCopy), s.cache.List(s.ctx, &assignments, client.UnsafeDisableDeepCopy),
		s.cache.List(s.ctx, &notifiers, client.UnsafeDisableDeepCopy))
	named := attention{}
	if err == nil {
		err = s.collectResources(emit, named)
	}
	if err != nil {
		out <- prometheus.NewInvalidMetric(resources, err)
		return
	}
	ready := map[string]bool{}
	for i := range clusters.Items {
		ready[clusters.Items[i].Name] = collectCluster(emit, &clusters.Items[i])
	}
	collectShares(emit, assignments.Items, ready)
	named.addShares(assignments.Items)
	named.addNotifiers(notifiers.Items)
	for _, run := range s.moved.recent() {
		named.add(stateFailedOver, run)
	}
	named.collect(emit)
}

func collectCluster(emit emitter, cluster *v1alpha1.SpokeCluster) (ready bool) {
	word := "joining"
	switch condition := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionReady); {
	case condition == nil || condition.Reason == v1alpha1.ReasonAwaitingAgent:
	case condition.Status == metav1.ConditionTrue:
		word = "ready"
	case condition.Status == metav1.ConditionFalse:
		word = "down"
	default:
		word = "silent"
	}
	emit(clusterState, 1, cluster.Name, word)
	var isCordoned float64
	if cluster.Spec.Unschedulable {
		isCordoned = 1
	}
	emit(cordoned, isCordoned, cluster.Name)
	if capacity := cluster.Status.Capacity; capacity != nil {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			offered, left := capacity.Allocatable[name], capacity.Free[name]
			emit(allocatable, offered.AsApproximateFloat64(), cluster.Name, string(name))
			emit(free, left.AsApproximateFloat64(), cluster.Name, string(name))
		}
	}
	return word == "ready"
}

func (s gauges) collectResources(emit emitter, named attention) error {
	phases := map[string]float64{}
	for _, kind := range kinds.OfResources {
		list := writeback.UntypedList(kind)
		if err := s.cache.List(s.ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		states := map[string]float64{"ready": 0, "unready": 0, "unknown": 0, stateStalled: 0}
		for i := range list.Items {
			states[stateOf(&list.Items[i])]++
			named.addResource(&list.Items[i])
			if phase := textOf(&list.Items[i], "status", "rollout", "phase"); phase != "" {
				phases[phase]++
			}
		}
		for word, count := range states {
			emit(resources, count, kind, word)
		}
	}
	for _, phase := range append([]v1alpha1.RolloutPhase{v1alpha1.RolloutProgressing, v1alpha1.RolloutPaused}, rolloutEnds...) {
		emit(rollouts, phases[string(phase)], string(phase))
	}
	return nil
}

func stateOf(resource *unstructured.Unstructured) string {
	switch ready := healthrule.ConditionOf(resource, v1alpha1.ConditionReady).Status; {
	case healthrule.ConditionOf(resource, v1alpha1.ConditionStalled).Status == string(metav1.ConditionTrue):
		return stateStalled
	case ready == string(metav1.ConditionTrue):
		return "ready"
	case ready == string(metav1.ConditionUnknown):
		return "unknown"
	}
	return "unready"
}
