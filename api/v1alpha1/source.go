package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AnnotationRefresh is written by `nave rollout refresh`. For each new value the hub checks the bundle's source at once, and asks
// the clusters again for what its chart looks up.
const AnnotationRefresh = "nave.dev/refresh"

// ReasonFetching goes with Ready=False while the hub fetches a bundle's source for the first time.
const ReasonFetching = "Fetching"

// BundleSource says where the hub fetches a bundle's objects.
//
// +kubebuilder:validation:XValidation:rule="has(self.helm) != has(self.git)",message="set either helm or git"
type BundleSource struct {
	// Helm is a chart in a Helm repository or an OCI registry. Set either helm or git.
	// +optional
	Helm *HelmSource `json:"helm,omitempty"`

	// Git is a folder that holds a chart, a kustomization or plain manifests. Set either helm or git.
	// +optional
	Git *GitSource `json:"git,omitempty"`

	// SecretName names a Secret in the bundle's namespace, or in nave-system for a ClusterBundle. For HTTPS it has username and
	// password or .dockerconfigjson, and ca.crt for a private authority. For SSH it has ssh-privatekey and known_hosts.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	SecretName string `json:"secretName,omitempty"`

	// Interval is how often the hub checks for a new version or commit. The default is 5m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 30s, 2m or 1h30m"
	Interval *metav1.Duration `json:"interval,omitempty"`

	// Namespace is the release's namespace, and that of each object that names none. Only a ClusterBundle may set it, and the
	// default is the namespace default. A Bundle uses its own namespace.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`

	// ReleaseName is a chart's .Release.Name. The default is the bundle's name.
	// +optional
	// +kubebuilder:validation:MaxLength=53
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	ReleaseName string `json:"releaseName,omitempty"`

	// SkipCRDs leaves out a chart's crds folder. Absent, those CRDs are applied and upgraded like other objects.
	// +optional
	SkipCRDs bool `json:"skipCRDs,omitempty"`
}

// HelmSource names a chart.
type HelmSource struct {
	// Repository is the URL of a Helm repository, or oci://HOST/PATH without the chart's name.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^(https?|oci)://[^/@?# ]+(/[^?# ]*)?$')",message="must start with https://, http:// or oci://, and hold no login and no query; put a login into the Secret that secretName names"
	Repository string `json:"repository"`

	// Chart is the chart's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9._]*$`
	Chart string `json:"chart"`

	// Version is one version, or a range such as 4.x or ">=1.2.0 <2.0.0", of which the newest is taken. Absent, it is the
	// newest version that is no pre-release.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Version string `json:"version,omitempty"`
}

// GitSource names a folder in Git.
type GitSource struct {
	// URL is the repository's, as https://HOST/PATH, ssh://USER@HOST/PATH or USER@HOST:PATH.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^(https?://[^/@?# ]+/|ssh://([^/@:?# ]+@)?[^/@?# ]+/|[^/@:?# ]+@[^/@:?# ]+:)[^?# ]+$')",message="must be https://HOST/PATH, ssh://USER@HOST/PATH or USER@HOST:PATH, and hold no password and no query; put a login into the Secret that secretName names"
	URL string `json:"url"`

	// Ref is a branch, a tag, or the whole hash of a commit. Absent, it is the repository's default branch.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	Ref string `json:"ref,omitempty"`

	// Path is the folder. Absent, it is the repository's root.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Path string `json:"path,omitempty"`
}

// ValuesReference names Helm values in a ConfigMap or Secret of the hub.
type ValuesReference struct {
	// Kind is ConfigMap, or Secret for secret values.
	// +kubebuilder:validation:Enum=ConfigMap;Secret
	Kind string `json:"kind"`

	// Name is the name of the ConfigMap or Secret on the hub.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Namespace is the namespace of the ConfigMap or Secret. Only a ClusterBundle may set it, and the default is
	// nave-system. A Bundle uses its own namespace.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`

	// Key is the entry that holds the values, as YAML or JSON. The default is values.yaml.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`
}

// SourceStatus is what the hub has found at a bundle's source.
type SourceStatus struct {
	// Version is the chart's version, or the commit, that the hub fetched last. It is absent until a fetch has succeeded.
	// +optional
	Version string `json:"version,omitempty"`

	// Digest is the SHA-256 hash of what that fetch brought: the chart's archive, or the objects of the folder.
	// +optional
	Digest string `json:"digest,omitempty"`

	// Failure is set while the source cannot be fetched. The clusters keep what they have.
	// +optional
	Failure *SourceFailure `json:"failure,omitempty"`

	// MadeUp names at most 10 templates that make values up, such as passwords, without a lookup. Those values stay the same
	// only while the hub keeps its state.
	// +optional
	// +listType=atomic
	MadeUp []string `json:"madeUp,omitempty"`

	// ObservedGeneration is the last generation for which the hub has tried to fetch the source.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Refreshed is the last value of the annotation nave.dev/refresh that the hub has acted on.
	// +optional
	Refreshed string `json:"refreshed,omitempty"`
}

// SourceFailure says why a source cannot be fetched.
type SourceFailure struct {
	// Message says what failed the last time.
	Message string `json:"message"`

	// Since is when the first of the checks failed that have all failed since.
	Since metav1.Time `json:"since"`
}
