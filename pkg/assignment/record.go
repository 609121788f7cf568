package assignment

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
)

// Record is what the hub notes for itself in an Assignment's spec.record. No agent reads or stores it.
type Record struct {
	Share Share `json:"share,omitzero"`
	// Pods says what each unit's replicas need, so that a restarted hub knows at once how much room it has reserved.
	Pods map[string]Pod `json:"pods,omitempty"`
	// Variant pins the inputs that the payload was rendered with. Chart is set if a chart has made the payload.
	Variant Variant      `json:"variant,omitempty"`
	Chart   *ChartRecord `json:"chart,omitempty"`
	// Data is what may hold data on the cluster, as the hub last judged it.
	Data Data `json:"data,omitzero"`
	// AddOn says that the resource is a ClusterBundle without a count, which a drain removes last.
	AddOn bool `json:"addOn,omitempty"`
	// Since is when the cluster's progress deadline started, while one runs.
	Since *metav1.Time `json:"since,omitempty"`
	// AwaitedNode says that a pod has waited for a new node while that deadline ran, which extends the deadline.
	AwaitedNode bool `json:"awaitedNode,omitempty"`
	// Resumed is the last request to resume that this Assignment has seen.
	Resumed string `json:"resumed,omitempty"`

	// Earlier names the revisions that the cluster ran before: the last, and the good ones.
	Earlier []string `json:"earlier,omitempty"`
	// Kept is what the share keeps of its namespace's FleetQuota beyond what its order asks for: room for a rollback, or for a
	// replacement that has no order yet. CPU is in thousandths.
	Kept map[corev1.ResourceName]int64 `json:"kept,omitempty"`

	// UID and Generation are those of the Session or run that the payload was rendered from. Pool is a Session's.
	UID        types.UID `json:"uid,omitempty"`
	Pool       string    `json:"pool,omitempty"`
	Generation int64     `json:"generation,omitempty"`
	// Recall says that a run's payload asks the spoke to give the run back.
	Recall bool `json:"recall,omitempty"`
}

// Data says what ties content to the cluster that it runs on. Its zero value says that nothing does.
type Data struct {
	// PVCs says that the content has PersistentVolumeClaims or PersistentVolumes, or pods that mount one.
	PVCs bool `json:"claims,omitempty"`
	// Object names the first other object that may hold data, such as an operator's database.
	Object string `json:"object,omitempty"`
	// Unread says that the content could not be read, and so may hold anything.
	Unread bool `json:"unread,omitempty"`
}

// Or returns what ties either of two contents.
func (d Data) Or(other Data) Data {
	if d.Object == "" {
		d.Object = other.Object
	}
	d.PVCs, d.Unread = d.PVCs || other.PVCs, d.Unread || other.Unread
	return d
}

// BeyondPVCs reports whether there may be data in objects that a spoke deletes unless it is told to keep them.
func (d Data) BeyondPVCs() bool {
	return d.Object != "" || d.Unread
}

// String completes "stays for ...". It is empty if there is no data.
func (d Data) String() string {
	switch {
	case d.PVCs:
		return "its volume claims"
	case d.Object != "":
		return "the data that " + d.Object + " may hold (if it holds none, annotate it with " + v1alpha1.AnnotationStateless + `: "true")`
	case d.Unread:
		return "the data that it may hold, since the hub cannot read the revision that it runs"
	}
	return ""
}
