package run

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/pods"
)

// recallFinalizer keeps a deleted pod in sight until the ledger says that it never had a node. The API server binds no pod
// that is being deleted, so such a pod is proof, and one that has merely vanished is none.
const recallFinalizer = "nave.dev/recall"

// lateWrite is how long a write that its client has given up on may still be stored. An API server works on one for a minute at most.
const lateWrite = time.Minute

// recallState is how far the cluster has come in giving a run back to the hub. It is a stored format.
type recallState string

const (
	// recallBegun means that some of the run's pods may have the finalizer.
	recallBegun recallState = "Begun"
	// recallDone means that no step has started here, and none ever will. It is final, whatever the hub orders later.
	recallDone recallState = "Done"
)

// reportWait tells the hub why a run has started no step, so that it may recall the run.
func (p *pass) reportWait(ctx context.Context, unit *v1alpha1.UnitStatus) {
	if p.scheduled || !p.untouched() {
		return
	}
	var waiting []*pods.Pod
	for _, pod := range p.unbound {
		waiting = append(waiting, pods.Trim(pod))
	}
	pending := p.work.Health.Pending(ctx, waiting)
	p.work.RecheckIn(pending.RecheckIn)
	unit.Unschedulable, unit.Declined = pending.Unschedulable, pending.Declined
	if slices.ContainsFunc(p.Steps, func(s *step) bool { return s.Attempt != nil && s.Attempt.PodUID == "" && health.ByQuota(s.Message) }) {
		unit.OverQuota = 1
	}
}

// untouched says that no attempt has ended here but by a recall, and that none has a worker. Their own pods may have nodes.
func (g *graph) untouched() bool {
	return g.Doom == nil && !slices.ContainsFunc(g.Steps, func(s *step) bool {
		if s.Attempt == nil {
			return s.Attempts > s.Recalls
		}
		return s.Attempts > s.Recalls+1 || s.Attempt.Stop != nil || s.spec.Pool != "" && s.Attempt.PodUID != ""
	})
}

// recall gives the run back if the hub asks for that and no step has started. It also finishes what an earlier pass began.
func (p *pass) recall(ctx context.Context) error {
	asked := p.spec.Recall && p.Recall != recallDone && p.untouched()
	if !asked && p.Recall == "" {
		return nil
	}
	own, err := p.podsOfRun(ctx)
	if err != nil {
		return err
	}
	p.noteRecalled(own)
	if asked && p.allUnbound(own) {
		if own, err = p.takeBack(ctx, own); err != nil {
			return err
		}
	}
	if err := p.store(ctx); err != nil {
		return err
	}
	if asked && p.allUnbound(own) {
		// A pod whose deletion was refused keeps the finalizer for the next try. Each write of it would bring another pass.
		own = slices.DeleteFunc(own, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil })
	}
	return p.letGo(ctx, own)
}

// takeBack deletes the pods while they have no node, and returns the pods as they are then.
func (p *pass) takeBack(ctx context.Context, own []corev1.Pod) ([]corev1.Pod, error) {
	p.Recall = recallBegun
	if err := p.store(ctx); err != nil {
		return nil, err
	}
	for i := range own {
		if err := p.deleteUnbound(ctx, &own[i]); err != nil {
			// The pod may have got a node. If not, this has the next pass try again.
			p.work.PodRefusal(err)
			break
		}
	}
	own, err := p.podsOfRun(ctx)
	if err != nil {
		return nil, err
	}
	p.noteRecalled(own)
	if p.allUnbound(own) && !slices.ContainsFunc(own, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil }) {
		p.Recall = recallDone
		p.Desk.LeaveAll(p.work.Owner)
	}
	return own, nil
}

// podsOfRun asks the API server, so that no pod is missed whose creation got no answer.
func (p *pass) podsOfRun(ctx context.Context) ([]corev1.Pod, error) {
	var list corev1.PodList
	owner := p.work.Owner
	if err := p.Tenants.Reader.List(ctx, &list, client.InNamespace(owner.Namespace), client.MatchingLabels{v1alpha1.LabelRun: owner.Name}); err != nil {
		return nil, fmt.Errorf("list the run's pods: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.Labels[v1alpha1.LabelOwner] == "" }), nil
}

// noteFailedCreation keeps a recall waiting after a request that may yet make the attempt's pod, such as one that timed out.
func (a *attempt) noteFailedCreation(err error, now time.Time) {
	if !pods.Refused(err) {
		a.UnsureUntil = now.Add(lateWrite)
	}
}

// allUnbound says that no pod has a node, and that none is missing which may have had one, or may yet appear and get one.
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
	return !slices.ContainsFunc(g.Steps, missing) && !slices.ContainsFunc(own, func(pod corev1.Pod) bool { return pod.Spec.NodeName != "" })
}

// noteRecalled ends the attempts whose pods a recall has deleted. If the run stays after all, those steps start afresh.
func (p *pass) noteRecalled(own []corev1.Pod) {
	for _, s := range p.Steps {
		if s.Attempt != nil && slices.ContainsFunc(own, func(pod corev1.Pod) bool {
			return pod.Name == p.podName(s) && pod.Spec.NodeName == "" && pod.DeletionTimestamp != nil && slices.Contains(pod.Finalizers, recallFinalizer)
		}) {
			s.Attempt, s.Recalls, s.Phase, s.Pod, s.Message = nil, s.Recalls+1, v1alpha1.StepPending, "", ""
		}
	}
}

// deleteUnbound deletes a pod on condition that it has not changed since it was seen without a node.
func (p *pass) deleteUnbound(ctx context.Context, pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		return nil
	}
	writer, err := p.Tenants.PodsOf(pod.Namespace)
	if err != nil {
		return err
	}
	held, err := writer.Patch(ctx, pod.Name, types.StrategicMergePatchType, finalizerPatch(pod, true), metav1.PatchOptions{FieldManager: names.FieldManager})
	if err != nil || held.Spec.NodeName != "" {
		return err
	}
	return writer.Delete(ctx, pod.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &held.UID, ResourceVersion: &held.ResourceVersion}})
}

// letGo takes the finalizer off the pods.
func (p *pass) letGo(ctx context.Context, own []corev1.Pod) error {
	for i := range own {
		pod := &own[i]
		if !slices.Contains(pod.Finalizers, recallFinalizer) {
			continue
		}
		// The agent acts as itself, since a tenant has no rights any more in a namespace that is being deleted.
		if err := p.Tenants.Client.Patch(ctx, pod, client.RawPatch(types.StrategicMergePatchType, finalizerPatch(pod, false))); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("remove the finalizer of the pod %s: %w", pod.Name, err)
		}
	}
	return nil
}

func finalizerPatch(pod *corev1.Pod, add bool) []byte {
	var patch struct {
		Metadata struct {
			UID    types.UID `json:"uid"`
			Add    []string  `json:"finalizers,omitempty"`
			Remove []string  `json:"$deleteFromPrimitiveList/finalizers,omitempty"`
		} `json:"metadata"`
	}
	patch.Metadata.UID = pod.UID
	if add {
		patch.Metadata.Add = []string{recallFinalizer}
	} else {
		patch.Metadata.Remove = []string{recallFinalizer}
	}
	// A patch is plain data, which always encodes.
	encoded, _ := json.Marshal(patch)
	return encoded
}
