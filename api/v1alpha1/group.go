// Package v1alpha1 holds the types of the nave.dev/v1alpha1 API.
//
// +kubebuilder:object:generate=true
// +groupName=nave.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate controller-gen object crd:generateEmbeddedObjectMeta=true,allowDangerousTypes=true paths=. output:crd:dir=../../config/crd
//go:generate go run ../../hack/crdtrim ../../config/crd

// GroupVersion is the API group and version of every kind in this package.
var GroupVersion = schema.GroupVersion{Group: "nave.dev", Version: "v1alpha1"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&App{}, &AppList{},
		&Approval{}, &ApprovalList{},
		&Assignment{}, &AssignmentList{},
		&Bundle{}, &BundleList{},
		&ClusterBundle{}, &ClusterBundleList{},
		&FleetQuota{}, &FleetQuotaList{},
		&Monitor{}, &MonitorList{},
		&Notifier{}, &NotifierList{},
		&ServiceIndex{}, &ServiceIndexList{},
		&ServiceLink{}, &ServiceLinkList{},
		&Session{}, &SessionList{},
		&SpokeCluster{}, &SpokeClusterList{},
		&WorkerPool{}, &WorkerPoolList{},
		&Workflow{}, &WorkflowList{},
		&WorkflowRun{}, &WorkflowRunList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
