package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The bounds of what a spoke reports of its Services.
const (
	// MaxIndexed bounds each list of a ServiceIndex.
	MaxIndexed = 4000
	// MaxExportedPorts, MaxEndpointSets and MaxExportedEndpoints bound one export of one cluster.
	MaxExportedPorts     = 64
	MaxEndpointSets      = 8
	MaxExportedEndpoints = 1000
)

// ServiceIndex is where a cluster's agent says which ServiceLinks it needs. It is internal to nave. The hub creates one in each
// mailbox once any SpokeCluster has spec.network.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=serviceindexes
// +kubebuilder:subresource:status
type ServiceIndex struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec ServiceIndexSpec `json:"spec"`

	// +optional
	Status *ServiceIndexStatus `json:"status,omitempty"`
}

// ServiceIndexSpec is written by the hub.
type ServiceIndexSpec struct {
	// Exposed says that the SpokeCluster has spec.network.
	// +optional
	Exposed bool `json:"exposed,omitempty"`
}

// ServiceIndexStatus is written by the agent.
type ServiceIndexStatus struct {
	// Namespaces lists the first 4,000 of the cluster's namespaces that are open to nave.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4000
	// +kubebuilder:validation:items:MaxLength=63
	Namespaces []string `json:"namespaces,omitempty"`

	// Exports lists the first 4,000 of the ServiceExports in those namespaces, each as NAMESPACE.NAME.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4000
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?[.][a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`
	Exports []string `json:"exports,omitempty"`
}

// ServiceIndexList is a list of ServiceIndexes.
//
// +kubebuilder:object:root=true
type ServiceIndexList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ServiceIndex `json:"items"`
}

// ServiceLink is all that passes between the hub and one cluster about one exported Service. It is internal to nave. The hub
// creates it in the cluster's mailbox with the name NAMESPACE.NAME, and writes the spec. The agent writes the status.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Export",type=string,JSONPath=`.spec.export.state`
// +kubebuilder:printcolumn:name="Import",type=string,JSONPath=`.spec.import.type`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.spec.export.message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ServiceLink struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ServiceLinkSpec `json:"spec"`

	// +optional
	Status ServiceLinkStatus `json:"status,omitzero"`
}

// ServiceLinkSpec is what the hub tells a cluster about a Service.
type ServiceLinkSpec struct {
	// Network is the SpokeCluster's. Absent, the cluster exposes nothing.
	// +optional
	Network *Network `json:"network,omitempty"`

	// Export answers status.export.
	// +optional
	Export *ExportVerdict `json:"export,omitempty"`

	// Import is what the cluster is to import. Absent, it keeps what it has, unless unimport is set.
	// +optional
	Import *ImportedService `json:"import,omitempty"`

	// Unimport orders the cluster to delete what it has imported.
	// +optional
	Unimport bool `json:"unimport,omitempty"`

	// Confirm asks the agent to set status.observedGeneration once it has carried this spec out.
	// +optional
	Confirm bool `json:"confirm,omitempty"`
}

// ExportState says whether callers are sent to a cluster.
//
// +kubebuilder:validation:Enum=Listed;Idle;Withdrawn;Silent;Refused
type ExportState string

// The states of an export.
const (
	// ExportListed means that callers are sent to the cluster.
	ExportListed ExportState = "Listed"
	// ExportIdle means that the cluster has no ready endpoint.
	ExportIdle ExportState = "Idle"
	// ExportWithdrawn means that the work is leaving the cluster, and that callers are sent elsewhere.
	ExportWithdrawn ExportState = "Withdrawn"
	// ExportSilent means that the cluster has not been Ready for too long.
	ExportSilent ExportState = "Silent"
	// ExportRefused means that the hub does not accept the export.
	ExportRefused ExportState = "Refused"
)

// ExportVerdict is what the hub has made of one cluster's export.
type ExportVerdict struct {
	// State is Listed, Idle (no endpoint is ready), Withdrawn (the work is leaving), Silent or Refused.
	State ExportState `json:"state"`

	// Message says why the export, or some of its addresses, are refused.
	// +optional
	Message string `json:"message,omitempty"`

	// Conflicts has the reasons of the ServiceExport's condition Conflict.
	// +optional
	// +listType=atomic
	Conflicts []string `json:"conflicts,omitempty"`

	// Oldest names the cluster whose export wins those conflicts.
	// +optional
	Oldest string `json:"oldest,omitempty"`

	// Needed says, in the state Listed, that the work is leaving but no other cluster can take its callers.
	// +optional
	Needed bool `json:"needed,omitempty"`

	// QuietAt is, in the state Withdrawn, when no other cluster sends callers here any more.
	// +optional
	QuietAt *metav1.Time `json:"quietAt,omitempty"`
}

// ServiceLinkStatus is a spoke's report. Every part of it is bounded, since the hub does not trust spokes.
type ServiceLinkStatus struct {
	// ObservedGeneration is the generation that the agent had carried out when it wrote this status.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Export is the cluster's valid ServiceExport, if it has one and is exposed.
	// +optional
	Export *ExportedService `json:"export,omitempty"`
}

// ExportedService is one cluster's export.
type ExportedService struct {
	// Created is when the ServiceExport was created. The oldest export wins a conflict.
	Created metav1.Time `json:"created"`

	// Resource is the resource that the ServiceExport belongs to, as Kind/namespace/name or Kind/name. It is absent for one
	// that was made on the spoke.
	// +optional
	// +kubebuilder:validation:MaxLength=340
	Resource string `json:"resource,omitempty"`

	ServiceProperties `json:",inline"`

	// Endpoints is where other clusters connect to. It is absent while the Service has no ready endpoint.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Endpoints []EndpointSet `json:"endpoints,omitempty"`
}

// ImportedService is the exports of all clusters, merged.
type ImportedService struct {
	ServiceProperties `json:",inline"`

	// Resource is that of the oldest export.
	// +optional
	Resource string `json:"resource,omitempty"`

	// Until is set while no cluster exports the Service because that resource is a singleton on its way. The import ends then.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`

	// Sources are the clusters that callers are sent to, sorted by name.
	// +optional
	// +listType=atomic
	Sources []ServiceSource `json:"sources,omitempty"`
}

// ServiceSource is the endpoints of one cluster.
type ServiceSource struct {
	// Cluster names the SpokeCluster.
	Cluster string `json:"cluster"`

	// Endpoints are those of the cluster's endpoints that the hub has accepted.
	// +listType=atomic
	Endpoints []EndpointSet `json:"endpoints"`
}

// ServiceProperties are the fields that a ServiceImport takes from the exported Service and its ServiceExport.
type ServiceProperties struct {
	// Type is ClusterSetIP or Headless.
	// +kubebuilder:validation:Enum=ClusterSetIP;Headless
	Type string `json:"type"`

	// Ports are the Service's.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Ports []ServicePort `json:"ports,omitempty"`

	// IPFamilies are the Service's.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:Enum=IPv4;IPv6
	IPFamilies []corev1.IPFamily `json:"ipFamilies,omitempty"`

	// AffinitySeconds is the timeout of the session affinity ClientIP. Absent, there is no affinity.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=86400
	AffinitySeconds int32 `json:"affinitySeconds,omitempty"`

	// InternalTrafficPolicy is the Service's.
	// +optional
	// +kubebuilder:validation:Enum=Cluster;Local
	InternalTrafficPolicy *corev1.ServiceInternalTrafficPolicy `json:"internalTrafficPolicy,omitempty"`

	// TrafficDistribution is the Service's.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	TrafficDistribution *string `json:"trafficDistribution,omitempty"`

	// Labels is the ServiceExport's exportedLabels.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations is the ServiceExport's exportedAnnotations.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Annotations map[string]string `json:"annotations,omitempty"`
}

// PortNumber identifies a port of a Service across clusters.
type PortNumber struct {
	// Port is the port at the Service's own address.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`

	// Protocol is TCP, UDP or SCTP.
	// +kubebuilder:validation:Enum=TCP;UDP;SCTP
	Protocol corev1.Protocol `json:"protocol"`
}

// ServicePort is one port of an exported Service.
type ServicePort struct {
	PortNumber `json:",inline"`

	// Name is the port's name.
	// +optional
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`
	Name string `json:"name,omitempty"`

	// AppProtocol is the port's appProtocol.
	// +optional
	// +kubebuilder:validation:MaxLength=317
	AppProtocol *string `json:"appProtocol,omitempty"`
}

// EndpointSet is some addresses that all listen on the same ports.
type EndpointSet struct {
	// Ports says where the addresses listen for each of the Service's ports.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Ports []PortTarget `json:"ports,omitempty"`

	// Addresses are of nodes, of a load balancer or of pods.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1000
	Addresses []EndpointAddress `json:"addresses"`
}

// PortTarget says where to connect to for one port of a Service.
type PortTarget struct {
	PortNumber `json:",inline"`

	// Target is the port at the endpoint's address.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Target int32 `json:"target"`
}

// EndpointAddress is one endpoint.
type EndpointAddress struct {
	// IP is its address.
	// +kubebuilder:validation:MaxLength=45
	IP string `json:"ip"`

	// Hostname is the pod's, for a headless Service.
	// +optional
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`
	Hostname string `json:"hostname,omitempty"`
}

// ServiceLinkList is a list of ServiceLinks.
//
// +kubebuilder:object:root=true
type ServiceLinkList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ServiceLink `json:"items"`
}
