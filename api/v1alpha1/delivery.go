package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// DeletionPolicy says what becomes of a resource's objects when it is deleted.
//
// +kubebuilder:validation:Enum=Delete;Orphan;DeleteAll
type DeletionPolicy string

// The deletion policies.
const (
	DeletionDelete    DeletionPolicy = "Delete"
	DeletionOrphan    DeletionPolicy = "Orphan"
	DeletionDeleteAll DeletionPolicy = "DeleteAll"
)

// Delivery holds the fields that every placed kind has in its spec.
type Delivery struct {
	// Rollout sends each new revision to the clusters in stages. Absent, all clusters get it at once, and nothing is rolled
	// back.
	// +optional
	Rollout *Rollout `json:"rollout,omitempty"`

	// DeletionPolicy says what happens on the clusters when the resource is deleted. Delete (the default) deletes its
	// objects, except PersistentVolumeClaims, CRDs and namespaces. DeleteAll deletes the PersistentVolumeClaims and CRDs
	// too. Orphan leaves everything running.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// Override changes the content for the clusters that it matches.
type Override struct {
	Match `json:",inline"`

	// Merge is a strategic merge patch or, for a kind that is not built into Kubernetes, a JSON merge patch. Set either
	// merge or jsonPatch.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Merge *runtime.RawExtension `json:"merge,omitempty"`

	// JSONPatch is a list of RFC 6902 operations. Set either merge or jsonPatch.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	JSONPatch []PatchOperation `json:"jsonPatch,omitempty"`
}

// PatchOperation is one step of a JSON patch.
//
// +kubebuilder:validation:XValidation:rule="(self.op in ['move', 'copy']) == has(self.from)",message="move and copy need from, and no other op takes it"
type PatchOperation struct {
	// Op is add, remove, replace, move, copy or test.
	// +kubebuilder:validation:Enum=add;remove;replace;move;copy;test
	Op string `json:"op"`

	// Path is a JSON pointer to the place to act on, in which ~1 stands for a slash within a key.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/`
	Path string `json:"path"`

	// From is a JSON pointer to the value to move or copy. No other operation takes it.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/`
	From string `json:"from,omitempty"`

	// Value is what add and replace put at path, and what test expects there.
	// +optional
	Value *apiextensionsv1.JSON `json:"value,omitempty"`
}

// FleetStatus holds the fields that every placed kind has in its status. The hub writes all of them.
type FleetStatus struct {
	// ObservedGeneration is the generation that this status describes, or -1 before the hub has seen the resource.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions holds Ready, Available, Reconciling and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Revision is the hash of the newest valid content and overrides. It is absent until the content has been valid once.
	// +optional
	Revision string `json:"revision,omitempty"`

	// Placement sums up in one line where the resource runs. `nave explain` gives the reason for every cluster.
	// +optional
	Placement string `json:"placement,omitempty"`

	// Summary counts the clusters that have a share of the resource.
	// +optional
	Summary Summary `json:"summary"`

	// Clusters lists at most 50 of the clusters, the unhealthy first.
	// +optional
	// +listType=atomic
	Clusters []ClusterStatus `json:"clusters,omitempty"`

	// FormerClusters lists at most 50 clusters that the resource has left, but that still have some of its objects. Clusters
	// where the old copy may still be running come first.
	// +optional
	// +listType=atomic
	FormerClusters []FormerCluster `json:"formerClusters,omitempty"`

	// ObservedSources tells which versions of other hub objects, such as ConfigMaps, this status describes. It has one hash
	// of resource versions for each kind. observedGeneration cannot tell that, because editing such an object does not
	// change this resource's generation.
	// +optional
	ObservedSources map[string]string `json:"observedSources,omitempty"`

	// Usage is what the resource has reserved on all its clusters. It is absent if nothing is reserved.
	// +optional
	Usage *UsageStatus `json:"usage,omitempty"`

	RolloutState `json:",inline"`

	// Holds says which clusters a revision is kept from, why, and until when. It has at most 50 entries.
	// +optional
	// +listType=atomic
	Holds []Hold `json:"holds,omitempty"`

	// Approvals lists the last 50 approvals that count for the present rollout, each with the user who gave it.
	// +optional
	// +listType=atomic
	Approvals []ApprovalRecord `json:"approvals,omitempty"`

	// Admitted is the size that the namespace's FleetQuota has last allowed. The resource stays that large while its growth waits.
	// It is absent without a FleetQuota.
	// +optional
	Admitted *Admitted `json:"admitted,omitempty"`

	// DNS says where each name of spec.dns points.
	// +optional
	// +listType=atomic
	DNS []DNSStatus `json:"dns,omitempty"`

	// OnceJobs says where each Job with the scope Once was started, so that it is never started again.
	// +optional
	// +listType=atomic
	OnceJobs []OnceJob `json:"onceJobs,omitempty"`

	// OnlyCopy names, under placement.atMostOnce, the cluster that may run the work. No other cluster starts it until that one
	// is known to have stopped.
	// +optional
	OnlyCopy string `json:"onlyCopy,omitempty"`

	// Resumed is the last value of the annotation nave.dev/resume that the hub has acted on.
	// +optional
	Resumed string `json:"resumed,omitempty"`
}

// OnceJob is the one run of a Job that runs once for the whole fleet.
type OnceJob struct {
	// Name is the Job's component.
	Name string `json:"name"`

	// Content is the hash of the Job's own content.
	Content string `json:"content"`

	// Cluster names the SpokeCluster that the Job was started on. It is empty if a new or restored hub has learnt from the
	// spokes that the Job is complete, but not where it ran.
	Cluster string `json:"cluster"`

	// Complete says that the Job has succeeded, so that its dependents may start.
	// +optional
	Complete bool `json:"complete,omitempty"`
}

// FormerCluster is a cluster that a resource has left.
type FormerCluster struct {
	// Name names the SpokeCluster.
	Name string `json:"name"`

	// Removed says that the cluster has confirmed the removal of the old copy. While it is false, the old copy may still be
	// running.
	Removed bool `json:"removed"`

	// Retained names at most 20 objects that nave has left in place and no longer manages, such as objects that hold data.
	// +optional
	// +listType=atomic
	Retained []string `json:"retained,omitempty"`

	// Message says what is still there, and why.
	Message string `json:"message"`
}

// Summary counts the clusters that have a share of a resource.
type Summary struct {
	// Clusters counts all the clusters that have a share.
	Clusters int32 `json:"clusters"`

	// Ready counts the clusters that run their share and are healthy.
	Ready int32 `json:"ready"`

	// Updated counts the clusters that have applied the newest revision. A cluster whose number of replicas has just changed
	// counts again once it has reported on the change.
	Updated int32 `json:"updated"`

	// Failed counts the clusters that report a fault.
	Failed int32 `json:"failed"`

	// Unknown counts the clusters that are silent: their agents' heartbeats have stopped.
	Unknown int32 `json:"unknown"`
}

// ClusterStatus is the state of a resource on one cluster.
type ClusterStatus struct {
	// Name names the SpokeCluster.
	Name string `json:"name"`

	// Ready is True, False, or Unknown while the cluster is silent.
	Ready metav1.ConditionStatus `json:"ready"`

	// Revision is the revision that the cluster was last sent. It is absent while a new cluster waits for its rollout stage.
	// +optional
	Revision string `json:"revision,omitempty"`

	// Replicas is how many replicas the cluster should run.
	Replicas int32 `json:"replicas"`

	// ReadyReplicas counts the available replicas, except those that an update is about to replace.
	ReadyReplicas int32 `json:"readyReplicas"`

	// Usage is what the resource has reserved on the cluster. It is absent if nothing is reserved.
	// +optional
	Usage *UsageStatus `json:"usage,omitempty"`

	// Message says what is wrong, or what the cluster is waiting for. A ready cluster may have a remark here, such as that
	// an object is paused.
	// +optional
	Message string `json:"message,omitempty"`
}
