package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Labels that nave sets around runs.
const (
	// LabelTrigger says what has started a run: one of the Trigger values.
	LabelTrigger = "nave.dev/trigger"

	// LabelRun and LabelStep say what a pod on a spoke is for.
	LabelRun  = "nave.dev/run"
	LabelStep = "nave.dev/step"
)

// The values of LabelTrigger.
const (
	TriggerSchedule = "schedule"
	TriggerWebhook  = "webhook"
	TriggerCommand  = "command"
)

// WorkflowRun is one execution of a Workflow, on one cluster. It keeps the steps that the Workflow had when the hub
// first saw the run.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=nave,shortName=run;runs
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Workflow",type=string,JSONPath=`.spec.workflowName`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.status.cluster`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name must have at most 63 characters, since it is the value of a label"
type WorkflowRun struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec WorkflowRunSpec `json:"spec"`

	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status WorkflowRunStatus `json:"status,omitzero"`
}

// WorkflowRunSpec says what to run. Its placement, serviceAccountName, timeout, ttlAfterFinished and failover, where set,
// replace those of the Workflow. Only cancel, suspend, timeout and ttlAfterFinished can change.
//
// +kubebuilder:validation:XValidation:rule="self.workflowName == oldSelf.workflowName",message="cannot change: make another run",fieldPath=".workflowName"
// +kubebuilder:validation:XValidation:rule="has(self.parameters) == has(oldSelf.parameters) && (!has(self.parameters) || self.parameters == oldSelf.parameters)",message="cannot change: make another run",fieldPath=".parameters"
// +kubebuilder:validation:XValidation:rule="has(self.placement) == has(oldSelf.placement) && (!has(self.placement) || self.placement == oldSelf.placement)",message="cannot change: make another run",fieldPath=".placement"
// +kubebuilder:validation:XValidation:rule="has(self.serviceAccountName) == has(oldSelf.serviceAccountName) && (!has(self.serviceAccountName) || self.serviceAccountName == oldSelf.serviceAccountName)",message="cannot change: make another run",fieldPath=".serviceAccountName"
// +kubebuilder:validation:XValidation:rule="has(self.failover) == has(oldSelf.failover) && (!has(self.failover) || self.failover == oldSelf.failover)",message="cannot change: make another run",fieldPath=".failover"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.cancel) || !oldSelf.cancel || (has(self.cancel) && self.cancel)",message="cannot be undone: make another run",fieldPath=".cancel"
type WorkflowRunSpec struct {
	// WorkflowName names a Workflow of the same namespace. It cannot change.
	// +kubebuilder:validation:MaxLength=50
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	WorkflowName string `json:"workflowName"`

	// Parameters sets the Workflow's parameters, to at most 16 KiB each. A parameter that is left out has its default.
	// Anyone who can read the run can read the values. They cannot change.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Parameters map[string]string `json:"parameters,omitempty"`

	RunSettings `json:",inline"`

	// Cancel stops the running steps, and starts no more except those under finally. It cannot be undone.
	// +optional
	Cancel bool `json:"cancel,omitempty"`

	// Suspend starts no further step until it is unset. A suspended run keeps its place in the queue, and later runs may
	// start before it.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// RunSettings are the fields that a Workflow and its runs both have.
type RunSettings struct {
	// Placement limits which clusters a run may use. The run goes to one cluster, which must have room for each step in turn
	// and have every WorkerPool that the steps name. Absent, it may use any cluster.
	// +optional
	Placement *SinglePlacement `json:"placement,omitempty"`

	// ServiceAccountName is used by the pods whose template names no ServiceAccount. It must exist on the cluster. Absent,
	// those pods use the namespace's default ServiceAccount.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// Timeout is how long a run may take from its start on a cluster, not counting its finally steps. The default is 24h.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 30s, 2m or 1h30m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// TTLAfterFinished is how long a finished run is kept, with its pods, logs and workspace. Absent, it stays until it
	// is deleted, or drops out of the Workflow's historyLimit.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 30s, 2m or 1h30m"
	TTLAfterFinished *metav1.Duration `json:"ttlAfterFinished,omitempty"`

	// Failover lets a run continue on another cluster when its cluster is not Ready. The old cluster may still be running
	// it, so any step that the hub has not seen succeed may run twice. Absent, the run waits for its cluster.
	// +optional
	Failover *RunFailover `json:"failover,omitempty"`
}

// RunFailover says when a run moves.
type RunFailover struct {
	// After is how long the run's cluster may be not Ready before the run moves. The default is 2m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 30s, 2m or 1h30m"
	After *metav1.Duration `json:"after,omitempty"`
}

// RunPhase is where a run is in its life.
type RunPhase string

// The phases of a run.
const (
	RunQueued    RunPhase = "Queued"
	RunRunning   RunPhase = "Running"
	RunSucceeded RunPhase = "Succeeded"
	RunFailed    RunPhase = "Failed"
	RunCancelled RunPhase = "Cancelled"
)

// Ended reports whether the phase is final.
func (p RunPhase) Ended() bool {
	return p == RunSucceeded || p == RunFailed || p == RunCancelled
}

// WorkflowRunStatus is the state of a run. The hub writes all of it.
//
// +structType=atomic
type WorkflowRunStatus struct {
	// ObservedGeneration is the generation that this status describes, or -1 before the hub has seen the run.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions holds Ready and Available, which are true once the run has succeeded, Reconciling, and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Phase is Queued, Running, Succeeded, Failed or Cancelled.
	// +optional
	Phase RunPhase `json:"phase,omitempty"`

	// Cluster names the SpokeCluster that the run was sent to. It is absent while the run is Queued.
	// +optional
	Cluster string `json:"cluster,omitempty"`

	// AwaitsApprovalFor names the clusters that could take the queued run once a holder of nave-approver has approved it.
	// +optional
	// +listType=atomic
	AwaitsApprovalFor []string `json:"awaitsApprovalFor,omitempty"`

	// PassedOver names the clusters that the run has left because they could not start any of its steps. After five, the run
	// stays where it is.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5
	PassedOver []string `json:"passedOver,omitempty"`

	// Usage is what the run's steps and workspace have reserved. It is absent if nothing is reserved.
	// +optional
	Usage *UsageStatus `json:"usage,omitempty"`

	// StartedAt is when the run was sent to its cluster.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// FinishedAt is when the hub learnt of the run's end.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`

	// Steps has the state of each step, listed as in the Workflow, with the finally steps last.
	// +optional
	// +listType=atomic
	Steps []StepStatus `json:"steps,omitempty"`

	// Frozen names the Secrets in which the hub keeps the run's own copy of the steps and their configuration, so that
	// editing the Workflow does not change the run.
	// +optional
	// +listType=atomic
	Frozen []string `json:"frozen,omitempty"`
}

// StepPhase is where a step is in its life.
type StepPhase string

// The phases of a step.
const (
	StepPending StepPhase = "Pending"
	// StepRunning includes the wait for a pod, and for a retry.
	StepRunning   StepPhase = "Running"
	StepSucceeded StepPhase = "Succeeded"
	StepFailed    StepPhase = "Failed"
	// StepSkipped means that the run ended before the step's turn.
	StepSkipped   StepPhase = "Skipped"
	StepCancelled StepPhase = "Cancelled"
)

// Ended reports whether the phase is final.
func (p StepPhase) Ended() bool {
	return p != StepPending && p != StepRunning
}

// StepStatus is the state of one step.
type StepStatus struct {
	// Name is the step's name in the Workflow.
	Name string `json:"name"`

	// Phase is Pending, Running (which includes the wait for a pod or a retry), Succeeded, Failed, Skipped (the run
	// ended before its turn) or Cancelled.
	Phase StepPhase `json:"phase"`

	// Attempts counts the attempts that have begun.
	// +optional
	Attempts int32 `json:"attempts"`

	// Pod names the pod of the latest attempt, on the run's cluster.
	// +optional
	Pod string `json:"pod,omitempty"`

	// StartedAt is when the first attempt began.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// FinishedAt is when the step ended.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`

	// Outputs are what a step that has succeeded wrote to $NAVE_OUTPUTS.
	// +optional
	Outputs map[string]string `json:"outputs,omitempty"`

	// Message says what the step is waiting for, or gives the exit code or reason of its latest failed attempt.
	// +optional
	Message string `json:"message,omitempty"`

	// Log is the end of the step's log. Only the step that made the run fail has it.
	// +optional
	Log string `json:"log,omitempty"`
}

// WorkflowRunList is a list of WorkflowRuns.
//
// +kubebuilder:object:root=true
type WorkflowRunList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []WorkflowRun `json:"items"`
}
