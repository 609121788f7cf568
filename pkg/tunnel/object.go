package tunnel

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
)

// Pod is one pod of a resource.
type Pod struct {
	Cluster   string              `json:"cluster"`
	Namespace string              `json:"namespace"`
	Name      string              `json:"name"`
	Resource  v1alpha1.ResourceID `json:"resource"`
	Component string              `json:"component,omitempty"`
	// Status is the pod's phase, or what keeps it from working.
	Status     string    `json:"status"`
	Running    bool      `json:"running"`
	Containers int       `json:"containers"`
	Ready      int       `json:"ready"`
	Restarts   int32     `json:"restarts"`
	Node       string    `json:"node,omitempty"`
	Created    time.Time `json:"created"`

	// An agent of nave's first version sends none of these.
	IP     string            `json:"ip,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	// Images has the init containers first.
	Images []Image `json:"images,omitempty"`
}

// Image is the image of one of a pod's containers.
type Image struct {
	Container string `json:"container"`
	Image     string `json:"image"`
	Init      bool   `json:"init,omitempty"`
}

// Object is one object of a resource on a cluster, or an object that a controller has made for one.
type Object struct {
	Cluster string `json:"cluster"`
	assignment.Ref
	// Version and Plural say where the API server serves the object. They are empty if it does not serve the kind.
	Version string `json:"version,omitempty"`
	Plural  string `json:"plural,omitempty"`
	// Owner is the object that this one was made for. It has been sent earlier. The resource's own objects have none.
	Owner *assignment.Ref `json:"owner,omitempty"`
	// Missing says that the cluster does not have the object, or has one of that name that is not the resource's.
	Missing bool            `json:"missing,omitempty"`
	Health  v1alpha1.Health `json:"health"`
	Message string          `json:"message,omitempty"`
	// Pod is set for a pod.
	Pod *Pod `json:"pod,omitempty"`
}

// Event is a Kubernetes event.
type Event struct {
	// Cluster is empty for an event of the hub.
	Cluster string         `json:"cluster,omitempty"`
	Object  assignment.Ref `json:"object"`
	Type    string         `json:"type"`
	Reason  string         `json:"reason"`
	Message string         `json:"message"`
	Count   int32          `json:"count"`
	First   time.Time      `json:"first"`
	Last    time.Time      `json:"last"`
}

// EventOf converts an event. Kubernetes has two sets of fields for its times and its count, and a source fills in either.
func EventOf(event *corev1.Event) Event {
	about := event.InvolvedObject
	converted := Event{
		Object: assignment.Ref{Group: about.GroupVersionKind().Group, Kind: about.Kind, Namespace: about.Namespace, Name: about.Name},
		Type:   event.Type, Reason: event.Reason, Message: text.Clip(event.Message, text.MaxMessage), Count: max(event.Count, 1),
		First: cmp.Or(event.FirstTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time),
	}
	converted.Last = cmp.Or(event.LastTimestamp.Time, converted.First)
	if series := event.Series; series != nil {
		converted.Count, converted.Last = series.Count, series.LastObservedTime.Time
	}
	return converted
}
