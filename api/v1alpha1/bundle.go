package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Labels and annotations around bundles.
const (
	// AnnotationWave, an integer on a manifest, delays the object until every lower wave is healthy. The default is 0.
	AnnotationWave = "nave.dev/wave"

	// AnnotationRecreate, set to "true" on a manifest, lets nave delete and recreate the object to change an immutable
	// field.
	AnnotationRecreate = "nave.dev/recreate"

	// AnnotationStateless, set to "true" on a manifest, says that deleting the object loses no data, so that it may move
	// to another cluster. "false" says that it holds data, whatever the catalog says of its kind.
	AnnotationStateless = "nave.dev/stateless"

	// AnnotationNoStatus, set to "true" on a custom resource, says that it works although no controller writes its status.
	AnnotationNoStatus = "nave.dev/no-status"

	// LabelPartOf marks a ConfigMap or Secret that `nave bundle` made for one bundle. The hub deletes it once that
	// bundle no longer names it.
	LabelPartOf = "nave.dev/part-of"

	// LabelSelectable, set to "true" on a ClusterRole of the hub, lets bundles select the kinds that it can list.
	LabelSelectable = "nave.dev/selectable"
)

// Bundle runs any namespaced manifests on the clusters that its placement chooses, in its own namespace.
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
type Bundle struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="!has(self.select) || self.select.all(s, !has(s.__namespace__))",message="a Bundle selects in its own namespace: namespace is for a ClusterBundle",fieldPath=".select"
	// +kubebuilder:validation:XValidation:rule="!has(self.manifestsFrom) || self.manifestsFrom.all(p, !has(p.__namespace__))",message="a Bundle reads manifestsFrom in its own namespace: namespace is for a ClusterBundle",fieldPath=".manifestsFrom"
	// +kubebuilder:validation:XValidation:rule="!has(self.valuesFrom) || self.valuesFrom.all(v, !has(v.__namespace__))",message="a Bundle reads valuesFrom in its own namespace: namespace is for a ClusterBundle",fieldPath=".valuesFrom"
	// +kubebuilder:validation:XValidation:rule="!has(self.source) || !has(self.source.__namespace__)",message="a Bundle runs in its own namespace: namespace is for a ClusterBundle",fieldPath=".source"
	Spec BundleSpec `json:"spec"`

	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status BundleStatus `json:"status,omitzero"`
}

// ClusterBundle runs any manifests, in any namespace or none, with the agent's own rights. It is for admins.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.summary.clusters`
// +kubebuilder:printcolumn:name="Healthy",type=integer,JSONPath=`.status.summary.ready`
// +kubebuilder:printcolumn:name="Updated",type=integer,JSONPath=`.status.summary.updated`
// +kubebuilder:printcolumn:name="Revision",type=string,priority=1,JSONPath=`.status.revision`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type ClusterBundle struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="!has(self.dependsOn) || self.dependsOn.all(d, d.kind == 'ClusterBundle')",message="a ClusterBundle can depend on ClusterBundles only",fieldPath=".dependsOn"
	Spec BundleSpec `json:"spec"`

	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status BundleStatus `json:"status,omitzero"`
}

// BundleSpec says what a bundle holds, and where it runs.
//
// +kubebuilder:validation:XValidation:rule="has(self.source) || (has(self.manifests) && size(self.manifests) > 0) || (has(self.manifestsFrom) && size(self.manifestsFrom) > 0) || (has(self.select) && size(self.select) > 0)",message="a bundle needs source, manifests, manifestsFrom or select; delete it to remove its objects"
// +kubebuilder:validation:XValidation:rule="!has(self.divide) || (has(self.placement.replicaMode) && self.placement.replicaMode != 'Duplicate')",message="divide needs placement.replicaMode Divide or DivideByCapacity",fieldPath=".divide"
// +kubebuilder:validation:XValidation:rule="has(self.source) || !(has(self.values) || has(self.valuesFrom) || (has(self.overrides) && self.overrides.exists(o, has(o.values))))",message="values are for a chart: set source"
type BundleSpec struct {
	// Placement chooses the clusters. Write {} for all of them.
	Placement Placement `json:"placement"`

	// Source is a chart, or a folder in Git, that the hub fetches and renders. Its objects are added to those of manifests,
	// manifestsFrom and select.
	// +optional
	Source *BundleSource `json:"source,omitempty"`

	// Values are the chart's Helm values. They are merged over valuesFrom, and the values of the overrides over them.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`

	// ValuesFrom names Helm values in ConfigMaps and Secrets of the hub. They are merged first to last.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	ValuesFrom []ValuesReference `json:"valuesFrom,omitempty"`

	// Divide names the workloads whose replicas the clusters share, under placement.replicaMode Divide or DivideByCapacity.
	// Absent, those are the Deployments that mount no PersistentVolumeClaim. A cluster is used only if each of them gets a
	// replica there, and it gets a whole copy of all other objects.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	Divide []DivideRule `json:"divide,omitempty"`

	// Overrides patch objects, or set a chart's values, for the clusters that they match, first to last. Their paths start at
	// the object, as in /spec/replicas.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	Overrides []TargetedOverride `json:"overrides,omitempty"`

	Publication   `json:",inline"`
	Delivery      `json:",inline"`
	BundleContent `json:",inline"`
}

// BundleContent is the part of a bundle that revisions hold.
type BundleContent struct {
	// Manifests are objects for the spokes. They are never created on the hub, and cannot be Secrets.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5000
	Manifests []Manifest `json:"manifests,omitempty"`

	// ManifestsFrom names ConfigMaps and Secrets of the hub whose values are manifests, plain or gzipped.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	ManifestsFrom []PartReference `json:"manifestsFrom,omitempty"`

	// Select copies live objects of the hub: ConfigMaps, Secrets, and the kinds that the hub's admin allows.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	Select []Selection `json:"select,omitempty"`

	BundleRules `json:",inline"`
}

// Manifest is one Kubernetes object.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="self.kind != 'Secret' || self.apiVersion != 'v1'",message="a Secret cannot be inline, where everyone who reads this resource would see it: keep it on the hub and refer to it, or use `nave bundle`"
type Manifest struct {
	runtime.RawExtension `json:",inline"`
}

// AdoptPolicy says whether a bundle takes over objects that nave did not make.
//
// +kubebuilder:validation:Enum=Never;Always
type AdoptPolicy string

// The adoption policies.
const (
	AdoptNever  AdoptPolicy = "Never"
	AdoptAlways AdoptPolicy = "Always"
)

// DriftPolicy says what happens when somebody changes or deletes an object on a spoke.
//
// +kubebuilder:validation:Enum=Repair;Report
type DriftPolicy string

// The drift policies.
const (
	DriftRepair DriftPolicy = "Repair"
	DriftReport DriftPolicy = "Report"
)

// RestartPolicy says which changes of a ConfigMap or Secret replace the pods that read it.
//
// +kubebuilder:validation:Enum=Auto;Always;Never
type RestartPolicy string

// The restart policies.
const (
	RestartAuto   RestartPolicy = "Auto"
	RestartAlways RestartPolicy = "Always"
	RestartNever  RestartPolicy = "Never"
)

// BundleRules tell a spoke how to treat a bundle's objects.
type BundleRules struct {
	// Adopt says what happens if an object already exists on a cluster. Never (the default) reports a conflict. Always takes
	// the object over; if another nave resource owns it, that happens once the other resource drops it. nave never deletes
	// an adopted object that it did not create.
	// +optional
	Adopt AdoptPolicy `json:"adopt,omitempty"`

	// Drift says what happens when somebody changes an object on a cluster. Repair (the default) reverts the change. Report
	// leaves it, and names the changed fields in the status.
	// +optional
	Drift DriftPolicy `json:"drift,omitempty"`

	// Ignore names fields that nave sets when it creates their object, and then leaves to others. Changes to them are not
	// drift, and a new value in the manifest is not applied to an existing object.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Ignore []IgnoreRule `json:"ignore,omitempty"`

	// RestartOnConfigChange says which workloads roll when the data of one of the bundle's ConfigMaps or Secrets changes. Auto
	// (the default) rolls those that read it through env, envFrom or a subPath mount, which a running pod cannot reload. Always
	// also rolls those that mount it as a volume. Never rolls none.
	// +optional
	RestartOnConfigChange RestartPolicy `json:"restartOnConfigChange,omitempty"`

	// DependsOn names bundles that must be ready on a cluster before this bundle is created or updated there.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	DependsOn []BundleReference `json:"dependsOn,omitempty"`

	// Health replaces the default health check for some kinds. By default, a custom resource is judged by nave's catalog of
	// well-known kinds or, if its kind is not there, by common status conventions.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Health []HealthRule `json:"health,omitempty"`

	// StatusFields are values to read from the objects on each cluster, and to show in status.fields.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	StatusFields []StatusField `json:"statusFields,omitempty"`
}

// IgnoreRule leaves some fields of some objects to others.
type IgnoreRule struct {
	// Target picks the objects. Absent, the rule applies to all of them.
	// +optional
	Target *Target `json:"target,omitempty"`

	// Paths name the fields, as in spec.replicas or spec.template.spec.containers[main].resources. In brackets, pick a list
	// item by its name or its index in the manifest, or all items by *. A JSON pointer such as /spec/replicas works too.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=512
	Paths []string `json:"paths"`
}

// PartReference names a ConfigMap or Secret that holds manifests.
type PartReference struct {
	// Kind is ConfigMap, or Secret for manifests that hold secret content.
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
}

// Selection picks live objects of the hub.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) != has(self.labelSelector)",message="set either name or labelSelector"
// +kubebuilder:validation:XValidation:rule="!has(self.mirrorStatus) || !self.mirrorStatus || self.apiVersion != 'v1' || !(self.kind in ['ConfigMap', 'Secret'])",message="ConfigMaps and Secrets have no status to mirror",fieldPath=".mirrorStatus"
type Selection struct {
	// APIVersion is the group and version of the objects, such as v1 or cert-manager.io/v1.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	APIVersion string `json:"apiVersion"`

	// Kind is ConfigMap, Secret, or a kind that the hub's admin allows with a ClusterRole labelled nave.dev/selectable.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// Namespace is the namespace of the objects. Only a ClusterBundle may set it, and must for a namespaced kind. A Bundle
	// uses its own namespace.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`

	// Name picks one object. Set either name or labelSelector.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// LabelSelector picks objects by their labels. Set either name or labelSelector.
	// +optional
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`

	// Prune deletes an object from the spokes when it disappears from the hub. Absent, the spokes keep its last version.
	// +optional
	Prune bool `json:"prune,omitempty"`

	// MirrorStatus copies each object's status back onto the hub's object, while the bundle is on exactly one cluster.
	// +optional
	MirrorStatus bool `json:"mirrorStatus,omitempty"`
}

// BundleReference names a ClusterBundle, or a Bundle of the same namespace.
type BundleReference struct {
	// Kind is Bundle or ClusterBundle. A Bundle must be in the same namespace.
	// +kubebuilder:validation:Enum=Bundle;ClusterBundle
	Kind string `json:"kind"`

	// Name is the name of the Bundle or ClusterBundle.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// HealthRule judges the objects of one kind with CEL expressions over `self`.
//
// +kubebuilder:validation:XValidation:rule="self.kind != 'Secret' || self.apiVersion != 'v1'",message="a health rule cannot read Secrets",fieldPath=".kind"
type HealthRule struct {
	// APIVersion is the group and version of the objects to judge, such as cert-manager.io/v1.
	// +kubebuilder:validation:MaxLength=317
	APIVersion string `json:"apiVersion"`

	// Kind is the kind of the objects to judge. It cannot be Secret.
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// Ready is a CEL expression over `self`, the live object, that is true when it is healthy.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Ready string `json:"ready"`

	// Failed is a CEL expression that is true for an object that will not become healthy. It is evaluated before ready.
	// Absent, the rule never reports a failure.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Failed string `json:"failed,omitempty"`
}

// StatusField names a value on the spokes.
//
// +kubebuilder:validation:XValidation:rule="has(self.target.kind) && self.target.kind != 'Secret'",message="target needs a kind, which cannot be Secret",fieldPath=".target"
type StatusField struct {
	// Name is what the value is called in status.fields.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Target picks the objects to read. It needs a kind, which cannot be Secret.
	Target Target `json:"target"`

	// JSONPath is the path to the value, in kubectl's syntax, as in .status.loadBalancer.ingress[0].ip.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	JSONPath string `json:"jsonPath"`
}

// Target picks objects of a bundle. An object must match every field that is set.
type Target struct {
	// Kind picks the objects of one kind, such as Deployment. Absent, any kind matches.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind,omitempty"`

	// Name picks the objects of one name. Absent, any name matches.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// LabelSelector picks objects by their labels. Absent, any labels match.
	// +optional
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
}

// TargetedOverride is an Override of some of a bundle's objects, or of its chart's values.
//
// +kubebuilder:validation:XValidation:rule="has(self.merge) ? !has(self.jsonPatch) : has(self.jsonPatch) || has(self.values)",message="set either merge or jsonPatch, or a chart's values"
// +kubebuilder:validation:XValidation:rule="!has(self.target) || has(self.merge) || has(self.jsonPatch)",message="target goes with merge or jsonPatch; values are for the whole chart"
type TargetedOverride struct {
	Override `json:",inline"`

	// Target picks the objects. Absent, the override changes all of them.
	// +optional
	Target *Target `json:"target,omitempty"`

	// Values are Helm values to merge over spec.values. A patch applies to what the chart then makes.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`
}

// BundleList is a list of Bundles.
//
// +kubebuilder:object:root=true
type BundleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Bundle `json:"items"`
}

// ClusterBundleList is a list of ClusterBundles.
//
// +kubebuilder:object:root=true
type ClusterBundleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterBundle `json:"items"`
}
