package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Annotations that hold new revisions back from a cluster. They are outside the spec, so that a Git sync does not revert them.
const (
	// AnnotationFrozenUntil freezes a cluster until a time in RFC 3339. It goes on the SpokeCluster, or on the spoke's own
	// namespace nave-system.
	AnnotationFrozenUntil = "nave.dev/frozen-until"

	// AnnotationFrozenReason, beside AnnotationFrozenUntil, says why. Tenants can read it.
	AnnotationFrozenReason = "nave.dev/frozen-reason"

	// AnnotationWindows, on a spoke's namespace nave-system, holds a list like a SpokeCluster's spec.windows, as YAML or JSON.
	AnnotationWindows = "nave.dev/windows"
)

// Window is a recurring time during which a cluster takes new revisions.
type Window struct {
	// Cron says when the window opens, in five fields.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^ *([-0-9A-Za-z*?,/]+ +){4}[-0-9A-Za-z*?,/]+ *$')",message="must have five fields, such as 0 9 * * 1-4"
	Cron string `json:"cron"`

	// Duration is how long the window stays open.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,4}([.][0-9]+)?(s|m|h))+$') && duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 30m or 7h"
	Duration metav1.Duration `json:"duration"`

	// TimeZone is a zone such as Europe/Berlin. The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self != 'Local' && timestamp('2000-01-01T00:00:00Z').getHours(self) >= 0",message="must be a zone such as Europe/Berlin"
	TimeZone string `json:"timeZone,omitempty"`
}

// OwnHold repeats the annotations by which a spoke's owner holds new revisions back.
type OwnHold struct {
	// FrozenUntil is the value of nave.dev/frozen-until.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	FrozenUntil string `json:"frozenUntil,omitempty"`

	// FrozenReason is the value of nave.dev/frozen-reason.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	FrozenReason string `json:"frozenReason,omitempty"`

	// Windows is the value of nave.dev/windows.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Windows string `json:"windows,omitempty"`
}

// HoldReason says why a revision waits for a cluster.
type HoldReason string

// The reasons of a Hold. Each is also a reason of a resource's condition Ready.
const (
	HoldFrozen           HoldReason = "Frozen"
	HoldOutsideWindow    HoldReason = "OutsideWindow"
	HoldAwaitingApproval HoldReason = "AwaitingApproval"
	HoldQuotaExceeded    HoldReason = "QuotaExceeded"
)

// Hold says that a revision is kept from some clusters.
type Hold struct {
	// Clusters names the SpokeClusters.
	// +listType=atomic
	Clusters []string `json:"clusters"`

	// Revision is the revision that they would get.
	Revision string `json:"revision"`

	// Reason is Frozen, OutsideWindow, AwaitingApproval or QuotaExceeded.
	Reason HoldReason `json:"reason"`

	// Message completes the words "the cluster", as in "is frozen until 2026-01-05T08:00:00Z (stocktaking)".
	Message string `json:"message"`

	// Until is when the hold ends by itself. It is absent if somebody has to act.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
}
