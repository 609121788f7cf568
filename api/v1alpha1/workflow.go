package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Workflow is a graph of steps, and the triggers that start runs of it. It runs nothing by itself.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=nave
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Schedule",type=string,JSONPath=`.spec.schedule.cron`
// +kubebuilder:printcolumn:name="Running",type=integer,JSONPath=`.status.running`
// +kubebuilder:printcolumn:name="Queued",type=integer,JSONPath=`.status.queued`
// +kubebuilder:printcolumn:name="Last result",type=string,JSONPath=`.status.lastResult`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 50 && !self.metadata.name.contains('.')",message="metadata.name must have at most 50 characters and no dot, since it starts the names of runs"
type Workflow struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec WorkflowSpec `json:"spec"`

	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status WorkflowStatus `json:"status,omitzero"`
}

// WorkflowSpec says what a run does, and when one starts. Its placement, serviceAccountName, timeout,
// ttlAfterFinished and failover are the defaults of its runs.
type WorkflowSpec struct {
	// Steps each start once those that they depend on have succeeded. There may be 500, those under finally included.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=500
	Steps []Step `json:"steps"`

	// Finally holds steps that start once the others have ended, however that was. NAVE_RESULT tells them how.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	Finally []Step `json:"finally,omitempty"`

	// Parameters declares the texts that a run may set, and that steps take as inputs.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Parameters []Parameter `json:"parameters,omitempty"`

	// Workspace is a volume that each run gets for its steps to share. It rules out failover, and steps with a
	// poolName. Absent, steps share no files.
	// +optional
	Workspace *Workspace `json:"workspace,omitempty"`

	RunSettings `json:",inline"`

	// Schedule starts runs by the clock. Absent, the clock starts none.
	// +optional
	Schedule *Schedule `json:"schedule,omitempty"`

	// Webhook starts a run for each signed delivery to the gateway. Absent, every delivery is refused.
	// +optional
	Webhook *Webhook `json:"webhook,omitempty"`

	// MaxConcurrentRuns makes further runs queue, first in, first out. Absent, all run at once.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MaxConcurrentRuns *int32 `json:"maxConcurrentRuns,omitempty"`

	// HistoryLimit is how many finished runs are kept. Absent, that is 20 of those that a trigger or `nave run` has
	// started, and all others.
	// +optional
	// +kubebuilder:validation:Minimum=0
	HistoryLimit *int32 `json:"historyLimit,omitempty"`
}

// Step is one node of the graph.
//
// +kubebuilder:validation:XValidation:rule="(has(self.container) ? 1 : 0) + (has(self.template) ? 1 : 0) + (has(self.poolName) ? 1 : 0) == 1",message="set one of container, template and poolName; a poolName step has a command, and the pool's image"
// +kubebuilder:validation:XValidation:rule="has(self.poolName) == has(self.command)",message="command goes with poolName, and only with it",fieldPath=".command"
type Step struct {
	// Name is unique among steps and finally together.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Container runs in a pod of its own, and needs no name. Set one of container, template and poolName.
	// +optional
	Container *corev1.Container `json:"container,omitempty"`

	// Template is a whole pod. The step ends with its containers, and the first of them writes the outputs.
	// +optional
	Template *corev1.PodTemplateSpec `json:"template,omitempty"`

	// PoolName names a WorkerPool of the same namespace, in a warm worker of which command runs.
	// +optional
	// +kubebuilder:validation:MaxLength=52
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	PoolName string `json:"poolName,omitempty"`

	// Command is the program and its arguments for a step with a poolName. No other step takes it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	Command []string `json:"command,omitempty"`

	// DependsOn names steps of the same list, steps or finally, that must have succeeded first. Absent, the step waits
	// for none of them.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=500
	// +kubebuilder:validation:items:MaxLength=63
	DependsOn []string `json:"dependsOn,omitempty"`

	// Inputs become environment variables, and are never put into a command.
	// +optional
	// +listType=map
	// +listMapKey=env
	// +kubebuilder:validation:MaxItems=500
	Inputs []Input `json:"inputs,omitempty"`

	// Outputs names all that the step writes to the file $NAVE_OUTPUTS, so that an input which asks for another is
	// refused before anything runs. Absent, that shows only when the step with the input starts.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z_][-.A-Za-z0-9_]*$`
	Outputs []string `json:"outputs,omitempty"`

	// Retries is how many more attempts follow one that fails. The default is 0.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=20
	Retries int32 `json:"retries,omitempty"`

	// Backoff is the wait before the first retry. Each further one waits twice as long, up to 10m. The default is 2s.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 30s, 2m or 1h30m"
	Backoff *metav1.Duration `json:"backoff,omitempty"`

	// Timeout bounds each attempt, its wait for a pod included. The default is none, and 10m under finally.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 30s, 2m or 1h30m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// Optional lets the run go on, and succeed, although this step fails.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

// Input is a parameter, or an output of an earlier step, as an environment variable.
//
// +kubebuilder:validation:XValidation:rule="has(self.parameter) != has(self.step) && has(self.step) == has(self.output)",message="set either parameter, or step and output"
type Input struct {
	// Env is the name of the environment variable.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_]*$`
	Env string `json:"env"`

	// Parameter names the Workflow's parameter that is the value. Set either this, or step and output.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Parameter string `json:"parameter,omitempty"`

	// Step names the step whose output is the value. It has to be one that this step depends on, directly or not; under
	// finally, it may be any of steps.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Step string `json:"step,omitempty"`

	// Output names that step's output. The value is empty if that step has not succeeded. If it has, and wrote no such
	// output, this step fails.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][-.A-Za-z0-9_]*$`
	Output string `json:"output,omitempty"`
}

// Parameter is a text that each run may set.
type Parameter struct {
	// Name is what runs, inputs and the webhook call the parameter.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][-.A-Za-z0-9_]*$`
	Name string `json:"name"`

	// Default is the value for a run that sets none. Absent, every run has to.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	Default *string `json:"default,omitempty"`
}

// Workspace is a volume claim that lasts as long as its run is kept.
type Workspace struct {
	// Size is the storage that each run's claim requests, such as 1Gi.
	Size resource.Quantity `json:"size"`

	// MountPath is where every container has the volume. The default is /workspace.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/`
	MountPath string `json:"mountPath,omitempty"`

	// StorageClassName is the class of the claim. Absent, the cluster uses its default.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	StorageClassName *string `json:"storageClassName,omitempty"`

	// AccessMode is ReadWriteOnce (the default, which keeps steps that run at once on one node) or ReadWriteMany.
	// +optional
	// +kubebuilder:validation:Enum=ReadWriteOnce;ReadWriteMany
	AccessMode corev1.PersistentVolumeAccessMode `json:"accessMode,omitempty"`
}

// OverlapPolicy says what a schedule does while a run that it has started is unfinished.
//
// +kubebuilder:validation:Enum=Allow;Skip;Replace
type OverlapPolicy string

// The overlap policies.
const (
	OverlapAllow   OverlapPolicy = "Allow"
	OverlapSkip    OverlapPolicy = "Skip"
	OverlapReplace OverlapPolicy = "Replace"
)

// Schedule starts runs with the parameters' defaults. After downtime it starts one, however many were missed.
type Schedule struct {
	// Cron has five fields: minute, hour, day of the month, month and day of the week.
	// +kubebuilder:validation:MaxLength=256
	Cron string `json:"cron"`

	// TimeZone is a name such as Europe/Berlin. The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`

	// Overlap says what happens while an earlier scheduled run is unfinished: Allow (the default) starts another, Skip
	// starts none, and Replace cancels the earlier one.
	// +optional
	Overlap OverlapPolicy `json:"overlap,omitempty"`
}

// Webhook takes JSON that is signed as GitHub and Gitea sign it.
type Webhook struct {
	// SecretName names the Secret that holds the shared secret, in the same namespace on the hub.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	SecretName string `json:"secretName"`

	// Key names that Secret's value which signs the deliveries.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`

	// Parameters are taken from the payload. One that it lacks gets its default.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Parameters []PayloadField `json:"parameters,omitempty"`
}

// PayloadField maps one field of a delivery to a parameter.
type PayloadField struct {
	// Name is the Workflow's parameter to set.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// JSONPath finds the value as kubectl's does, as in .repository.full_name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	JSONPath string `json:"jsonPath"`
}

// WorkflowStatus is the state of a Workflow's triggers and runs. The hub writes all of it.
type WorkflowStatus struct {
	// ObservedGeneration is the generation that this status describes, or -1 before the hub has seen the Workflow.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions holds Ready, Available, Reconciling and Stalled. Ready says that runs can start, not how they end.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Queued counts the runs that wait to start.
	// +optional
	Queued int32 `json:"queued"`

	// Running counts the runs that have started and not ended.
	// +optional
	Running int32 `json:"running"`

	// Usage is what the Workflow's runs have reserved. All of that is shared, since each run counts its own.
	// +optional
	Usage *UsageStatus `json:"usage,omitempty"`

	// LastRun names the run that finished last. It is absent until one has.
	// +optional
	LastRun string `json:"lastRun,omitempty"`

	// LastResult is how that run ended: Succeeded, Failed or Cancelled.
	// +optional
	LastResult RunPhase `json:"lastResult,omitempty"`

	// NextRunAt is when the schedule next starts a run. It is absent without a valid schedule.
	// +optional
	NextRunAt *metav1.Time `json:"nextRunAt,omitempty"`

	// Schedule is the cron line and time zone that nextRunAt was worked out from.
	// +optional
	Schedule string `json:"schedule,omitempty"`

	// WebhookPath is where the gateway takes deliveries. It is absent without a webhook.
	// +optional
	WebhookPath string `json:"webhookPath,omitempty"`

	// Deliveries holds hashes of the webhook's latest 500 deliveries, so that one that is repeated after its run has
	// gone is still known.
	// +optional
	// +listType=atomic
	Deliveries []string `json:"deliveries,omitempty"`
}

// WorkflowList is a list of Workflows.
//
// +kubebuilder:object:root=true
type WorkflowList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Workflow `json:"items"`
}
