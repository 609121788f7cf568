package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Check is a PromQL query whose value has to stay within bounds through a stage's soak.
//
// +kubebuilder:validation:XValidation:rule="has(self.min) || has(self.max)",message="set min, max or both"
// +kubebuilder:validation:XValidation:rule="!has(self.min) || !has(self.max) || self.min <= self.max",message="min must not be above max"
type Check struct {
	// Name is what messages call the check.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Query is an instant query. If it returns several series, each has to be within the bounds.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Query string `json:"query"`

	// Min is the lowest value that passes. Absent, there is no lower bound.
	// +optional
	Min *float64 `json:"min,omitempty"`

	// Max is the highest value that passes. Absent, there is no upper bound.
	// +optional
	Max *float64 `json:"max,omitempty"`
}

// Trial asks an agent to run a stage's checks.
type Trial struct {
	// ID changes when the checks have to start again.
	ID string `json:"id"`

	// Soak is how long the checks have to hold.
	Soak metav1.Duration `json:"soak"`

	// Checks are the stage's.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Checks []Check `json:"checks"`
}

// TrialPhase is an agent's verdict on a Trial.
//
// +kubebuilder:validation:Enum=Running;Passed;Failed
type TrialPhase string

// The phases of a Trial.
const (
	TrialRunning TrialPhase = "Running"
	TrialPassed  TrialPhase = "Passed"
	TrialFailed  TrialPhase = "Failed"
)

// TrialStatus is an agent's report on a Trial.
type TrialStatus struct {
	// ID is that of the Trial that this report answers.
	// +kubebuilder:validation:MaxLength=64
	ID string `json:"id"`

	// Phase is Running, Passed or Failed.
	Phase TrialPhase `json:"phase"`

	// Message names the check that is out of bounds, with its value, or that has no value. It is absent while all checks hold.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`
}
