package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
// +kubebuilder:validation:XValidation:rule="self.spec.components.all(c, size(self.metadata.name) + size(c.name) < 63)",message="metadata.name or a component's name is too long: an object's name, <app>-<component>, can have at most 63 characters"
// +kubebuilder:validation:XValidation:rule="self.spec.components.all(c, !has(c.type) || c.type != 'StatefulSet' || size(self.metadata.name) + size(c.name) < 52)",message="metadata.name or a component's name is too long: a StatefulSet's name, <app>-<component>, can have at most 52 characters"
type App struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AppSpec `json:"spec"`

	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status AppStatus `json:"status,omitzero"`
}

// AppSpec says what an App runs, and where.
//
// +kubebuilder:validation:XValidation:rule="!has(self.placement.replicaMode) || self.placement.replicaMode != 'DivideByCapacity' || self.components.all(c, !has(c.autoscaling) || (has(c.perCluster) && c.perCluster))",message="DivideByCapacity cannot divide a component with autoscaling: use Divide, or perCluster",fieldPath=".placement.replicaMode"
type AppSpec struct {
	// Placement chooses the clusters. Write {} for all of them.
	Placement ReplicaPlacement `json:"placement"`

	// Overrides patch the App for the clusters that they match, first to last. Their paths start at this spec, as in
	// /components/0/template.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:XValidation:rule="has(self.merge) != has(self.jsonPatch)",message="set either merge or jsonPatch"
	Overrides []Override `json:"overrides,omitempty"`

	// GeneratedSecrets are Secrets of random values that the hub creates once. Each is copied to every cluster that runs a
	// template which refers to it.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	GeneratedSecrets []GeneratedSecret `json:"generatedSecrets,omitempty"`

	Publication `json:",inline"`
	Delivery    `json:",inline"`
	AppContent  `json:",inline"`
}

// AppContent is the part of an App that revisions hold and overrides change.
type AppContent struct {
	// Components are the App's workloads. Their objects on a spoke are named <app>-<component>.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	Components []Component `json:"components" patchStrategy:"merge" patchMergeKey:"name"`

	// Manifests are other objects that the App needs on each of its clusters, such as an Ingress, a ServiceAccount or a
	// shared PersistentVolumeClaim. They are applied like a Bundle's manifests, and cannot be Secrets.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Manifests []Manifest `json:"manifests,omitempty"`
}

// GeneratedSecret is a Secret of random values that the hub makes once, in the App's namespace.
type GeneratedSecret struct {
	// Name is the Secret's name. Templates refer to it as they would to any other Secret.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Keys are the Secret's keys. Each gets a random value of letters and digits, once: an existing value is never replaced.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$`
	Keys []string `json:"keys"`

	// Length is the number of characters in a new value. The default is 32.
	// +optional
	// +kubebuilder:validation:Minimum=8
	// +kubebuilder:validation:Maximum=1024
	Length int32 `json:"length,omitempty"`
}

// AppStatus is the state of an App across the fleet.
//
// +structType=atomic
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
	// Name is the component's name in spec.components.
	Name string `json:"name"`

	// Replicas is how many replicas should run.
	Replicas int32 `json:"replicas"`

	// ReadyReplicas counts the available replicas on clusters that are not silent. Each cluster counts those of the revision
	// that it was last sent, which is an earlier one before its rollout stage and after an undo.
	ReadyReplicas int32 `json:"readyReplicas"`

	// Ready is True, False or Unknown. Unknown means that nothing is known to be wrong, but some cluster is silent.
	Ready metav1.ConditionStatus `json:"ready"`

	// Message says what is wrong, or what the component is waiting for. A ready component may have a remark here, such as
	// that it is paused.
	// +optional
	Message string `json:"message,omitempty"`

	// Endpoints lists the component's Service on at most 50 of the clusters where it has replicas.
	// +optional
	// +listType=atomic
	Endpoints []Endpoint `json:"endpoints,omitempty"`
}

// Endpoint says how to reach a Service on one cluster.
type Endpoint struct {
	// Cluster names the SpokeCluster.
	Cluster string `json:"cluster"`

	// Host is the Service's DNS name inside the cluster.
	Host string `json:"host"`

	// Ports lists the Service's ports.
	// +optional
	// +listType=atomic
	Ports []EndpointPort `json:"ports,omitempty"`

	// External lists the addresses of the Service's load balancer. It is absent until there is one.
	// +optional
	// +listType=atomic
	External []string `json:"external,omitempty"`
}

// EndpointPort is one port of a Service.
type EndpointPort struct {
	// Port is the port at the Service's own address.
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
