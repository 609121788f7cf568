package assignment

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
)

// Monitor is the payload of a Monitor.
type Monitor struct {
	Selector metav1.LabelSelector `json:"selector"`
}

// MonitorDetail is what a spoke reports of a Monitor.
type MonitorDetail struct {
	v1alpha1.MonitorCounts `json:",inline"`
	// Trouble says what is wrong with one of the objects, if anything is.
	Trouble string `json:"trouble,omitempty"`
}
