// Package usagereport adds up what resources have reserved on the clusters, and prints it as a table or as CSV.
package usagereport

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/usage"
)

// Report is usage in groups.
type Report struct {
	// Namespace is absent if the report covers all namespaces.
	Namespace string `json:"namespace,omitempty"`

	usage.Table `json:",inline"`

	// Warning says what the report lacks because of the user's rights.
	Warning string `json:"-"`
}

// Read reports on one namespace, or on all for "". A user who may not list both SpokeClusters and Assignments gets the
// figures from the resources' statuses. A status lists at most 50 clusters, and an orphan has no status.
func Read(ctx context.Context, hub *hubclient.Hub, namespace string, by usage.Grouping) (Report, error) {
	// ClusterBundles count only in a report on all namespaces.
	resources := slices.DeleteFunc(hubclient.CollectAll(kinds.Assigned, namespace), func(c *hubclient.Collection) bool { return c.Namespace != namespace })
	clusters, assignments := hubclient.Collect(hubclient.KindSpokeCluster, ""), hubclient.Collect(hubclient.KindAssignment, "")
	clusters.Optional, assignments.Optional = true, true
	if err := hub.Load(ctx, append(resources, clusters, assignments)...); err != nil {
		return Report{}, err
	}
	report := Report{Namespace: namespace}
	labels := usage.Labels{Resources: map[v1alpha1.ResourceID]map[string]string{}, Clusters: map[string]map[string]string{}}
	for _, object := range hubclient.Objects(resources...) {
		labels.Resources[idOf(object)] = object.GetLabels()
	}
	for _, cluster := range hubclient.Objects(clusters) {
		labels.Clusters[cluster.GetName()] = cluster.GetLabels()
	}
	var err error
	if _, byLabel := by.Label(); byLabel {
		labels.Namespaces, err = namespaceLabels(ctx, hub, namespace)
	}
	if apierrors.IsForbidden(err) {
		report.Warning = "you may not read namespaces, so their labels are left out"
	} else if err != nil {
		return Report{}, err
	}
	var entries []usage.Entry
	if clusters.Forbidden || assignments.Forbidden {
		entries, err = fromStatuses(resources)
	} else {
		entries, err = fromAssignments(clusters, assignments, namespace)
	}
	report.Table = usage.Group(entries, by, labels)
	return report, err
}

func idOf(object *unstructured.Unstructured) v1alpha1.ResourceID {
	return hubclient.ID(object.GetKind(), object.GetNamespace(), object.GetName())
}

// namespaceLabels returns the labels of one namespace, or of all for "".
func namespaceLabels(ctx context.Context, hub client.Reader, only string) (labels map[string]map[string]string, err error) {
	var all corev1.NamespaceList
	if only == "" {
		err = hub.List(ctx, &all)
	} else {
		all.Items = []corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: only}}}
		err = client.IgnoreNotFound(hub.Get(ctx, client.ObjectKey{Name: only}, &all.Items[0]))
	}
	labels = map[string]map[string]string{}
	for _, namespace := range all.Items {
		labels[namespace.Name] = namespace.Labels
	}
	return labels, err
}

// anyResource has the fields about usage that the kinds have in common.
type anyResource struct {
	Status struct {
		Usage    *v1alpha1.UsageStatus    `json:"usage"`
		Clusters []v1alpha1.ClusterStatus `json:"clusters"`
		// Cluster is set for a Session or a WorkflowRun.
		Cluster string `json:"cluster"`
	} `json:"status"`
}

func fromStatuses(resources []*hubclient.Collection) (entries []usage.Entry, err error) {
	for _, object := range hubclient.Objects(resources...) {
		decoded, err := hubclient.Decode[anyResource](object)
		if err != nil {
			return nil, err
		}
		status := decoded.Status
		if status.Cluster != "" {
			status.Clusters = []v1alpha1.ClusterStatus{{Name: status.Cluster, Usage: status.Usage}}
		}
		entries = append(entries, usage.EntriesOf(idOf(object), status.Usage, status.Clusters)...)
	}
	return entries, nil
}

// assignmentUsage has the fields of an Assignment that a report needs, which spares decoding the payload.
type assignmentUsage struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Resource v1alpha1.ResourceID `json:"resource"`
	} `json:"spec"`
	Status struct {
		Usage struct {
			Own v1alpha1.Amounts `json:"own"`
		} `json:"usage"`
	} `json:"status"`
}

func fromAssignments(clusters, assignments *hubclient.Collection, namespace string) (entries []usage.Entry, err error) {
	members, clustersErr := hubclient.Map(hubclient.Summarizer(overview.ClusterOf), clusters)
	reports, err := hubclient.Map(hubclient.Decode[assignmentUsage], assignments)
	ready := map[string]bool{}
	for _, cluster := range members {
		ready[cluster.Name] = cluster.Ready == metav1.ConditionTrue
	}
	for _, report := range reports {
		id, own := report.Spec.Resource, report.Status.Usage.Own
		cluster, _ := names.ClusterOf(report.Namespace)
		if isReady, isMember := ready[cluster]; isMember && !usage.Empty(own) && (namespace == "" || namespace == id.Namespace) {
			entries = append(entries, usage.Entry{Resource: id, Cluster: cluster, Amounts: own, Stale: !isReady})
		}
	}
	return entries, cmp.Or(clustersErr, err)
}
