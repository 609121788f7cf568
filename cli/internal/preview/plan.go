package preview

import (
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/objectdiff"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/gather"
)

// Plan is where a change would end, if every cluster that is Ready does as it is told.
type Plan struct {
	// Changes says that something would be different, on the hub or on a cluster.
	Changes   bool           `json:"changes"`
	Resources []ResourcePlan `json:"resources"`
	// HubObjects names the other objects of the file that would be created or changed on the hub.
	HubObjects []string `json:"hubObjects,omitempty"`

	// Drain names the cluster of a drain, and Stuck has what could not leave it.
	Drain string  `json:"drain,omitempty"`
	Stuck []Stuck `json:"stuck,omitempty"`
	// AddOns names the ClusterBundles that the drain would leave in place.
	AddOns []v1alpha1.ResourceID `json:"addOns,omitempty"`
}

// contentFaults are the reasons that keep a plan from showing what some cluster was meant to get.
var contentFaults = []string{
	gather.ReasonSourceFailed, revision.ReasonChartFailed, kinds.ReasonMissingVariable, kinds.ReasonInvalidVariable,
	kinds.ReasonInvalidManifest, kinds.ReasonInvalidOverride, kinds.ReasonInvalidSpec,
}

// Faulty reports whether some content of an applied file could not be fetched or rendered.
func (plan Plan) Faulty() bool {
	return plan.Drain == "" && slices.ContainsFunc(plan.Resources, func(r ResourcePlan) bool {
		return r.Problem != nil && slices.Contains(contentFaults, r.Problem.Reason)
	})
}

// Stuck is a share that a drain could not move.
type Stuck struct {
	v1alpha1.ResourceID `json:",inline"`

	Reason string `json:"reason"`
}

// ResourcePlan is what would become of one resource.
type ResourcePlan struct {
	v1alpha1.ResourceID `json:",inline"`

	Changes bool `json:"changes"`
	// Created says that the hub does not have the resource yet. If it has, Fields names the parts that would change.
	Created bool     `json:"created,omitempty"`
	Fields  []string `json:"fields,omitempty"`

	Placement string `json:"placement,omitempty"`
	// Problem would leave the resource Stalled.
	Problem  *kinds.Problem `json:"problem,omitempty"`
	Warnings []string       `json:"warnings,omitempty"`

	// Clusters has those that have a share, or would.
	Clusters []ClusterPlan `json:"clusters"`
	Stages   []Stage       `json:"stages,omitempty"`
	// Holds are the freezes, windows and approvals that the change will wait for.
	Holds []v1alpha1.Hold `json:"holds,omitempty"`
	Diffs []Diff          `json:"diffs,omitempty"`
}

// Effect is what a plan does to a cluster's share.
type Effect string

// The effects.
const (
	Gained    Effect = "gained"
	Lost      Effect = "lost"
	Changed   Effect = "changed"
	Unchanged Effect = "unchanged"
)

// ClusterPlan is what would become of one cluster's share.
type ClusterPlan struct {
	Name   string `json:"name"`
	Effect Effect `json:"effect"`
	// Revision is empty on the side where the cluster has no share.
	Revision Move[string] `json:"revision"`
	// Replicas has the components of an App whose count changes. A bundle's counts are in its manifests.
	Replicas []Replicas `json:"replicas,omitempty"`
	Note     string     `json:"note,omitempty"`
}

// Move is a value as it is, and as it would be.
type Move[T any] struct {
	From T `json:"from"`
	To   T `json:"to"`
}

// Replicas is one component's count on one cluster: the lower bound, if it has an autoscaler.
type Replicas struct {
	Component   string `json:"component"`
	Move[int32] `json:",inline"`
	// Max is the autoscaler's upper bound.
	Max Move[int32] `json:"max,omitzero"`
}

// Stage is one step of the rollout, with the clusters that would get new content in it.
type Stage struct {
	Name            string   `json:"name"`
	Clusters        []string `json:"clusters"`
	MaxConcurrent   int32    `json:"maxConcurrent,omitempty"`
	Soak            string   `json:"soak,omitempty"`
	Checks          []string `json:"checks,omitempty"`
	RequireApproval bool     `json:"requireApproval,omitempty"`
}

// Diff is what would happen to the objects of some clusters, alike on each.
type Diff struct {
	Clusters []string            `json:"clusters"`
	Objects  []objectdiff.Change `json:"objects"`
	// ShownFor names the cluster that Objects is of, if the others differ in their own names or in lines that do not change.
	ShownFor string `json:"shownFor,omitempty"`
}
