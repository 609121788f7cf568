package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// App runs a set of components on the clusters that its placement chooses.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=nave
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.summary.clusters`
// +kubebuilder:printcolumn:name="Healthy",type=integer,JSONPath=`.status.summary.ready`
// +kubebuilder:printcolumn:name="Updated",type=integer,JSONPath=`.status.summary.updated`
// +kubebuilder:printcolumn:name="Revision",type=string,priority=1,JSONPath=`.status.revision`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z][-a-z0-9]*$')",message="metadata.name must start with a letter and have no dot, since it starts the names of Services"
// +kubebuilder:validation:XValidation:rule="self.spec.components.all(c, size(self.metadata.name) + size(c.name) < 63)",message="metadata.name and a component's name make an object's name, <app>-<component>, of at most 63 characters"
type App struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AppSpec `json:"spec"`

	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status AppStatus `json:"status,omitzero"`
}

// AppSpec says what an App runs, and where.
type AppSpec struct {
	// Placement chooses the clusters. Write {} for all of them.
	Placement ReplicaPlacement `json:"placement"`

	// Overrides change the content for some clusters, in order. Their paths start at this spec, as in
	// /components/0/template.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	Overrides []Override `json:"overrides,omitempty"`

	Delivery   `json:",inline"`
	AppContent `json:",inline"`
}

// AppContent is the part of an App that revisions hold and overrides change.
type AppContent struct {
	// Components are the parts of the App. Their objects on a spoke are named <app>-<component>.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	Components []Component `json:"components" patchStrategy:"merge" patchMergeKey:"name"`
}

// Component is one workload with the objects that go with it.
type Component struct {
	// +kubebuilder:validation:MaxLength=61
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Template describes the pods.
	// +kubebuilder:validation:XValidation:rule="has(self.spec) && size(self.spec.containers) > 0",message="a template needs spec.containers"
	Template corev1.PodTemplateSpec `json:"template"`

	// Replicas is the count for each cluster under Duplicate, and for the whole fleet otherwise. The default is 1.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	Replicas *int32 `json:"replicas,omitempty"`

	// PerCluster gives every chosen cluster the full count, whatever the replica mode.
	// +optional
	PerCluster bool `json:"perCluster,omitempty"`

	// DependsOn names components that must be ready on a cluster before this one is created or updated there. This
	// component is placed only where they have replicas.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=63
	// +kubebuilder:validation:items:MaxLength=61
	DependsOn []string `json:"dependsOn,omitempty"`

	// Service is the spec of a Service for the pods, without a selector.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!has(self.selector)",message="nave sets the selector",fieldPath=".selector"
	// +kubebuilder:validation:XValidation:rule="(has(self.ports) && size(self.ports) > 0) || (has(self.clusterIP) && self.clusterIP == 'None')",message="a Service needs ports, unless its clusterIP is None"
	Service *corev1.ServiceSpec `json:"service,omitempty"`

	// Configs are folders of files, mounted in every container. A change to one restarts the pods.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Configs []Config `json:"configs,omitempty" patchStrategy:"merge" patchMergeKey:"name"`

	// DisruptionBudget limits voluntary evictions on each cluster.
	// +optional
	DisruptionBudget *DisruptionBudget `json:"disruptionBudget,omitempty"`
}

// Config is a folder of files.
type Config struct {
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
	// +optional
	MinAvailable *intstr.IntOrString `json:"minAvailable,omitempty"`

	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
}

// AppStatus is the state of an App across the fleet.
type AppStatus struct {
	FleetStatus `json:",inline"`

	// Components sums each component over the clusters.
	// +optional
	// +listType=map
	// +listMapKey=name
	Components []ComponentStatus `json:"components,omitempty"`
}

// ComponentStatus is the state of one component across the fleet.
type ComponentStatus struct {
	Name string `json:"name"`

	// Replicas is how many replicas should run.
	Replicas int32 `json:"replicas"`

	// ReadyReplicas counts the available replicas of the newest revision, on clusters that are not silent.
	ReadyReplicas int32 `json:"readyReplicas"`

	// Ready is True, False, or Unknown when only silent clusters keep it from being True.
	Ready metav1.ConditionStatus `json:"ready"`

	// Message says what is wrong, or what the component is waiting for.
	// +optional
	Message string `json:"message,omitempty"`

	// Endpoints lists the component's Service on at most 50 of the clusters where it has replicas.
	// +optional
	// +listType=atomic
	Endpoints []Endpoint `json:"endpoints,omitempty"`
}

// Endpoint says how to reach a Service on one cluster.
type Endpoint struct {
	Cluster string `json:"cluster"`

	// Host is the Service's DNS name inside the cluster.
	Host string `json:"host"`

	// +optional
	// +listType=atomic
	Ports []EndpointPort `json:"ports,omitempty"`

	// External lists the addresses of the Service's load balancer.
	// +optional
	// +listType=atomic
	External []string `json:"external,omitempty"`
}

// EndpointPort is one port of a Service.
type EndpointPort struct {
	Port int32 `json:"port"`

	// NodePort is the port on the cluster's nodes, if the Service has one.
	// +optional
	NodePort int32 `json:"nodePort,omitempty"`
}

// AppList is a list of Apps.
//
// +kubebuilder:object:root=true
type AppList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []App `json:"items"`
}
