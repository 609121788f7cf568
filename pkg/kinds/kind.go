// Package kinds holds what dispatch has to know about each kind that it places: its demand, its rendering for a
// cluster, and the fold of its reports. Everything here is pure.
package kinds

import (
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/parcel"
	"nave.dev/nave/internal/wire"
	"nave.dev/nave/pkg/placement"
)

// Kind is one kind that nave places.
type Kind struct {
	Name       string
	Namespaced bool
	// New returns an empty resource of this kind.
	New func() Resource
}

// All returns every kind that has revisions and a share on each of many clusters. A Session has neither.
func All() []Kind {
	return []Kind{
		{Name: wire.KindApp, Namespaced: true, New: newApp},
		{Name: wire.KindBundle, Namespaced: true, New: newBundle},
		{Name: wire.KindClusterBundle, New: newClusterBundle},
		{Name: wire.KindWorkerPool, Namespaced: true, New: newPool},
		{Name: wire.KindMonitor, Namespaced: true, New: newMonitor},
	}
}

// Named finds a kind as a user would write it: in any case, singular or plural, with or without the API group.
func Named(name string) (Kind, error) {
	bare := strings.TrimSuffix(strings.ToLower(name), "."+v1alpha1.GroupVersion.Group)
	if bare == "pool" || bare == "pools" {
		bare = strings.ToLower(wire.KindWorkerPool)
	}
	var known []string
	for _, kind := range All() {
		if bare == strings.ToLower(kind.Name) || bare == kind.Plural() {
			return kind, nil
		}
		known = append(known, strings.ToLower(kind.Name))
	}
	return Kind{}, fmt.Errorf("unknown kind %q: use one of %s", name, strings.Join(known, ", "))
}

// Parse reads KIND/NAME.
func Parse(reference string) (kind Kind, name string, err error) {
	kindName, name, _ := strings.Cut(reference, "/")
	if name == "" || strings.Contains(name, "/") {
		return Kind{}, "", fmt.Errorf("%q is not KIND/NAME, such as app/shop", reference)
	}
	kind, err = Named(kindName)
	return kind, name, err
}

// GroupVersionKind returns the kind's full name.
func (k Kind) GroupVersionKind() schema.GroupVersionKind {
	return v1alpha1.GroupVersion.WithKind(k.Name)
}

// Plural returns the kind's name in the API's paths.
func (k Kind) Plural() string {
	return strings.ToLower(k.Name) + "s"
}

// Decode reads a resource. If its spec passed the schema and still does not fit Go's types, Decode returns the
// resource without a spec together with a Problem, so that the cause can be written to its status.
func (k Kind) Decode(object *unstructured.Unstructured) (Resource, error) {
	resource := k.New()
	specErr := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, resource.Object())
	if specErr == nil {
		return resource, nil
	}
	bare := object.DeepCopy()
	delete(bare.Object, "spec")
	if policy, found, _ := unstructured.NestedString(object.Object, "spec", "deletionPolicy"); found {
		bare.Object["spec"] = map[string]any{"deletionPolicy": policy}
	}
	resource = k.New()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(bare.Object, resource.Object()); err != nil {
		return nil, fmt.Errorf("decode %s %s: %w", k.Name, object.GetName(), err)
	}
	return resource, problemf(ReasonInvalidSpec, "spec cannot be read: %v", specErr)
}

// Resource is one resource of some kind.
type Resource interface {
	// Object returns the typed API object.
	Object() client.Object
	ID() v1alpha1.ResourceID
	// Status points at the part of the object's status that all kinds share.
	Status() *v1alpha1.FleetStatus
	Policy() Policy

	// Content returns what a revision holds, all but its Sources, and says which hub objects those are.
	Content() (Content, []Source, error)
	// Demand says what content needs of the fleet, at the replicas that the spec asks for.
	Demand(content Content) (Demand, error)
	// Render makes a cluster's payload out of any revision's content, and the indexes of the overrides that match.
	Render(content Content, overrides []int) (Rendering, error)
	// Fold writes the part of the object's status that is the kind's own.
	Fold(demand Demand, reports []Report) Folded
}

// Policy is what a spec says about delivery.
type Policy struct {
	Placement v1alpha1.ReplicaPlacement
	v1alpha1.Delivery
}

// Content is what a revision holds and hashes: never replicas, placement or rollout.
type Content struct {
	Spec      json.RawMessage             `json:"spec"`
	Overrides []v1alpha1.TargetedOverride `json:"overrides,omitempty"`
	// Sources are snapshots of hub objects.
	Sources []*unstructured.Unstructured `json:"-"`
}

// Demand is what a revision needs of the fleet.
type Demand struct {
	placement.Demand `json:",inline"`
	// Once lists the Jobs that run on one cluster for the whole fleet. They take no part in placement.
	Once []Once `json:"once,omitempty"`
	// Empty says that the content has no objects.
	Empty bool `json:"-"`
}

// Once is a Job that runs on one cluster.
type Once struct {
	Name string `json:"name"`
	// Content changes when the Job has to run again.
	Content string `json:"content"`
	// DependsOn names units that must have replicas on the Job's cluster.
	DependsOn []string `json:"dependsOn,omitempty"`
}

// Rendering is the content for one cluster.
type Rendering struct {
	Parcel parcel.Parcel
	// Units holds a hash of each unit's own content, for a kind that reports on its units one by one.
	Units map[string]string
}

// Report is what the hub knows of one cluster's share.
type Report struct {
	Cluster string
	// Silent says that the cluster is not Ready, so that Status may be out of date.
	Silent bool
	// Leaving says that the share runs only until its replacement is ready.
	Leaving bool
	// Updated says that Status answers the present order, and that the order is of the newest revision.
	Updated bool
	Share   []v1alpha1.UnitShare
	Status  v1alpha1.AssignmentStatus
	// NewestUnits returns Rendering.Units of the newest revision for this cluster.
	NewestUnits func() map[string]string
}

// Folded is what a fold has to say beyond the status.
type Folded struct {
	// Note is added to the message of Ready=True.
	Note string
	// Shortfall keeps the resource from being Ready although each of its clusters is. It may mend by itself.
	Shortfall *Problem
	// Events tell of what the fold changed in the status. They are sent once that status is stored.
	Events []Event
	// Mirrors are statuses to copy onto hub objects.
	Mirrors []wire.Mirror
}

// Event is a Kubernetes event on the resource.
type Event struct {
	Warning         bool
	Reason, Message string
}

func idOf(kind string, object metav1.Object) v1alpha1.ResourceID {
	return v1alpha1.ResourceID{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}
