package run

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/pods"
)

// lateWrite is how long a write may still be stored after its client has given up. An API server works on a request for a minute
// at most.
const lateWrite = time.Minute

// reportWait tells the hub why a run has started no step, so that it may recall the run.
func (d *driver) reportWait(ctx context.Context, unit *v1alpha1.UnitStatus) {
	if d.scheduled || !d.untouched() {
		return
	}
	var waiting []*pods.Pod
	for _, pod := range d.unbound {
		waiting = append(waiting, pods.Trim(pod))
	}
	pending := d.work.Health.Pending(ctx, waiting)
	d.work.RecheckIn(pending.RecheckIn)
	unit.Unschedulable, unit.Declined = pending.Unschedulable, pending.Declined
	if slices.ContainsFunc(d.steps, func(s *step) bool { return s.Attempt != nil && s.Attempt.PodUID == "" && health.ByQuota(s.Message) }) {
		unit.OverQuota = 1
	}
}

// untouched reports whether no attempt has ended here except by a recall, and none has a worker. It does not check whether the
// steps' own pods have nodes.
func (g *graph) untouched() bool {
	return g.End == nil && !slices.ContainsFunc(g.steps, func(s *step) bool {
		if s.Attempt == nil {
			return s.Attempts > s.Recalls
		}
		return s.Attempts > s.Recalls+1 || s.Attempt.Stop != nil || s.spec.Pool != "" && s.Attempt.PodUID != ""
	})
}

// recall gives the run back if the hub asks for that and no step has started. It also finishes what an earlier pass began.
func (d *driver) recall(ctx context.Context) error {
	asked := d.spec.Recall && d.Recall != assignment.RecallDone && d.untouched()
	if !asked && d.Recall == "" {
		return nil
	}
	own, err := d.podsOfRun(ctx)
	if err != nil {
		return err
	}
	d.noteRecalled(own)
	if asked && d.allUnbound(own) {
		if own, err = d.takeBack(ctx, own); err != nil {
			return err
		}
	}
	if err := d.store(ctx); err != nil {
		return err
	}
	if asked && d.allUnbound(own) {
		// A pod whose deletion was refused keeps the finalizer for the next try. Removing and adding it would cause pass after
		// pass.
		own = slices.DeleteFunc(own, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil })
	}
	return d.removeFinalizers(ctx, own)
}

// takeBack deletes the pods while they have no node, and returns the pods as they are then.
func (d *driver) takeBack(ctx context.Context, own []corev1.Pod) ([]corev1.Pod, error) {
	d.Recall = assignment.RecallBegun
	if err := d.store(ctx); err != nil {
		return nil, err
	}
	for i := range own {
		if err := d.deleteUnbound(ctx, &own[i]); err != nil {
			// The pod may have got a node. If not, PodRefusal asks for another try.
			d.work.PodRefusal(err)
			break
		}
	}
	own, err := d.podsOfRun(ctx)
	if err != nil {
		return nil, err
	}
	d.noteRecalled(own)
	if d.allUnbound(own) && !slices.ContainsFunc(own, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil }) {
		d.Recall = assignment.RecallDone
		d.Workers.LeaveAll(d.work.Owner)
	}
	return own, nil
}

// podsOfRun asks the API server, so that no pod is missed whose creation got no answer.
func (d *driver) podsOfRun(ctx context.Context) ([]corev1.Pod, error) {
	var list corev1.PodList
	owner := d.work.Owner
	if err := d.Tenants.Reader.List(ctx, &list, client.InNamespace(owner.Namespace), client.MatchingLabels{v1alpha1.LabelRun: owner.Name}); err != nil {
		return nil, fmt.Errorf("list the run's pods: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.Labels[v1alpha1.LabelOwner] == "" }), nil
}

// noteFailedCreation keeps a recall waiting after a request that may yet make the attempt's pod, such as one that timed out.
func (s *step) noteFailedCreation(err error, now time.Time) {
	if !pods.Refused(err) {
		s.Attempt.UnsureUntil = now.Add(lateWrite)
	}
}

// allUnbound reports whether it is certain that no pod of the run has had a node. A pod that is missing may have had one, and a
// pod whose creation got no answer may still get one.
func (g *graph) allUnbound(own []corev1.Pod) bool {
	missing := func(s *step) bool {
		switch {
		case s.Attempt == nil:
			return false
		case s.Attempt.PodUID == "":
			return !g.reached(s.Attempt.UnsureUntil)
		}
		return !slices.ContainsFunc(own, func(pod corev1.Pod) bool { return pod.UID == s.Attempt.PodUID })
	}
	return !slices.ContainsFunc(g.steps, missing) && !slices.ContainsFunc(own, func(pod corev1.Pod) bool { return pod.Spec.NodeName != "" })
}

// noteRecalled ends the attempts whose pods a recall has deleted. If the run stays after all, those steps start afresh.
func (d *driver) noteRecalled(own []corev1.Pod) {
	for _, s := range d.steps {
		if s.Attempt != nil && slices.ContainsFunc(own, func(pod corev1.Pod) bool {
			return pod.Name == d.podName(s) && pod.Spec.NodeName == "" && pod.DeletionTimestamp != nil && slices.Contains(pod.Finalizers, assignment.FinalizerRecall)
		}) {
			s.Attempt, s.Recalls, s.Phase, s.Pod, s.Message = nil, s.Recalls+1, v1alpha1.StepPending, "", ""
		}
	}
}

// deleteUnbound deletes a pod on condition that it has not changed since it was seen without a node.
func (d *driver) deleteUnbound(ctx context.Context, pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		return nil
	}
	held, err := d.Tenants.PatchPod(ctx, pod, types.StrategicMergePatchType, finalizerPatch(pod, "finalizers"))
	if err != nil || held.Spec.NodeName != "" {
		return err
	}
	return d.Tenants.DeletePod(ctx, held, true)
}

// removeFinalizers takes FinalizerRecall off the pods.
func (d *driver) removeFinalizers(ctx context.Context, own []corev1.Pod) error {
	for i := range own {
		pod := &own[i]
		if !slices.Contains(pod.Finalizers, assignment.FinalizerRecall) {
			continue
		}
		removal := client.RawPatch(types.StrategicMergePatchType, finalizerPatch(pod, "$deleteFromPrimitiveList/finalizers"))
		// The agent acts as itself, since a tenant has no rights any more in a namespace that is being deleted.
		if err := d.Tenants.Client.Patch(ctx, pod, removal); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("remove the finalizer of the pod %s: %w", pod.Name, err)
		}
	}
	return nil
}

// finalizerPatch returns a strategic merge patch that has FinalizerRecall in one list of the pod's metadata.
func finalizerPatch(pod *corev1.Pod, list string) []byte {
	return fmt.Appendf(nil, `{"metadata":{"uid":%q,%q:[%q]}}`, pod.UID, list, assignment.FinalizerRecall)
}
