// Package tenantview says what one namespace may know of the fleet: enough to run the hub's decisions on its own resources, and
// nothing of other tenants. It copies field by field, so a field that is added to the API stays hidden until it is listed here.
package tenantview

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/names"
)

// View is the fleet as one namespace may see it.
type View struct {
	Facts
	// Clusters is sorted by name.
	Clusters []Cluster
	// Assignments are those of the namespace's resources.
	Assignments []v1alpha1.Assignment
}

// Facts are the inputs of a decision that belong to no cluster.
type Facts struct {
	NamespaceLabels map[string]string `json:"namespaceLabels,omitempty"`
	// MostlySilent and WatchedSince are as in placement.Fleet.
	MostlySilent bool      `json:"mostlySilent,omitempty"`
	WatchedSince time.Time `json:"watchedSince,omitzero"`
}

// Cluster is a cluster that admits the namespace, or still has its work.
type Cluster struct {
	// Spoke has no namespaceSelector, since that may name other tenants. Admission is the selector's answer for this one.
	Spoke     v1alpha1.SpokeCluster `json:"spoke"`
	Admission Admission             `json:"admission"`
	// Described is false for a cluster that neither admits the namespace nor runs its work. Spoke then has little but a name.
	Described bool `json:"described,omitempty"`
}

// Admission is what a cluster's namespaceSelector says of a namespace.
type Admission string

// The admissions.
const (
	Admitted Admission = "Admitted"
	Refused  Admission = "Refused"
	// Undecided means that the selector is invalid, so that work stays and none is added.
	Undecided Admission = "Undecided"
)

// Fleet is all that the hub knows.
type Fleet struct {
	Spokes      []v1alpha1.SpokeCluster
	Assignments []v1alpha1.Assignment
	// Reservations returns the room that an Assignment has been promised, and does not occupy yet.
	Reservations func(*v1alpha1.Assignment) []placement.Reservation
}

// ViewOf returns a namespace's view. The view shares memory with the fleet, so neither may be changed.
func (f Fleet) ViewOf(namespace string, facts Facts) View {
	view := View{Facts: facts}
	others := map[string][]*v1alpha1.Assignment{}
	// runs has an entry for each cluster with an Assignment of the namespace, which is true if one of those is to run.
	runs := map[string]bool{}
	for i := range f.Assignments {
		stored := &f.Assignments[i]
		switch cluster, inMailbox := names.ClusterOf(stored.Namespace); {
		case !inMailbox || stored.Name != names.Assignment(stored.Spec.Resource):
		case stored.Spec.Resource.Namespace == namespace:
			runs[cluster] = runs[cluster] || stored.Spec.State == v1alpha1.StateRun
			view.Assignments = append(view.Assignments, v1alpha1.Assignment{
				ObjectMeta: metav1.ObjectMeta{Namespace: stored.Namespace, Name: stored.Name}, Spec: stored.Spec, Status: stored.Status,
			})
		default:
			others[cluster] = append(others[cluster], stored)
		}
	}
	for i := range f.Spokes {
		spoke := &f.Spokes[i]
		shown := Cluster{Spoke: identityOf(spoke, namespace), Admission: AdmissionOf(spoke, facts.NamespaceLabels)}
		running, assigned := runs[spoke.Name]
		shown.Described = shown.Admission == Admitted || running
		if shown.Described {
			describe(&shown.Spoke, spoke)
			shown.Spoke.Status.Capacity = roomOf(spoke.Status.Capacity, f.reservedBy(spoke.Name, others[spoke.Name]))
		}
		if shown.Admission == Admitted || assigned || len(shown.Spoke.Status.Orphans) > 0 {
			view.Clusters = append(view.Clusters, shown)
		}
	}
	slices.SortFunc(view.Clusters, func(a, b Cluster) int { return cmp.Compare(a.Spoke.Name, b.Spoke.Name) })
	return view
}

// AdmissionOf says whether a cluster admits a namespace with these labels.
func AdmissionOf(spoke *v1alpha1.SpokeCluster, namespaceLabels map[string]string) Admission {
	if _, err := metav1.LabelSelectorAsSelector(spoke.Spec.NamespaceSelector); err != nil {
		return Undecided
	}
	// Parsing the whole cluster would cost far more than its selector does.
	selecting := &v1alpha1.SpokeCluster{Spec: v1alpha1.SpokeClusterSpec{NamespaceSelector: spoke.Spec.NamespaceSelector}}
	if placement.NewCluster(selecting).Admits(namespaceLabels) {
		return Admitted
	}
	return Refused
}

// identityOf returns what a namespace needs to know of a cluster that has nothing but the remains of its work.
func identityOf(spoke *v1alpha1.SpokeCluster, namespace string) v1alpha1.SpokeCluster {
	shown := v1alpha1.SpokeCluster{
		ObjectMeta: metav1.ObjectMeta{Name: spoke.Name, UID: spoke.UID, CreationTimestamp: spoke.CreationTimestamp, DeletionTimestamp: spoke.DeletionTimestamp},
		Spec:       v1alpha1.SpokeClusterSpec{Fence: spoke.Spec.Fence},
		Status:     v1alpha1.SpokeClusterStatus{LiftedFence: spoke.Status.LiftedFence},
	}
	if ready := meta.FindStatusCondition(spoke.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		// The message may name another cluster, or quote the namespaceSelector.
		shown.Status.Conditions = []metav1.Condition{{Type: ready.Type, Status: ready.Status, Reason: ready.Reason, LastTransitionTime: ready.LastTransitionTime}}
	}
	for _, orphan := range spoke.Status.Orphans {
		if orphan.Namespace == namespace {
			shown.Status.Orphans = append(shown.Status.Orphans, orphan)
		}
	}
	return shown
}

// describe adds what placement, rendering and holds read of a cluster, but for its room.
func describe(shown, spoke *v1alpha1.SpokeCluster) {
	shown.Labels = spoke.Labels
	for _, key := range []string{v1alpha1.AnnotationFrozenUntil, v1alpha1.AnnotationFrozenReason} {
		if value, set := spoke.Annotations[key]; set {
			metav1.SetMetaDataAnnotation(&shown.ObjectMeta, key, value)
		}
	}
	spec, status := &shown.Spec, &shown.Status
	spec.Vars, spec.NodeAutoscaling = spoke.Spec.Vars, spoke.Spec.NodeAutoscaling
	spec.Unschedulable, spec.Taints, status.Taints = spoke.Spec.Unschedulable, spoke.Spec.Taints, spoke.Status.Taints
	spec.Windows, spec.RequireApproval, status.OwnHold = spoke.Spec.Windows, spoke.Spec.RequireApproval, spoke.Status.OwnHold
	status.KubernetesVersion, status.APIs, status.ScalableKinds = spoke.Status.KubernetesVersion, spoke.Status.APIs, spoke.Status.ScalableKinds
}

func (f Fleet) reservedBy(cluster string, assignments []*v1alpha1.Assignment) []placement.Reservation {
	reserved := decide.Reserved{}
	for _, stored := range assignments {
		reserved.Set(cluster, stored.Spec.Resource, f.Reservations(stored))
	}
	return reserved.On(cluster)
}

// roomOf takes the reservations of others off the nodes' free room. A list of them would show the size, the tolerations and the
// node selector of other tenants' pods.
func roomOf(capacity *v1alpha1.Capacity, reserved []placement.Reservation) *v1alpha1.Capacity {
	if capacity == nil {
		return nil
	}
	return &v1alpha1.Capacity{
		Nodes: capacity.Nodes, ReadyNodes: capacity.ReadyNodes, Allocatable: capacity.Allocatable, NodeGroups: placement.RoomLeft(capacity, reserved),
		NodeLabels: capacity.NodeLabels, ExplicitTolerations: capacity.ExplicitTolerations, Autoscaler: capacity.Autoscaler,
	}
}
