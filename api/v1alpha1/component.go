package v1alpha1

import (
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// ComponentType is the kind of a component's workload.
//
// +kubebuilder:validation:Enum=Deployment;StatefulSet;Job
type ComponentType string

// The component types.
const (
	ComponentDeployment  ComponentType = "Deployment"
	ComponentStatefulSet ComponentType = "StatefulSet"
	ComponentJob         ComponentType = "Job"
)

// Component is one workload with the objects that go with it.
//
// +kubebuilder:validation:XValidation:rule="!has(self.storage) || (has(self.type) && self.type == 'StatefulSet')",message="storage needs type StatefulSet; put a PersistentVolumeClaim that pods share in manifests",fieldPath=".storage"
// +kubebuilder:validation:XValidation:rule="!has(self.job) || (has(self.type) && self.type == 'Job')",message="job needs type Job",fieldPath=".job"
// +kubebuilder:validation:XValidation:rule="!has(self.type) || self.type != 'Job' || !(has(self.replicas) || has(self.perCluster) || has(self.autoscaling) || has(self.strategy) || has(self.service) || has(self.disruptionBudget))",message="a Job takes no replicas, perCluster, autoscaling, strategy, service or disruptionBudget",fieldPath=".type"
// +kubebuilder:validation:XValidation:rule="!has(self.export) || !self.export || has(self.service)",message="export needs service",fieldPath=".export"
// +kubebuilder:validation:XValidation:rule="!has(self.autoscaling) || !has(self.replicas)",message="the autoscaler owns replicas: set autoscaling.minReplicas instead",fieldPath=".replicas"
// +kubebuilder:validation:XValidation:rule="!has(self.strategy) || !has(self.strategy.type) || self.strategy.type != (has(self.type) && self.type == 'StatefulSet' ? 'Recreate' : 'OnDelete')",message="Recreate is for a Deployment, and OnDelete for a StatefulSet",fieldPath=".strategy.type"
// +kubebuilder:validation:XValidation:rule="!has(self.strategy) || !has(self.strategy.rollingUpdate) || (has(self.type) && self.type == 'StatefulSet' ? !has(self.strategy.rollingUpdate.maxSurge) : !has(self.strategy.rollingUpdate.partition))",message="maxSurge is for a Deployment, and partition for a StatefulSet",fieldPath=".strategy.rollingUpdate"
type Component struct {
	// Name is unique within the App, and ends the names of the component's objects: <app>-<component>.
	// +kubebuilder:validation:MaxLength=61
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Type is Deployment (the default), StatefulSet or Job.
	// +optional
	Type ComponentType `json:"type,omitempty"`

	// Template describes the pods. The ConfigMaps and Secrets that it refers to are copied from the hub to each cluster.
	// +kubebuilder:validation:XValidation:rule="has(self.spec) && size(self.spec.containers) > 0",message="a template needs spec.containers"
	Template corev1.PodTemplateSpec `json:"template"`

	// Replicas is the number of pods: on each cluster if placement.replicaMode is Duplicate, and otherwise in the whole
	// fleet. The default is 1.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	Replicas *int32 `json:"replicas,omitempty"`

	// PerCluster runs all the replicas on every chosen cluster, even if placement.replicaMode divides other components.
	// +optional
	PerCluster bool `json:"perCluster,omitempty"`

	// DependsOn names components that must be ready on a cluster before this component is created or updated there. This
	// component is placed only on clusters where those components have replicas.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=63
	// +kubebuilder:validation:items:MaxLength=61
	DependsOn []string `json:"dependsOn,omitempty"`

	// Service is the spec of a Service for the pods, without a selector. Absent, the component has no Service.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!has(self.selector)",message="nave sets the selector",fieldPath=".selector"
	// +kubebuilder:validation:XValidation:rule="(has(self.ports) && size(self.ports) > 0) || (has(self.clusterIP) && self.clusterIP == 'None')",message="a Service needs ports, unless its clusterIP is None"
	Service *corev1.ServiceSpec `json:"service,omitempty"`

	// Export makes the Service reachable from the same namespace on every cluster, by a ServiceExport. It takes effect on the
	// clusters whose SpokeCluster has spec.network.
	// +optional
	Export bool `json:"export,omitempty"`

	// Configs are folders of files, mounted in every container. Changing a file restarts the pods.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Configs []Config `json:"configs,omitempty" patchStrategy:"merge" patchMergeKey:"name"`

	// DisruptionBudget limits voluntary evictions on each cluster. If the component is divided, a minAvailable that is a number
	// is capped at one less than the cluster's replicas. Absent, nothing limits evictions.
	// +optional
	DisruptionBudget *DisruptionBudget `json:"disruptionBudget,omitempty"`

	// Storage gives each pod of a StatefulSet its own volumes, mounted in every container. Their PersistentVolumeClaims are
	// kept when the component is removed or moves to another cluster. They are also kept when the App is deleted, unless its
	// deletionPolicy is DeleteAll.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	Storage []Storage `json:"storage,omitempty" patchStrategy:"merge" patchMergeKey:"name"`

	// Autoscaling creates a HorizontalPodAutoscaler on each cluster. Set it instead of replicas. If placement.replicaMode is
	// Divide, minReplicas and maxReplicas are divided among the clusters.
	// +optional
	Autoscaling *Autoscaling `json:"autoscaling,omitempty"`

	// Strategy says how pods are replaced on each cluster. The default is Kubernetes' rolling update.
	// +optional
	Strategy *Strategy `json:"strategy,omitempty"`

	// Job holds the settings of a component of the type Job. Such a component runs again whenever its own content changes.
	// +optional
	Job *JobSettings `json:"job,omitempty"`
}

// Storage is one volume of each pod.
type Storage struct {
	// Name names the volume, and starts the names of its PersistentVolumeClaims. It cannot change once the StatefulSet
	// exists.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// MountPath is the absolute path at which every container has the volume.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/`
	MountPath string `json:"mountPath"`

	// Size is the storage that each PersistentVolumeClaim requests, such as 10Gi. It cannot change once the StatefulSet
	// exists.
	Size resource.Quantity `json:"size"`

	// StorageClassName is the StorageClass of the PersistentVolumeClaims. Absent, each cluster uses its default. It cannot
	// change once the StatefulSet exists.
	// +optional
	StorageClassName *string `json:"storageClassName,omitempty"`
}

// Autoscaling is the spec of a HorizontalPodAutoscaler, without a target.
//
// +kubebuilder:validation:XValidation:rule="!has(self.minReplicas) || self.minReplicas <= self.maxReplicas",message="minReplicas is more than maxReplicas",fieldPath=".minReplicas"
type Autoscaling struct {
	// MinReplicas is the lower bound: for each cluster if placement.replicaMode is Duplicate, and for the whole fleet if it
	// is Divide. The default is 1.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MinReplicas *int32 `json:"minReplicas,omitempty"`

	// MaxReplicas is the upper bound. Like minReplicas, it is for each cluster or for the whole fleet.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	MaxReplicas int32 `json:"maxReplicas"`

	// Metrics are what the autoscaler follows. The default is 80% of the requested CPU.
	// +optional
	// +listType=atomic
	Metrics []autoscalingv2.MetricSpec `json:"metrics,omitempty"`

	// Behavior limits how fast the autoscaler scales. The defaults are Kubernetes' own.
	// +optional
	Behavior *autoscalingv2.HorizontalPodAutoscalerBehavior `json:"behavior,omitempty"`
}

// Strategy is a Deployment's strategy or a StatefulSet's updateStrategy.
//
// +kubebuilder:validation:XValidation:rule="!has(self.rollingUpdate) || !has(self.type) || self.type == 'RollingUpdate'",message="rollingUpdate needs type RollingUpdate",fieldPath=".rollingUpdate"
type Strategy struct {
	// Type is RollingUpdate (the default), Recreate for a Deployment, or OnDelete for a StatefulSet.
	// +optional
	// +kubebuilder:validation:Enum=RollingUpdate;Recreate;OnDelete
	Type string `json:"type,omitempty"`

	// RollingUpdate paces the replacement of pods under the type RollingUpdate. The defaults are Kubernetes' own.
	// +optional
	RollingUpdate *RollingUpdate `json:"rollingUpdate,omitempty"`
}

// RollingUpdate paces the replacement of pods. Its fields and their defaults are Kubernetes' own.
type RollingUpdate struct {
	// MaxUnavailable is how many of a cluster's pods, or what percentage, may be unavailable during an update. The
	// default is 25% for a Deployment, and 1 for a StatefulSet.
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// MaxSurge is how many pods, or what percentage, a Deployment may run beyond its replicas during an update. The
	// default is 25%.
	// +optional
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`

	// Partition is the lowest ordinal of a StatefulSet's pods to be updated. The default is 0, which updates all.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Partition *int32 `json:"partition,omitempty"`
}

// JobScope says how often a Job runs.
//
// +kubebuilder:validation:Enum=PerCluster;Once
type JobScope string

// The scopes of a Job.
const (
	JobPerCluster JobScope = "PerCluster"
	JobOnce       JobScope = "Once"
)

// JobSettings are the settings of a Job component.
type JobSettings struct {
	// Scope is PerCluster (the default: the Job runs on each cluster) or Once (it runs on one cluster, and the components
	// that depend on it wait for it on all clusters).
	// +optional
	Scope JobScope `json:"scope,omitempty"`

	// BackoffLimit is how often a failed pod is tried again before the Job fails. The default is Kubernetes' 6.
	// +optional
	// +kubebuilder:validation:Minimum=0
	BackoffLimit *int32 `json:"backoffLimit,omitempty"`

	// ActiveDeadlineSeconds fails the Job if it runs for longer. Absent, it has no limit.
	// +optional
	// +kubebuilder:validation:Minimum=1
	ActiveDeadlineSeconds *int64 `json:"activeDeadlineSeconds,omitempty"`
}

// Config is a folder of files.
type Config struct {
	// Name is unique within the component, and is part of the name of the ConfigMap that holds the files.
	// +kubebuilder:validation:MaxLength=56
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// MountPath is the folder's absolute path.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/`
	MountPath string `json:"mountPath"`

	// Files maps file names to their text.
	// +kubebuilder:validation:MaxProperties=256
	Files map[string]string `json:"files"`
}

// DisruptionBudget is the spec of a PodDisruptionBudget, without a selector.
//
// +kubebuilder:validation:XValidation:rule="has(self.minAvailable) != has(self.maxUnavailable)",message="set either minAvailable or maxUnavailable"
type DisruptionBudget struct {
	// MinAvailable is how many of a cluster's pods, or what percentage, must stay available. Set either minAvailable or
	// maxUnavailable.
	// +optional
	MinAvailable *intstr.IntOrString `json:"minAvailable,omitempty"`

	// MaxUnavailable is how many of a cluster's pods, or what percentage, may be unavailable. Set either minAvailable or
	// maxUnavailable.
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
}
