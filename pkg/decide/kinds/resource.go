package kinds

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/variables"
)

// Object is a typed API object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Resource is one resource of some kind. Only this package implements it, so it may gain methods.
type Resource interface {
	// Object returns the typed API object.
	Object() Object
	ID() v1alpha1.ResourceID
	// Status points at the part of the object's status that all kinds share.
	Status() *v1alpha1.FleetStatus
	Policy() Policy
	// Copy returns a resource that shares nothing with this one.
	Copy() Resource

	// Content returns what a revision holds, but for its Sources, and says which hub objects those are.
	Content(reader *manifest.Reader) (assignment.RevisionContent, []Source, error)
	// Parse decodes the content of any of the resource's revisions. The reader holds it to the limits of a bundle.
	Parse(reader *manifest.Reader, content assignment.RevisionContent) (Template, error)
	// Demand says what the spec needs of the fleet, given its content rendered with no override.
	Demand(base Rendering) assignment.Demand
	// Fold writes the part of the object's status that is the kind's own.
	Fold(demand assignment.Demand, reports []Report) Folded
}

// Policy is what a spec says about delivery.
type Policy struct {
	Placement v1alpha1.Placement
	v1alpha1.Delivery
	v1alpha1.Publication
}

// Template renders parsed content for a cluster, and may be called for many. Each call takes its own copy of the reader
// that parsed the content, since the limits count for the content and its overrides together.
type Template func(reader *manifest.Reader, inputs Inputs) (Rendering, error)

// Inputs is all that makes one cluster's rendering differ from another's.
type Inputs struct {
	Overrides []Override
	Variables variables.Expander
	// Chart has the objects that the content's chart has made of these inputs, as lines of JSON.
	Chart []byte
}

// Override is an override that applies to a cluster. Index is its place in the spec, for messages.
type Override struct {
	v1alpha1.TargetedOverride
	Index int
}

// Rendering is the content for one cluster.
type Rendering struct {
	Content assignment.Content
	// Units holds a hash of each unit's own content, for a kind that reports on its units one by one.
	Units map[string]string
	// Budgets are those of an App's components.
	Budgets []assignment.Budget
	// Empty says that a bundle has no objects.
	Empty bool
}

// Report is what the hub knows of one cluster's share.
type Report struct {
	Cluster string
	// Silent says that the cluster is not Ready, so that Status may be out of date.
	Silent bool
	// Leaving says that the share runs only until its replacement is ready.
	Leaving bool
	// Answered says that Status answers the present order. Updated says that this order is also of the newest revision and inputs.
	Answered, Updated bool
	// Earlier says that the order is of an earlier revision, as before the cluster's stage or after a rollback.
	Earlier bool
	Share   []v1alpha1.UnitShare
	Status  v1alpha1.AssignmentStatus
	// NewestUnits is Rendering.Units of the newest revision for this cluster.
	NewestUnits map[string]string
}

// Folded is what a fold has to say beyond the status.
type Folded struct {
	// Note is added to the message of Ready=True.
	Note string
	// Shortfall keeps the resource from being Ready although each of its clusters is. It may mend by itself.
	Shortfall *Problem
	// Events tell of what the fold changed in the status.
	Events []Event
	// Mirrors are statuses to copy onto hub objects.
	Mirrors []assignment.Mirror
}

// Event is a Kubernetes event on the resource.
type Event struct {
	Warning         bool
	Reason, Message string
	// Milestone says that Reason is a v1alpha1.Milestone. Key, if set, tells one occurrence of it from the next.
	Milestone bool
	Key       string
}

func idOf(kind string, object metav1.Object) v1alpha1.ResourceID {
	return v1alpha1.ResourceID{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}
