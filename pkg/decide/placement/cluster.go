package placement

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/placement/internal/room"
	"nave.dev/nave/pkg/hold"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/variables"
)

// Cluster is a parsed SpokeCluster. It is immutable, so goroutines may share it.
type Cluster struct {
	Name   string
	UID    types.UID
	Labels map[string]string

	// Ready is false for a cluster that is silent, broken, or was never heard from.
	Ready bool

	// Leaving says that the SpokeCluster is being deleted. Such a cluster counts as not in the fleet.
	Leaving bool

	// Fenced says that an admin vouches, for the present outage, that the cluster runs nothing.
	Fenced bool

	// Holds are the cluster's freezes and windows, and RequireApproval is as in its spec.
	Holds           hold.Rules
	RequireApproval bool

	// Network is as in its spec.
	Network *v1alpha1.Network

	// Nodes counts all its nodes.
	Nodes int32

	// ScalableKinds are the custom resources that have a scale subresource on the cluster.
	ScalableKinds []v1alpha1.ScalableKind

	// Vars are the SpokeCluster's, as JSON.
	Vars map[string]json.RawMessage

	// KubernetesVersion and APIs are as in the SpokeCluster's status. Capabilities is a hash of both, or empty if either is not reported.
	KubernetesVersion string
	APIs              []string
	Capabilities      string

	unlifted   bool      // it was fenced, and the hub has not lifted the fence
	since      time.Time // when Ready last changed
	cordoned   bool
	drainsAll  bool // its drain takes the add-ons too
	taints     []taint
	namespaces labels.Selector // nil admits all
	unreadable bool            // the namespaceSelector does not parse
	measured   bool            // capacity is reported
	nodes      room.Nodes
	emptied    room.Nodes // the nodes as they would be without pods
	autoscaler autoscaler
	orphans    map[string]v1alpha1.HeldOrder // what it runs without an Assignment on the hub, by Request.Key
}

type taint struct {
	v1alpha1.Taint
	added time.Time // zero until the hub has stamped it
}

// NewCluster parses a SpokeCluster, and keeps no reference to it.
func NewCluster(spoke *v1alpha1.SpokeCluster) *Cluster {
	c := &Cluster{
		Name:     spoke.Name,
		UID:      spoke.UID,
		Labels:   maps.Clone(spoke.Labels),
		Leaving:  spoke.DeletionTimestamp != nil,
		since:    spoke.CreationTimestamp.Time,
		cordoned: spoke.Spec.Unschedulable,
		measured: spoke.Status.Capacity != nil,
		nodes:    room.NewNodes(spoke.Status.Capacity),
		orphans:  map[string]v1alpha1.HeldOrder{},

		Holds: hold.Of(spoke), RequireApproval: spoke.Spec.RequireApproval, Network: spoke.Spec.Network.DeepCopy(),

		autoscaler:    autoscalerOf(spoke),
		ScalableKinds: slices.Clone(spoke.Status.ScalableKinds),
	}
	c.KubernetesVersion, c.APIs, c.Vars = spoke.Status.KubernetesVersion, slices.Clone(spoke.Status.APIs), map[string]json.RawMessage{}
	if c.KubernetesVersion != "" && len(c.APIs) > 0 {
		c.Capabilities = names.Hash(16, []byte(c.KubernetesVersion), []byte(strings.Join(c.APIs, ",")))
	}
	for key, value := range spoke.Spec.Vars {
		c.Vars[key] = slices.Clone(value.Raw)
	}
	if c.measured {
		c.Nodes, c.emptied = spoke.Status.Capacity.Nodes, c.nodes.Emptied(spoke.Status.Capacity.Allocatable)
	}
	if ready := meta.FindStatusCondition(spoke.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		c.Ready, c.since = ready.Status == metav1.ConditionTrue, ready.LastTransitionTime.Time
	}
	if fence := spoke.Spec.Fence; fence != nil {
		c.Fenced, c.unlifted = !c.Ready && fence.Outage.Time.Equal(c.since), !equality.Semantic.DeepEqual(fence, spoke.Status.LiftedFence)
	}
	for _, orphan := range spoke.Status.Orphans {
		c.orphans[orphan.Resource().String()] = *orphan.HeldOrder.DeepCopy()
	}
	for _, t := range spoke.Spec.Taints {
		added := timeAdded(t, spoke.Status.Taints)
		t.TimeAdded = nil
		if t.Key == v1alpha1.TaintDrain && t.Value == v1alpha1.DrainAll {
			// Dropping the value lets one toleration cover both `nave drain` and `nave drain --all`.
			c.drainsAll, t.Value = true, ""
		}
		c.taints = append(c.taints, taint{t, added})
	}
	if spoke.Spec.NamespaceSelector != nil {
		selector, err := metav1.LabelSelectorAsSelector(spoke.Spec.NamespaceSelector.DeepCopy())
		c.namespaces, c.unreadable = selector, err != nil
	}
	return c
}

// Variables returns those of the named variables that the cluster sets. None of them comes from what its agent reports.
func (c *Cluster) Variables(wanted []string) variables.Values {
	values := variables.Values{}
	for _, name := range wanted {
		label, isLabel := strings.CutPrefix(name, variables.LabelPrefix)
		key, isVar := strings.CutPrefix(name, variables.VarPrefix)
		switch value, labelled := c.Labels[label]; {
		case name == variables.Cluster:
			values[name] = text.JSON(c.Name)
		case isLabel && labelled:
			values[name] = text.JSON(value)
		case isVar && len(c.Vars[key]) > 0:
			values[name] = c.Vars[key]
		}
	}
	return values
}

// UnderFence reports whether the cluster is fenced, or has returned and takes no new work until its fence is lifted.
func (c *Cluster) UnderFence() bool {
	return c.Fenced || c.Ready && c.unlifted
}

// FailsAt returns when a cluster that is not Ready has been so for a period. A restarted hub waits the whole period again, since
// it has not watched the cluster.
func (c *Cluster) FailsAt(period time.Duration, watchedSince time.Time) time.Time {
	if c.since.Before(watchedSince) {
		return watchedSince.Add(period)
	}
	return c.since.Add(period)
}

// Draining reports whether the cluster has the taint of `nave drain`.
func (c *Cluster) Draining() bool {
	return slices.ContainsFunc(c.taints, isDrain)
}

// DrainsAll reports whether the cluster is to lose its add-ons once all else has gone.
func (c *Cluster) DrainsAll() bool {
	return c.drainsAll
}

// Orphan returns the order that the cluster still runs for a resource, if the hub has no Assignment for it there.
func (c *Cluster) Orphan(key string) (order v1alpha1.HeldOrder, holds bool) {
	order, holds = c.orphans[key]
	return order, holds
}

func (c *Cluster) listsOrphan(key string) bool {
	_, lists := c.orphans[key]
	return lists
}

func timeAdded(t v1alpha1.Taint, stamped []v1alpha1.Taint) time.Time {
	if t.TimeAdded != nil {
		return t.TimeAdded.Time
	}
	for _, s := range stamped {
		if s.Key == t.Key && s.Value == t.Value && s.Effect == t.Effect && s.TimeAdded != nil {
			return s.TimeAdded.Time
		}
	}
	return time.Time{}
}

// admits reports whether the cluster's namespaceSelector allows the resource. An invalid selector admits everything, so that
// a typing error evicts nothing; assess still bars new replicas.
func (c *Cluster) admits(request *Request) bool {
	return request.ClusterScoped || c.namespaces == nil || c.namespaces.Matches(labels.Set(request.NamespaceLabels))
}
