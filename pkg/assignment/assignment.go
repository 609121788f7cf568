// Package assignment defines every format that nave stores, or passes between the hub and a spoke.
//
// An agent refuses a payload with a field that it lacks, so a new field must be left out wherever it is not used.
package assignment

import (
	"slices"

	"nave.dev/nave/api/v1alpha1"
)

// The kinds that travel in Assignments.
const (
	KindApp           = "App"
	KindBundle        = "Bundle"
	KindClusterBundle = "ClusterBundle"
	KindWorkerPool    = "WorkerPool"
	KindMonitor       = "Monitor"
	KindSession       = "Session"
	KindWorkflowRun   = "WorkflowRun"
)

// KindWorkflow never travels: its runs do.
const KindWorkflow = "Workflow"

// Reasons of a report that the hub acts on.
const (
	// ReasonAgentTooOld means that the order has something that the agent does not know.
	ReasonAgentTooOld = "AgentTooOld"
	// ReasonPartUnreadable makes the hub store the order's parts again.
	ReasonPartUnreadable = "PartUnreadable"
	// ReasonStoreRefused means that the spoke's API server does not let the agent store the order, or its inventory.
	ReasonStoreRefused = "StoreRefused"
	// ReasonProgressDeadline is a Deployment's own deadline, which does not cut a rollout's short.
	ReasonProgressDeadline = "ProgressDeadlineExceeded"
	// ReasonPaused goes with the phase Progressing. All that the share still waits for is paused or suspended, so no deadline runs.
	// The hub also gives this reason for a resource whose rollout is paused.
	ReasonPaused = "Paused"
	// ReasonHeld goes with the phase Progressing. The agent has kept the order out, for a freeze or a window.
	ReasonHeld = "Held"
)

// ReasonInvalidDivision means that a bundle's replicas cannot be divided as its spec asks. The hub or a spoke may find that.
const ReasonInvalidDivision = "InvalidDivision"

// MaxWarnings is the most warnings in a report.
const MaxWarnings = 10

// Leaves reports whether an order releases a share because its cluster is leaving the fleet, while the resource lives on.
func Leaves(order v1alpha1.Order) bool {
	return order.State == v1alpha1.StateRelease && order.Revision != ""
}

// Unread reports whether a report says that the spoke could not take the order in, and so may not have stored it.
func Unread(report v1alpha1.AssignmentStatus) bool {
	return slices.Contains([]string{ReasonAgentTooOld, ReasonPartUnreadable, ReasonStoreRefused, ReasonHeld}, report.Reason)
}
