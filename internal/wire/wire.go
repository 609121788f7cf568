// Package wire defines what each kind puts into an Assignment's payload, and what a spoke reports back as its detail.
// These are stored formats. An agent refuses a payload with a field that it lacks, so a new field must be left out
// wherever it is not used.
package wire

import (
	"cmp"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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
	// ReasonProgressDeadline is a Deployment's own deadline, which does not cut a rollout's short.
	ReasonProgressDeadline = "ProgressDeadlineExceeded"
)

// Unread reports whether a report says that the spoke could not read the order, and so may not have stored it.
func Unread(report v1alpha1.AssignmentStatus) bool {
	return report.Reason == ReasonAgentTooOld || report.Reason == ReasonPartUnreadable
}

// Ref identifies an object, whatever the version of its API.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// RefOf returns an object's identity.
func RefOf(object *unstructured.Unstructured) Ref {
	kind := object.GroupVersionKind()
	return Ref{Group: kind.Group, Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// String returns the kind and the name, as messages give them.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// UnitName names a bundle's workload in shares and reports. It has no namespace, which the spoke may fill in, so
// workloads of one name in several namespaces count as one unit.
func (r Ref) UnitName() string {
	return r.Kind + "/" + r.Name
}

// HoldsData reports whether deleting the object would delete data, so that only DeleteAll does.
func (r Ref) HoldsData() bool {
	return (r.Group == "" && (r.Kind == "PersistentVolumeClaim" || r.Kind == "PersistentVolume")) || r.Kind == "CustomResourceDefinition"
}

// App is the payload of an App. The objects that no component lists are its manifests and followed configuration.
type App struct {
	// Components are in an order in which each comes after what it depends on.
	Components []Component `json:"components"`
}

// Component says how to run one component.
type Component struct {
	Name      string   `json:"name"`
	DependsOn []string `json:"dependsOn,omitempty"`
	// Once marks a Job that runs on one cluster of the fleet.
	Once bool `json:"once,omitempty"`
	// Content is the hash of the component's objects.
	Content string `json:"content"`
	// Objects are in the order in which to apply them.
	Objects []Ref `json:"objects"`
	// Expects lists ConfigMaps and Secrets that the pods need and the hub has never had.
	Expects []Ref `json:"expects,omitempty"`
	// Replicas and MaxReplicas stand in for the share's, where an override sets them.
	Replicas    *int32 `json:"replicas,omitempty"`
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`
}

// AppDetail is what a spoke reports of an App beyond its units.
type AppDetail struct {
	Components []ComponentDetail `json:"components"`
}

// ComponentDetail is the state of one component.
type ComponentDetail struct {
	Name string `json:"name"`
	// Content and Share say what the verdict is about, so that it still counts after other components have changed.
	Content  string             `json:"content"`
	Share    v1alpha1.UnitShare `json:"share"`
	Message  string             `json:"message,omitempty"`
	Endpoint *v1alpha1.Endpoint `json:"endpoint,omitempty"`
}

// Bundle is the payload of a Bundle or a ClusterBundle.
type Bundle struct {
	v1alpha1.BundleRules `json:",inline"`
	// Mirror lists the objects whose whole status the hub wants.
	Mirror []Ref `json:"mirror,omitempty"`
}

// Bounds of a bundle's detail, and of its status on the hub.
const (
	MaxObjects     = 100
	MaxFields      = 200
	MaxDriftFields = 10
	MaxValue       = 512
	// MaxDetail is the most bytes in a detail, but for a run's.
	MaxDetail = 128 << 10
)

// BundleDetail is what a spoke reports of a bundle beyond its units. The hub fills in the cluster's name.
type BundleDetail struct {
	Objects   []v1alpha1.ObjectStatus `json:"objects,omitempty"`
	Fields    []v1alpha1.FieldValue   `json:"fields,omitempty"`
	Mirrors   []Mirror                `json:"mirrors,omitempty"`
	Unchecked int                     `json:"unchecked,omitempty"`
	Drifted   int                     `json:"drifted,omitempty"`
	// Unmirrored counts the statuses that did not fit.
	Unmirrored int `json:"unmirrored,omitempty"`
}

// Mirror is the status of one object.
type Mirror struct {
	Ref Ref `json:"ref"`
	// Generation is that of the spoke's object, which the status may refer to.
	Generation int64           `json:"generation"`
	Status     json.RawMessage `json:"status"`
}

// WorstFirst orders verdicts so that a bounded list keeps those that matter most.
func WorstFirst(a, b v1alpha1.ObjectStatus) int {
	order := []v1alpha1.Health{
		v1alpha1.HealthHealthy, v1alpha1.HealthUnchecked, v1alpha1.HealthUnknown,
		v1alpha1.HealthProgressing, v1alpha1.HealthDegraded, v1alpha1.HealthFailed,
	}
	return cmp.Or(slices.Index(order, b.Health)-slices.Index(order, a.Health), len(b.Drift)-len(a.Drift))
}
