package assignment

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
)

// Bounds of a run.
const (
	MaxSteps = 500
	// MaxStepOutputs is where a kubelet cuts a container's last message. MaxRunOutputs counts outputs as JSON.
	MaxStepOutputs = 4 << 10
	MaxRunOutputs  = 256 << 10
	// MaxStepMessage and MaxLogTail keep the status of the largest run well within what an API server stores.
	MaxStepMessage = 300
	MaxLogTail     = 2 << 10
)

// UnitSteps is a run's one unit: one replica of its largest step, which is reserved until a step has a node.
const UnitSteps = "steps"

// ReasonRecalled is the reason of a report on a run that has started no step on its cluster, and never will.
const ReasonRecalled = "Recalled"

// The environment variables that every step, or every finally step, gets.
const (
	EnvOutputs = "NAVE_OUTPUTS"
	EnvResult  = "NAVE_RESULT"
)

// Run is the payload of a WorkflowRun. Its objects are copies of the ConfigMaps and Secrets that its pods name, and
// the workspace's PersistentVolumeClaim.
type Run struct {
	Steps      []Step            `json:"steps"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Timeout    metav1.Duration   `json:"timeout"`
	Cancel     bool              `json:"cancel,omitempty"`
	Suspend    bool              `json:"suspend,omitempty"`
	// Recall asks the spoke to give the run back, unless a step has started. Only an agent that has reported the run as
	// unschedulable or over quota gets it.
	Recall bool `json:"recall,omitempty"`
	// Done holds the steps that have succeeded on another cluster.
	Done []v1alpha1.StepStatus `json:"done,omitempty"`
}

// Step says how to run one step: in a pod of Template, or by Command in a worker of Pool.
type Step struct {
	Name      string                  `json:"name"`
	Finally   bool                    `json:"finally,omitempty"`
	DependsOn []string                `json:"dependsOn,omitempty"`
	Template  *corev1.PodTemplateSpec `json:"template,omitempty"`
	// Expects lists ConfigMaps and Secrets that the pod needs and the hub has never had.
	Expects  []Ref            `json:"expects,omitempty"`
	Pool     string           `json:"pool,omitempty"`
	Command  []string         `json:"command,omitempty"`
	Inputs   []v1alpha1.Input `json:"inputs,omitempty"`
	Outputs  []string         `json:"outputs,omitempty"`
	Retries  int32            `json:"retries,omitempty"`
	Backoff  metav1.Duration  `json:"backoff"`
	Timeout  metav1.Duration  `json:"timeout"`
	Optional bool             `json:"optional,omitempty"`
}

// RunDetail is what a spoke reports of a run.
type RunDetail struct {
	Phase v1alpha1.RunPhase     `json:"phase"`
	Steps []v1alpha1.StepStatus `json:"steps"`
}
