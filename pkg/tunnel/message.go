package tunnel

import (
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/assignment"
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
	// Lookup answers a chart's lookups. The output is a JSON array, with what was found or null for each.
	Lookup Verb = "lookup"
	// Objects lists a resource's objects down to its pods, and Events lists the events of those.
	Objects Verb = "objects"
	Events  Verb = "events"
	// API carries requests to the cluster's API server.
	API Verb = "api"

	// Fleet has the namespace's view of the fleet as its output, and Clusters that view without the Assignments. The gateway
	// answers these and the next two by itself.
	Fleet    Verb = "fleet"
	Clusters Verb = "clusters"
	// Stored reads a Secret that the hub keeps for a resource in a cluster's mailbox. The output is its data as JSON, or nothing.
	Stored Verb = "stored"
	// Selectable has the RBAC rules that say which kinds a Bundle may select as its output, in JSON.
	Selectable Verb = "selectable"
)

// Request says what a call is for.
type Request struct {
	// The gateway sets Verb, Caller and the resource's namespace, from what it has authorized.
	Verb   Verb          `json:"verb,omitempty"`
	Caller access.Caller `json:"caller,omitzero"`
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
	// Upload is a path in the container to write the input to. Download is a path to read as the output.
	Upload   string `json:"upload,omitempty"`
	Download string `json:"download,omitempty"`

	// Secrets names the App's generated Secrets. The gateway sets it.
	Secrets []string `json:"secrets,omitempty"`

	// Stored names the Secret, for that verb.
	Stored string `json:"stored,omitempty"`

	// Lookups are for the verb Lookup.
	Lookups []assignment.Lookup `json:"lookups,omitempty"`

	Follow   bool `json:"follow,omitempty"`
	Previous bool `json:"previous,omitempty"`
	// Tail is how many existing lines of each container to send. After leaves out the lines up to a time.
	Tail  *int64    `json:"tail,omitempty"`
	After time.Time `json:"after,omitzero"`
	// Resume replaces After for single logs, keyed by Line.Source, when the gateway resumes a followed log.
	Resume map[string]time.Time `json:"resume,omitempty"`
}

// Covers reports whether a resource is one that the request asks about.
func (r Request) Covers(id v1alpha1.ResourceID) bool {
	return id == r.Resource || (r.Resource.Name == "" && id.Namespace == r.Resource.Namespace)
}

// Size is the size of a terminal, in characters.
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

// Failure returns the Outcome for an error, which may be nil.
func Failure(err error) Outcome {
	if err == nil {
		return Outcome{}
	}
	return Outcome{Error: err.Error()}
}

// Line is one line of a log, without its line break.
type Line struct {
	Cluster string `json:"cluster"`
	Pod     string `json:"pod"`
	// Container is absent if the pod has only one.
	Container string `json:"container,omitempty"`
	// Step names the step of a run that claimed the pod, if the pod is a worker.
	Step string    `json:"step,omitempty"`
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}

// Source identifies the line's log within its cluster.
func (l Line) Source() string {
	return l.Pod + "/" + l.Container
}

// Secret is a cluster's copy of one of the hub's Secrets.
type Secret struct {
	// Name is the Secret's name on the hub, and Copy is its name on the cluster.
	Name string            `json:"name"`
	Copy string            `json:"copy"`
	Type string            `json:"type"`
	Data map[string][]byte `json:"data"`
}

// Gap says that an answer lacks a cluster's part, and why.
type Gap struct {
	Cluster string `json:"cluster"`
	Cause   string `json:"cause"`
}
