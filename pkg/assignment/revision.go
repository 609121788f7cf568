package assignment

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
)

// AnnotationDemand holds a ControllerRevision's Demand. Scaling changes that, and a ControllerRevision's data is immutable.
const AnnotationDemand = "nave.dev/demand"

// LabelGeneratedFor marks a Secret that the hub made for a resource, with the resource's owner ID.
const LabelGeneratedFor = "nave.dev/generated-for"

// RevisionData is the data of a ControllerRevision. Its payload is an encoded RevisionContent.
type RevisionData struct {
	Name    string           `json:"name"`
	Payload v1alpha1.Payload `json:"payload"`
}

// RevisionContent is what a revision holds and hashes: never replicas, placement or rollout.
type RevisionContent struct {
	Spec      json.RawMessage             `json:"spec"`
	Overrides []v1alpha1.TargetedOverride `json:"overrides,omitempty"`
	// Restarts holds a bundle's annotations that ask for a restart.
	Restarts map[string]string `json:"restarts,omitempty"`
	// ReplicasPaths has, by object, the replicasPath of each unit with OwnPath.
	ReplicasPaths map[string]string `json:"replicasPaths,omitempty"`
	// HelmRelease is set for a bundle whose source is a chart.
	HelmRelease *HelmRelease `json:"helmRelease,omitempty"`
	// Sources are snapshots of the hub objects that the spec names, and what was fetched for a bundle. A bundle that divides its
	// replicas has its manifests here too.
	Sources []*unstructured.Unstructured `json:"-"`
}
