// Package accounts turns the hub's objects into a table of usage, for people and for spreadsheets.
package accounts

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/usage"
)

// Books are the hub's objects that a user may read.
type Books struct {
	// Namespace is the one to count, or empty for all.
	Namespace string
	// Resources may be of any kind.
	Resources, Clusters, Assignments []*unstructured.Unstructured
	// Complete says that the user may list both SpokeClusters and Assignments. Without them, the figures come from the
	// resources' statuses, which list 50 clusters each and know nothing of work whose resource is gone.
	Complete bool
	// Namespaces holds their labels.
	Namespaces map[string]map[string]string
}

// Report is usage in groups.
type Report struct {
	// Namespace is absent for all of them.
	Namespace string `json:"namespace,omitempty"`

	usage.Table `json:",inline"`
}

// Report sums the books up.
func (b Books) Report(by usage.Grouping) (Report, error) {
	labels := usage.Labels{Resources: map[v1alpha1.ResourceID]map[string]string{}, Namespaces: b.Namespaces, Clusters: map[string]map[string]string{}}
	for _, resource := range b.Resources {
		labels.Resources[idOf(resource)] = resource.GetLabels()
	}
	for _, cluster := range b.Clusters {
		labels.Clusters[cluster.GetName()] = cluster.GetLabels()
	}
	read := b.fromStatuses
	if b.Complete {
		read = b.fromMailboxes
	}
	entries, err := read()
	return Report{Namespace: b.Namespace, Table: usage.Group(entries, by, labels)}, err
}

func idOf(resource *unstructured.Unstructured) v1alpha1.ResourceID {
	return v1alpha1.ResourceID{Kind: resource.GetKind(), Namespace: resource.GetNamespace(), Name: resource.GetName()}
}

// part decodes one field of an object, so that a spec which cannot be read spoils no sum. A missing field is empty.
func part[T any](object *unstructured.Unstructured, path ...string) (decoded T, err error) {
	found, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	if fields, is := found.(map[string]any); is {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &decoded); err != nil {
			return decoded, fmt.Errorf("decode %s: %w", idOf(object), err)
		}
	}
	return decoded, nil
}

func (b Books) fromStatuses() (entries []usage.Entry, err error) {
	for _, resource := range b.Resources {
		status, err := part[struct {
			Usage    *v1alpha1.UsageStatus    `json:"usage"`
			Clusters []v1alpha1.ClusterStatus `json:"clusters"`
			// Cluster is the one of a Session or a run.
			Cluster string `json:"cluster"`
		}](resource, "status")
		if err != nil {
			return nil, err
		}
		if status.Cluster != "" {
			status.Clusters = []v1alpha1.ClusterStatus{{Name: status.Cluster, Usage: status.Usage}}
		}
		entries = append(entries, usage.EntriesOf(idOf(resource), status.Usage, status.Clusters)...)
	}
	return entries, nil
}

func (b Books) fromMailboxes() (entries []usage.Entry, err error) {
	ready := map[string]bool{}
	for _, cluster := range b.Clusters {
		status, err := part[struct {
			Conditions []metav1.Condition `json:"conditions"`
		}](cluster, "status")
		if err != nil {
			return nil, err
		}
		ready[cluster.GetName()] = meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
	}
	for _, assignment := range b.Assignments {
		id, err := part[v1alpha1.ResourceID](assignment, "spec", "resource")
		if err != nil {
			return nil, err
		}
		own, err := part[v1alpha1.Amounts](assignment, "status", "usage", "own")
		if err != nil {
			return nil, err
		}
		cluster, _ := names.ClusterOf(assignment.GetNamespace())
		if isReady, member := ready[cluster]; member && !usage.Empty(own) && (b.Namespace == "" || b.Namespace == id.Namespace) {
			entries = append(entries, usage.Entry{Resource: id, Cluster: cluster, Amounts: own, Stale: !isReady})
		}
	}
	return entries, nil
}
