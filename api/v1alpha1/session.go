package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Session is a terminal on one worker of a WorkerPool, with a lifetime.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=nave
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Pool",type=string,JSONPath=`.spec.poolName`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.status.cluster`
// +kubebuilder:printcolumn:name="Pod",type=string,JSONPath=`.status.pod`
// +kubebuilder:printcolumn:name="Expires",type=string,priority=1,JSONPath=`.status.expiresAt`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name must have at most 63 characters, since it is the value of a label"
type Session struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SessionSpec `json:"spec"`

	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status SessionStatus `json:"status,omitzero"`
}

// SessionSpec says which worker to claim, and for how long. poolName, placement and files cannot change.
//
// +kubebuilder:validation:XValidation:rule="self.poolName == oldSelf.poolName",message="cannot change: make another Session",fieldPath=".poolName"
// +kubebuilder:validation:XValidation:rule="has(self.placement) == has(oldSelf.placement) && (!has(self.placement) || self.placement == oldSelf.placement)",message="cannot change: make another Session",fieldPath=".placement"
// +kubebuilder:validation:XValidation:rule="has(self.files) == has(oldSelf.files) && (!has(self.files) || self.files == oldSelf.files)",message="cannot change: make another Session",fieldPath=".files"
type SessionSpec struct {
	// PoolName names a WorkerPool of the same namespace. It cannot change.
	// +kubebuilder:validation:MaxLength=52
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	PoolName string `json:"poolName"`

	// Placement limits which of the pool's clusters the Session may use. A cluster with an idle worker is preferred. Absent,
	// it may use any of them. It cannot change.
	// +optional
	Placement *SinglePlacement `json:"placement,omitempty"`

	// Command runs for each terminal that attaches. The default is bash, or sh if the image has no bash.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=16384
	Command []string `json:"command,omitempty"`

	// Env is added to the environment of each command. Anyone who can read the Session can read it, so put secrets in files.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Env []Variable `json:"env,omitempty"`

	// Files are put into the worker before the Session is Active. They cannot change.
	// +optional
	// +listType=map
	// +listMapKey=path
	// +kubebuilder:validation:MaxItems=16
	Files []SecretFile `json:"files,omitempty"`

	// TTL is how long the Session lasts after it claims its first worker. The default is 1h. It may change until the Session
	// ends.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 30s, 2m or 1h30m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	TTL *metav1.Duration `json:"ttl,omitempty"`

	// PendingTimeout is how long the Session may wait for a worker. The default is 5m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 30s, 2m or 1h30m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	PendingTimeout *metav1.Duration `json:"pendingTimeout,omitempty"`

	// TTLAfterFinished is how long a Session that has ended is kept. Absent, it stays until it is deleted.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 30s, 2m or 1h30m"
	TTLAfterFinished *metav1.Duration `json:"ttlAfterFinished,omitempty"`

	// Once lets only one terminal attach, and ends the Session when that terminal disconnects.
	// +optional
	Once bool `json:"once,omitempty"`

	// ReplaceWorker claims a new worker if the Session loses its worker. The ttl does not restart. Absent, the Session
	// fails.
	// +optional
	ReplaceWorker bool `json:"replaceWorker,omitempty"`
}

// Variable is one environment variable.
type Variable struct {
	// Name is the variable's name.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_]*$`
	Name string `json:"name"`

	// Value is the variable's value. Absent, it is empty.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Value string `json:"value,omitempty"`
}

// SecretFile is one value of a Secret, as a file that only the worker's user can read.
type SecretFile struct {
	// SecretName names a Secret of the same namespace on the hub.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	SecretName string `json:"secretName"`

	// Key is the key in the Secret whose value becomes the file's content.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`

	// Path is the file's absolute path in the worker. Missing folders are made.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/.*[^/]$`
	Path string `json:"path"`
}

// SessionPhase is where a Session is in its life.
type SessionPhase string

// The phases of a Session.
const (
	SessionPending SessionPhase = "Pending"
	SessionActive  SessionPhase = "Active"
	// SessionExpired means that the ttl has passed or, with spec.once, that the terminal has disconnected.
	SessionExpired SessionPhase = "Expired"
	// SessionFailed means that the worker was lost, or that no worker became available.
	SessionFailed SessionPhase = "Failed"
)

// Ended reports whether the phase is final.
func (p SessionPhase) Ended() bool {
	return p == SessionExpired || p == SessionFailed
}

// SessionStatus is the state of a Session. The hub writes all of it.
//
// +structType=atomic
type SessionStatus struct {
	// ObservedGeneration is the generation that this status describes, or -1 before the hub has seen the Session.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions holds Ready, Available, Reconciling and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Cluster names the SpokeCluster that the Session was sent to. It is absent until one is chosen.
	// +optional
	Cluster string `json:"cluster,omitempty"`

	SessionState `json:",inline"`

	// Usage is what the Session's worker has reserved. It is absent if nothing is reserved.
	// +optional
	Usage *UsageStatus `json:"usage,omitempty"`

	// FinishedAt is when the hub learnt of the Session's end.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
}

// SessionState is what the Session's cluster knows of it.
type SessionState struct {
	// Phase is Pending, Active, Expired (the ttl has passed or, with once, the terminal has disconnected) or Failed (the
	// worker was lost, or no worker became available).
	// +optional
	Phase SessionPhase `json:"phase,omitempty"`

	// Pod names the worker. On its cluster, the pod is in the namespace that has the same name as the Session's.
	// +optional
	Pod string `json:"pod,omitempty"`

	// ClaimedAt is when the first worker was claimed, by the cluster's clock.
	// +optional
	ClaimedAt *metav1.Time `json:"claimedAt,omitempty"`

	// ExpiresAt is when the ttl ends. It is absent until a worker is claimed.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// LostWorkers counts the workers that the Session has lost. Their files and processes were lost with them.
	// +optional
	LostWorkers int32 `json:"lostWorkers,omitempty"`
}

// SessionList is a list of Sessions.
//
// +kubebuilder:object:root=true
type SessionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Session `json:"items"`
}
