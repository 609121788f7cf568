// Package drain works out how far the drain of a cluster has come.
package drain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// Begin cordons a cluster and taints it. With all, the drain removes the add-ons too. An existing drain taint keeps its
// timeAdded, because tolerations count from that time.
func Begin(spec *v1alpha1.SpokeClusterSpec, now time.Time, all bool) {
	spec.Unschedulable = true
	if !Begun(spec) {
		spec.Taints = append(spec.Taints, v1alpha1.Taint{
			Key: v1alpha1.TaintDrain, Effect: corev1.TaintEffectNoExecute, TimeAdded: new(metav1.NewTime(now).Rfc3339Copy()),
		})
	}
	if all {
		spec.Taints[slices.IndexFunc(spec.Taints, isDrain)].Value = v1alpha1.DrainAll
	}
}

// Begun reports whether a cluster has the taint that drains it.
func Begun(spec *v1alpha1.SpokeClusterSpec) bool {
	return slices.ContainsFunc(spec.Taints, isDrain)
}

// TakesAll reports whether a cluster's drain removes its add-ons too.
func TakesAll(spec *v1alpha1.SpokeClusterSpec) bool {
	return slices.ContainsFunc(spec.Taints, func(t v1alpha1.Taint) bool { return isDrain(t) && t.Value == v1alpha1.DrainAll })
}

func isDrain(t v1alpha1.Taint) bool {
	return t.Key == v1alpha1.TaintDrain && t.Effect == corev1.TaintEffectNoExecute
}

// State is where a share stands in a drain.
type State string

// The states.
const (
	Moving State = "Moving"
	Gone   State = "Gone"
	Stuck  State = "Stuck"
	// AddOn is the state of a ClusterBundle that is copied to every matching cluster. It stays, or with --all is removed last.
	AddOn State = "Stays"
)

// Protected says why the share of a deleted and protected resource stays.
const Protected = "it is deleted, and held in place by the annotation " + v1alpha1.AnnotationProtect

// Stays reports whether a resource is of a kind that a drain does not move: a Session, a WorkflowRun or a Monitor.
func Stays(id v1alpha1.ResourceID) bool {
	return id.Kind == assignment.KindSession || id.Kind == assignment.KindWorkflowRun || id.Kind == assignment.KindMonitor
}

// AssessStay returns the state of an Assignment that Stays, and whose order is to run.
func AssessStay(stored *decide.Assignment) (State, string) {
	switch {
	case stored.Spec.Resource.Kind == assignment.KindMonitor:
		return Gone, "a Monitor runs nothing that could move"
	case stored.Spec.Resource.Kind == assignment.KindSession:
		return Moving, "a Session does not move: the drain waits until it expires or is deleted"
	case stored.Idle():
		return Gone, "it has finished; its logs, and its workspace if it has one, stay on the cluster until the run is deleted"
	}
	return Moving, "a run does not move: the drain waits until it finishes"
}

// Orphaned says why the share of a resource that the hub no longer has stays on a cluster.
func Orphaned(id v1alpha1.ResourceID, cluster string) string {
	return "its resource is not on the hub any more, and nothing is removed for that reason alone: apply the resource again, or run `nave orphans remove " +
		names.Arguments(id) + " --cluster " + cluster + "`"
}

// Item is one resource's share on the cluster.
type Item struct {
	Resource v1alpha1.ResourceID
	State    State
	Reason   string
	// ByPlacement says that the share stays because of the hub's last placement, which may be out of date.
	ByPlacement bool
}

// Assess returns the state of one of the cluster's Assignments. resource is nil if the hub does not have it.
func Assess(cluster *v1alpha1.SpokeCluster, stored *decide.Assignment, resource kinds.Resource) Item {
	item := Item{Resource: stored.Spec.Resource, State: Stuck}
	switch phase := stored.Phase(); {
	case phase == v1alpha1.PhaseRewound:
		item.Reason = "the cluster has a later order than the hub knows: `nave rollout resume " + names.Arguments(item.Resource) + "` replaces that order"
	case !stored.Runs():
		item.State, item.Reason = assessRemoval(cluster, stored)
	case Stays(item.Resource):
		item.State, item.Reason = AssessStay(stored)
	case resource == nil:
		item.Reason = Orphaned(item.Resource, cluster.Name)
	case resource.Object().GetDeletionTimestamp() == nil:
		item.State, item.Reason, item.ByPlacement = assessShare(cluster, stored.Record, resource)
	case resource.Object().GetAnnotations()[v1alpha1.AnnotationProtect] == "true":
		item.Reason = Protected
	default:
		item.State, item.Reason = Moving, "it is being deleted"
	}
	return item
}

func assessRemoval(cluster *v1alpha1.SpokeCluster, stored *decide.Assignment) (State, string) {
	ready := meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionReady)
	switch phase := stored.Phase(); {
	case phase == v1alpha1.PhaseFinished && stored.Status.Retains:
		return Gone, "left in place: " + cmp.Or(text.List(stored.Status.Retained, 3), "its PersistentVolumeClaims or CRDs")
	case phase == v1alpha1.PhaseFinished:
		return Gone, ""
	case !ready && stored.Spec.AtMostOnce && !placement.NewCluster(cluster).Fenced:
		return Stuck, "the cluster is not Ready, and no other starts this work until it returns; if you are sure that it runs nothing, run `nave fence " + cluster.Name + "`"
	case !ready:
		return Stuck, "the cluster is not Ready: the old copy is removed when it returns"
	case phase == v1alpha1.PhaseFailed:
		return Stuck, stored.Status.Message
	case phase == "":
		return Moving, "being removed"
	}
	return Moving, cmp.Or(stored.Status.Message, "being removed")
}

func assessShare(cluster *v1alpha1.SpokeCluster, record assignment.Record, resource kinds.Resource) (state State, reason string, byPlacement bool) {
	status, share := resource.Status(), record.Share
	stalled := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled)
	isStalled := stalled != nil && stalled.Status == metav1.ConditionTrue
	switch {
	case share.Shrinking() && isStalled && stalled.Reason == decide.ReasonHealthUnknown:
		return Stuck, stalled.Message, false
	case share.Withdrawing:
		return Moving, share.Note, false
	case share.Shrinking():
		return Moving, "waits for its replacement" + obstacle(cluster.Name, status), false
	case record.AddOn && TakesAll(&cluster.Spec):
		return AddOn, "an add-on, which goes once all other work has gone", true
	case record.AddOn:
		return AddOn, "an add-on, which other work may need; --all removes it last", false
	case share.Note != "":
		return Stuck, share.Note, true
	case isStalled && stalled.Reason != string(v1alpha1.HoldQuotaExceeded):
		return Stuck, fmt.Sprintf("it is Stalled (%s): %s", stalled.Reason, stalled.Message), true
	}
	return Moving, "waits for the hub", false
}

// obstacle names the least healthy of the other clusters, which a status lists first.
func obstacle(cluster string, status *v1alpha1.FleetStatus) string {
	for _, other := range status.Clusters {
		if other.Name != cluster && other.Ready != metav1.ConditionTrue {
			return fmt.Sprintf(" (%s: %s)", other.Name, other.Message)
		}
	}
	return ""
}
