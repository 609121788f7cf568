package tunnel

import (
	"time"

	"nave.dev/nave/api/v1alpha1"
)

// Verb is what a call does.
type Verb string

// The verbs.
const (
	Pods Verb = "pods"
	Logs Verb = "logs"
	Exec Verb = "exec"
	// Attach opens a Session's terminal, or moves one file to or from its worker.
	Attach Verb = "attach"
	// Secrets reads one cluster's copies of an App's generated Secrets.
	Secrets Verb = "secrets"
)

// Request says what a call is for.
type Request struct {
	// Verb and the resource's namespace are the gateway's to set, from what it has authorized.
	Verb Verb `json:"verb,omitempty"`
	// Resource may be a namespace alone, for Pods and Logs.
	Resource v1alpha1.ResourceID `json:"resource"`

	// These narrow the resource's pods. Exec needs a cluster and a pod.
	Cluster   string `json:"cluster,omitempty"`
	Pod       string `json:"pod,omitempty"`
	Component string `json:"component,omitempty"`
	Container string `json:"container,omitempty"`
	// PodNamespace tells apart the pods of a ClusterBundle.
	PodNamespace string `json:"podNamespace,omitempty"`

	// Command may be absent for Attach.
	Command []string `json:"command,omitempty"`
	Stdin   bool     `json:"stdin,omitempty"`
	// Terminal is the size of the terminal to run in, if any.
	Terminal *Size `json:"terminal,omitempty"`
	// Upload is the path that the input is written to, and Download one that is read to the output.
	Upload   string `json:"upload,omitempty"`
	Download string `json:"download,omitempty"`

	// Secrets names the App's generated Secrets. It is the gateway's to set.
	Secrets []string `json:"secrets,omitempty"`

	Follow   bool `json:"follow,omitempty"`
	Previous bool `json:"previous,omitempty"`
	// Tail bounds the lines of each container that are there already, and After leaves out those up to a time.
	Tail  *int64    `json:"tail,omitempty"`
	After time.Time `json:"after,omitzero"`
	// Resume stands in for After, by Line.Source, when the gateway picks a followed log up again.
	Resume map[string]time.Time `json:"resume,omitempty"`
}

// Covers reports whether a resource is one that the request asks about.
func (r Request) Covers(id v1alpha1.ResourceID) bool {
	return id == r.Resource || (r.Resource.Name == "" && id.Namespace == r.Resource.Namespace)
}

// Size is a terminal's, in characters.
type Size struct {
	Width  uint16 `json:"width"`
	Height uint16 `json:"height"`
}

// Outcome ends a call.
type Outcome struct {
	// Code is the command's exit code.
	Code int `json:"code,omitempty"`
	// Error says why the call failed, as opposed to its command.
	Error string `json:"error,omitempty"`
}

// Failure words an error, or its absence.
func Failure(err error) Outcome {
	if err == nil {
		return Outcome{}
	}
	return Outcome{Error: err.Error()}
}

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
}

// Line is one line of a log, without its line break.
type Line struct {
	Cluster string `json:"cluster"`
	Pod     string `json:"pod"`
	// Container is absent if the pod has only one.
	Container string `json:"container,omitempty"`
	// Step is present for a worker that a step of a run has had.
	Step string    `json:"step,omitempty"`
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}

// Source names the log that a line is of, within its cluster.
func (l Line) Source() string {
	return l.Pod + "/" + l.Container
}

// Secret is a cluster's copy of one of the hub's Secrets.
type Secret struct {
	// Name is the hub's name for it, and Copy the cluster's.
	Name string            `json:"name"`
	Copy string            `json:"copy"`
	Type string            `json:"type"`
	Data map[string][]byte `json:"data"`
}

// Gap is something that an answer lacks.
type Gap struct {
	Cluster string `json:"cluster"`
	Cause   string `json:"cause"`
}
