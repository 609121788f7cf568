package v1alpha1

// Labels and annotations around exported Services.
const (
	// LabelPlainNames, set to "false" on a spoke's namespace, keeps the agent from creating a Service with the name of each
	// imported Service there.
	LabelPlainNames = "nave.dev/plain-names"

	// LabelService holds the name of the exported Service for which the agent has made an object.
	LabelService = "nave.dev/service"
)

// Network says how other clusters reach the Services that a cluster exports.
//
// +kubebuilder:validation:XValidation:rule="!has(self.loadBalancer) || self.expose == 'LoadBalancer'",message="loadBalancer needs expose: LoadBalancer",fieldPath=".loadBalancer"
type Network struct {
	// Expose is NodePort (a port on each node, for each exported Service), LoadBalancer (a load balancer for each) or Pods
	// (the pods' own addresses, which the other clusters must be able to route to). nave encrypts none of this traffic.
	Expose Exposure `json:"expose"`

	// CIDRs are the ranges that the cluster's addresses lie in, for exports and for public names. The hub publishes no address
	// outside them. Absent, it publishes any unicast address that is neither loopback nor link-local.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=43
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self)",message="must be a range such as 10.1.0.0/16"
	CIDRs []string `json:"cidrs,omitempty"`

	// LoadBalancer says what kind of load balancer to ask for. Absent, it is the cloud's default, which is usually public.
	// +optional
	LoadBalancer *LoadBalancerSettings `json:"loadBalancer,omitempty"`
}

// Exposure is what other clusters connect to.
//
// +kubebuilder:validation:Enum=NodePort;LoadBalancer;Pods
type Exposure string

// The ways to expose a Service.
const (
	ExposeNodePort     Exposure = "NodePort"
	ExposeLoadBalancer Exposure = "LoadBalancer"
	ExposePods         Exposure = "Pods"
)

// LoadBalancerSettings are copied to each Service of the type LoadBalancer that the agent makes for an export.
type LoadBalancerSettings struct {
	// Annotations are the Service's, such as the one that asks a cloud for an internal load balancer.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	Annotations map[string]string `json:"annotations,omitempty"`

	// SourceRanges is the Service's loadBalancerSourceRanges: who may connect. Absent, anybody may.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=43
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self)",message="must be a range such as 10.1.0.0/16"
	SourceRanges []string `json:"sourceRanges,omitempty"`
}
