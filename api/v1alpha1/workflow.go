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
	// Steps are the work of a run. Each starts once the steps that it depends on have succeeded. steps and finally together
	// can have at most 500 entries.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=500
	Steps []Step `json:"steps"`

	// Finally holds steps that start once all other steps have ended, whether the run succeeded, failed or was cancelled.
	// The environment variable NAVE_RESULT tells them which.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	Finally []Step `json:"finally,omitempty"`

	// Parameters declares the string values that a run may set, and that steps take as inputs.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Parameters []Parameter `json:"parameters,omitempty"`

	// Workspace gives each run a volume that its steps share. It cannot be combined with failover, or with steps that have a
	// poolName. Absent, steps share no files.
	// +optional
	Workspace *Workspace `json:"workspace,omitempty"`

	RunSettings `json:",inline"`

	// Schedule starts runs at fixed times, as a CronJob does. Absent, no run is scheduled.
	// +optional
	Schedule *Schedule `json:"schedule,omitempty"`

	// Webhook starts a run for each signed request that reaches the gateway at status.webhookPath. Absent, such requests are
	// refused.
	// +optional
	Webhook *Webhook `json:"webhook,omitempty"`

	// MaxConcurrentRuns is how many runs may be running at once. Further runs queue, first in, first out. Absent, there is
	// no limit.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MaxConcurrentRuns *int32 `json:"maxConcurrentRuns,omitempty"`

	// HistoryLimit is how many finished runs are kept. Absent, nave keeps 20 of the runs that the schedule, the webhook or
	// `nave run` started. It then keeps every run that was applied as a manifest, which a Git sync would otherwise recreate.
	// +optional
	// +kubebuilder:validation:Minimum=0
	HistoryLimit *int32 `json:"historyLimit,omitempty"`
}

// Step is one node of the graph.
//
// +kubebuilder:validation:XValidation:rule="(has(self.container) ? 1 : 0) + (has(self.template) ? 1 : 0) + (has(self.poolName) ? 1 : 0) == 1",message="set one of container, template and poolName; a step with a poolName runs its command in the pool's image"
// +kubebuilder:validation:XValidation:rule="has(self.poolName) == has(self.command)",message="a step with a poolName needs a command, and no other step takes one",fieldPath=".command"
type Step struct {
	// Name is unique among steps and finally together.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Container runs in a pod of its own, and needs no name. Set one of container, template and poolName.
	// +optional
	Container *corev1.Container `json:"container,omitempty"`

	// Template describes a whole pod. The step ends when its containers have ended. The first container writes the outputs.
	// +optional
	Template *corev1.PodTemplateSpec `json:"template,omitempty"`

	// PoolName names a WorkerPool of the same namespace. The step claims one of its workers, and runs command there.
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

	// DependsOn names steps that must succeed before this step starts. They must be in the same list, steps or finally.
	// Absent, the step waits for no other step of its list.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=500
	// +kubebuilder:validation:items:MaxLength=63
	DependsOn []string `json:"dependsOn,omitempty"`

	// Inputs pass parameters and other steps' outputs to this step, as environment variables. nave never substitutes them
	// into a command.
	// +optional
	// +listType=map
	// +listMapKey=env
	// +kubebuilder:validation:MaxItems=500
	Inputs []Input `json:"inputs,omitempty"`

	// Outputs declares the names that the step writes to the file $NAVE_OUTPUTS. An input that asks for any other name is
	// then refused before the run starts. Absent, such a mistake shows only when the step with that input starts.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z_][-.A-Za-z0-9_]*$`
	Outputs []string `json:"outputs,omitempty"`

	// Retries is how many times a failed step is tried again. The default is 0.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=20
	Retries int32 `json:"retries,omitempty"`

	// Backoff is the wait before the first retry. It doubles with each retry, up to 10m. The default is 2s.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 30s, 2m or 1h30m"
	Backoff *metav1.Duration `json:"backoff,omitempty"`

	// Timeout is how long each attempt may take, including the wait for its pod. The default is no limit, or 10m for a step
	// under finally.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 30s, 2m or 1h30m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// Optional lets the run continue, and succeed, even if this step fails.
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

	// Parameter names the Workflow's parameter that gives the value. Set either parameter, or step and output.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Parameter string `json:"parameter,omitempty"`

	// Step names the step whose output gives the value. This step must depend on that step, directly or indirectly. A step
	// under finally may name any entry of steps.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Step string `json:"step,omitempty"`

	// Output names the output of the step in the field step. If that step has not succeeded, the value is empty. If it has
	// succeeded without writing the output, the step with this input fails.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][-.A-Za-z0-9_]*$`
	Output string `json:"output,omitempty"`
}

// Parameter is a string value that each run may set.
type Parameter struct {
	// Name is what runs, inputs and the webhook call the parameter.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][-.A-Za-z0-9_]*$`
	Name string `json:"name"`

	// Default is the value for a run that does not set the parameter. Absent, every run must set it.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	Default *string `json:"default,omitempty"`
}

// Workspace is a PersistentVolumeClaim that lasts as long as its run is kept.
type Workspace struct {
	// Size is the storage that each run's PersistentVolumeClaim requests, such as 1Gi.
	Size resource.Quantity `json:"size"`

	// MountPath is where every container has the volume. The default is /workspace.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/`
	MountPath string `json:"mountPath,omitempty"`

	// StorageClassName is the StorageClass of the PersistentVolumeClaim. Absent, the cluster uses its default.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	StorageClassName *string `json:"storageClassName,omitempty"`

	// AccessMode is ReadWriteOnce (the default) or ReadWriteMany. With ReadWriteOnce, steps that run at the same time share
	// one node.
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

// Schedule starts runs with the parameters' defaults. After downtime it starts one run, however many were missed.
type Schedule struct {
	// Cron has five fields: minute, hour, day of the month, month and day of the week.
	// +kubebuilder:validation:MaxLength=256
	Cron string `json:"cron"`

	// TimeZone is a name such as Europe/Berlin. The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`

	// Overlap says what happens if a run is due while an earlier scheduled run is unfinished. Allow (the default) starts the
	// new run, Skip does not, and Replace cancels the earlier run and starts the new run.
	// +optional
	Overlap OverlapPolicy `json:"overlap,omitempty"`
}

// Webhook accepts JSON requests, called deliveries, that are signed as GitHub and Gitea sign them.
type Webhook struct {
	// SecretName names the Secret that holds the shared secret, in the same namespace on the hub.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	SecretName string `json:"secretName"`

	// Key is the key in the Secret whose value signs the deliveries.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`

	// Parameters maps fields of the payload to the Workflow's parameters. If the payload lacks a field, the parameter gets
	// its default.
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

	// JSONPath is the path to the value in the payload, in kubectl's syntax, as in .repository.full_name.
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

	// Usage is what the Workflow's runs have reserved. All of it is also under shared, because each run reports its own
	// usage.
	// +optional
	Usage *UsageStatus `json:"usage,omitempty"`

	// LastRun names the run that finished last. It is absent until a run has finished.
	// +optional
	LastRun string `json:"lastRun,omitempty"`

	// LastResult is how lastRun ended: Succeeded, Failed or Cancelled.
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

	// Deliveries holds hashes of the webhook's latest 500 deliveries, so that a repeated delivery is recognised even after
	// its run has been deleted.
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
