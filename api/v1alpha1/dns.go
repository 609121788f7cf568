package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// AnnotationDomains is set on a namespace of the hub. It lists the domains that its resources may take names in, separated by commas.
// A domain includes all the names below it.
const AnnotationDomains = "nave.dev/domains"

// MaxTargetAddresses bounds the addresses that one cluster reports for one target.
const MaxTargetAddresses = 16

// Publication holds the field that Apps and bundles have for their public names.
type Publication struct {
	// DNS lists public names. The hub points each at the healthy clusters, in a DNSEndpoint for external-dns. It is no part of
	// a revision.
	// +optional
	// +listType=map
	// +listMapKey=hostname
	// +kubebuilder:validation:MaxItems=16
	DNS []DNSName `json:"dns,omitempty"`
}

// DNSName is one public name.
type DNSName struct {
	// Hostname is the name, such as shop.example.com or *.shop.example.com. An admin must have granted its domain to the
	// resource's namespace, with the annotation nave.dev/domains.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([*][.])?([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?[.])+[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`
	Hostname string `json:"hostname"`

	// Target is the object whose addresses the name gets. It must be one of the resource's own.
	Target DNSTarget `json:"target"`

	// TTL is how long resolvers may keep an answer, in seconds or as a duration such as 5m, and at most a day. The default is 60.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^([1-9][0-9]{0,3}s|[1-9][0-9]{0,2}m([0-9]{1,2}s)?|([1-9]|1[0-9]|2[0-4])h)$`
	// +kubebuilder:validation:XValidation:rule="type(self) == string || (int(self) >= 1 && int(self) <= 86400)",message="must be from 1 to 86400 seconds"
	TTL *intstr.IntOrString `json:"ttl,omitempty"`
}

// DNSTarget names an object on the clusters.
type DNSTarget struct {
	// Kind is Service, Ingress or Gateway (of the Gateway API).
	// +kubebuilder:validation:Enum=Service;Ingress;Gateway
	Kind string `json:"kind"`

	// Name is the object's name. The Service of an App's component is named <app>-<component>.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Namespace tells apart a ClusterBundle's objects of the same name. Absent, the first of them is the target.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
}

// TargetStatus is what one cluster reports of a DNSTarget that it has.
type TargetStatus struct {
	DNSTarget `json:",inline"`

	// Addresses are the object's IP addresses and host names.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=253
	Addresses []string `json:"addresses,omitempty"`

	// Serving says that the workloads behind the object have available pods.
	// +optional
	Serving bool `json:"serving,omitempty"`
}

// DNSStatus is what the hub has published for one name.
type DNSStatus struct {
	// Hostname is the name.
	Hostname string `json:"hostname"`

	// Clusters names at most 50 of the clusters that the name points at. It is absent until the name is published.
	// +optional
	// +listType=atomic
	Clusters []string `json:"clusters,omitempty"`

	// Message says why the name is not published, or why an address is left out or kept.
	// +optional
	Message string `json:"message,omitempty"`
}
