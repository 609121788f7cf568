package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// NotifierURLKey is the key, in a Notifier's Secret, that holds the receiver's URL.
const NotifierURLKey = "url"

// The reasons of a Notifier's condition Ready.
const (
	// ReasonListening means that the Notifier is set up, and that no post is failing.
	ReasonListening = "Listening"
	// ReasonSecretMissing means that there is no such Secret, or that it lacks the key url.
	ReasonSecretMissing = "SecretMissing"
	// ReasonInvalidURL means that the Secret holds no URL that the hub can post to.
	ReasonInvalidURL = "InvalidURL"
	// ReasonURLNotAllowed means that the URL is not under the hub's --allowed-urls.
	ReasonURLNotAllowed = "URLNotAllowed"
	// ReasonInvalidSelector means that spec.selector does not parse.
	ReasonInvalidSelector = "InvalidSelector"
	// ReasonDeliveryFailed means that the receiver did not accept the last post.
	ReasonDeliveryFailed = "DeliveryFailed"
	// ReasonRateLimited means that the receiver answered the last post with 429.
	ReasonRateLimited = "RateLimited"
)

// Notifier posts the events of its namespace's resources to a webhook, such as Slack's or Mattermost's. A Notifier in
// nave-system posts those of ClusterBundles.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Pending",type=integer,JSONPath=`.status.pending`
// +kubebuilder:printcolumn:name="Dropped",type=integer,JSONPath=`.status.dropped`
// +kubebuilder:printcolumn:name="Last delivery",type=date,JSONPath=`.status.lastDelivery.time`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Notifier struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NotifierSpec `json:"spec"`

	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status NotifierStatus `json:"status,omitzero"`
}

// NotifierSpec says what to post, and where.
type NotifierSpec struct {
	// SecretName names a Secret in the same namespace. Its key url holds the receiver's URL, which has to be under the hub's
	// --allowed-urls.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')",message="must be the name of a Secret; the URL goes into that Secret, under the key url"
	SecretName string `json:"secretName"`

	// Events lists the reasons of the events to post: AwaitingApproval, Approved, RolloutComplete, RolledBack, FailedOver or
	// Stalled. Absent, all of them are posted.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	Events []Milestone `json:"events,omitempty"`

	// Selector picks, by their labels, the resources whose events are posted. Absent, it picks all.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// NotifierStatus is written by the hub.
type NotifierStatus struct {
	// ObservedGeneration is the generation that this status describes, or -1 before the hub has seen the Notifier.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions holds Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Pending counts the events in backlog.
	// +optional
	Pending int32 `json:"pending"`

	// LastDelivery is the last event that the receiver accepted. It is absent before the first.
	// +optional
	LastDelivery *NotificationOutcome `json:"lastDelivery,omitempty"`

	// Dropped counts the events that the hub has given up, because the backlog was full, or because the receiver refused them
	// while it accepted others.
	// +optional
	Dropped int64 `json:"dropped"`

	// LastDrop is the last event that the hub gave up.
	// +optional
	LastDrop *NotificationOutcome `json:"lastDrop,omitempty"`

	// Backlog holds the events that wait to be posted, the oldest first: at most 500, and at most 256 KiB.
	// +optional
	// +listType=atomic
	Backlog []Notification `json:"backlog,omitempty"`

	// Bookmark tells a restarted hub which events it has dealt with.
	// +optional
	Bookmark *EventBookmark `json:"bookmark,omitempty"`
}

// Notification is an event as a Notifier keeps and posts it.
type Notification struct {
	// ID is the UID of the Kubernetes Event. A repeated post has the same one.
	ID types.UID `json:"id"`

	// Time is when the Event was created.
	Time metav1.Time `json:"time"`

	// Type is Normal or Warning.
	Type string `json:"type"`

	// Reason says what has happened.
	Reason Milestone `json:"reason"`

	// Resource is what the event is about.
	Resource ResourceID `json:"resource"`

	// Message is the Event's message, up to 1,024 bytes.
	// +optional
	Message string `json:"message,omitempty"`
}

// NotificationOutcome says when an event left a Notifier's backlog.
type NotificationOutcome struct {
	// ID is the event's id.
	ID types.UID `json:"id"`

	// Time is when the event was delivered or dropped.
	Time metav1.Time `json:"time"`

	// Message names the event and, for a dropped one, the cause.
	Message string `json:"message"`
}

// EventBookmark divides Events into those that a Notifier has dealt with, and the rest.
type EventBookmark struct {
	// Since is a time before which every Event has been dealt with.
	Since metav1.Time `json:"since"`

	// Seen lists the UIDs of the later Events that have been dealt with.
	// +optional
	// +listType=atomic
	Seen []types.UID `json:"seen,omitempty"`
}

// NotifierList is a list of Notifiers.
//
// +kubebuilder:object:root=true
type NotifierList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Notifier `json:"items"`
}
