package assignment

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
)

// Pod is what one replica needs of a node.
type Pod struct {
	Requests    corev1.ResourceList `json:"requests,omitempty"`
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// NodeSelector and NodeAffinity, which is the required one, must both hold.
	NodeSelector map[string]string    `json:"nodeSelector,omitempty"`
	NodeAffinity *corev1.NodeSelector `json:"nodeAffinity,omitempty"`
}

// StepPod is one of several pods that need room one after another.
type StepPod struct {
	Name string `json:"name"`
	Pod  Pod    `json:"pod,omitzero"`
}

// Unit is an App's component, or one workload of a Bundle.
type Unit struct {
	// Name is unique within the demand.
	Name string `json:"name"`

	// Replicas is the autoscaler's lower bound if MaxReplicas is set.
	Replicas    int32 `json:"replicas,omitempty"`
	MaxReplicas int32 `json:"maxReplicas,omitempty"`

	// Divisible lets the placement divide the replicas. Otherwise each chosen cluster runs the full count.
	Divisible bool `json:"divisible,omitempty"`

	Pod Pod `json:"pod,omitzero"`

	// Steps must each fit, on its own, on a cluster that a count newly takes. Only Pod is reserved.
	Steps []StepPod `json:"steps,omitempty"`

	// DependsOn confines the unit to clusters where these units have replicas. One that is not in the demand, or asks
	// for no replicas, restricts nothing. There must be no cycle.
	DependsOn []string `json:"dependsOn,omitempty"`

	// Divided says where the objects of a bundle take the unit's share. It is set if a bundle's unit is Divisible.
	Divided *v1alpha1.DividedWorkload `json:"divided,omitempty"`

	// OwnPath says that only the bundle itself claims that the divided field holds replicas. Since the field's value then changes
	// without a revision, the claim is part of the revision, and is applied to no other.
	OwnPath bool `json:"ownPath,omitempty"`
}

// Budget is a PodDisruptionBudget whose minAvailable is a number.
type Budget struct {
	Namespace    string `json:"namespace,omitempty"`
	Name         string `json:"name"`
	MinAvailable int32  `json:"minAvailable"`
	// Units are those whose pods it covers.
	Units []string `json:"units"`
}

const budgetPrefix = "PodDisruptionBudget/"

// ShareName is the name under which an order's share holds the budget's minAvailable. An agent that does not know such names
// leaves the budget as the payload has it.
func (b Budget) ShareName() string {
	return budgetPrefix + b.Namespace + "/" + b.Name
}

// IsBudget reports whether an entry of an order's share is a Budget's, and so counts no replicas.
func IsBudget(share v1alpha1.UnitShare) bool {
	return strings.HasPrefix(share.Name, budgetPrefix)
}

// Demand is what a resource asks for. It may have no units. Each revision stores its own.
type Demand struct {
	Units []Unit `json:"units,omitempty"`

	// Together confines all units to the clusters where each divided unit has a replica.
	Together bool `json:"together,omitempty"`

	// Budgets are those of a bundle that cover a divided unit. Their minAvailable is for the whole fleet.
	Budgets []Budget `json:"budgets,omitempty"`

	// OwnSelectors matches the clusters on which the pods may have other selectors than the units state.
	OwnSelectors []v1alpha1.Match `json:"ownSelectors,omitempty"`

	// Variables names those that the content may use, sorted.
	Variables []string `json:"variables,omitempty"`

	// WatchesOnly says that the resource runs nothing, so that no cordon bars it.
	WatchesOnly bool `json:"watchesOnly,omitempty"`

	// Once lists the Jobs that run on one cluster for the whole fleet. They take no part in placement.
	Once []Once `json:"once,omitempty"`
}

// Unit returns the zero value for a unit that the demand lacks.
func (d *Demand) Unit(name string) Unit {
	for _, unit := range d.Units {
		if unit.Name == name {
			return unit
		}
	}
	return Unit{}
}

// Divided lists the workloads of a bundle whose replicas the clusters share.
func (d *Demand) Divided() (workloads []v1alpha1.DividedWorkload) {
	for _, unit := range d.Units {
		if unit.Divided != nil {
			workloads = append(workloads, *unit.Divided)
		}
	}
	return workloads
}

// OwnPaths returns RevisionContent.ReplicasPaths.
func (d *Demand) OwnPaths() map[string]string {
	paths := map[string]string{}
	for _, unit := range d.Units {
		if unit.OwnPath {
			paths[Ref(unit.Divided.Object).String()] = unit.Divided.ReplicasPath
		}
	}
	return paths
}

// DividedAs returns nil for an object that is no divided workload.
func (d *Demand) DividedAs(object Ref) *v1alpha1.DividedWorkload {
	for _, unit := range d.Units {
		if unit.Divided != nil && Ref(unit.Divided.Object) == object {
			return unit.Divided
		}
	}
	return nil
}

// Once is a Job that runs on one cluster.
type Once struct {
	Name string `json:"name"`
	// Content changes when the Job has to run again.
	Content string `json:"content"`
	// DependsOn names units that must have replicas on the Job's cluster.
	DependsOn []string `json:"dependsOn,omitempty"`
}
