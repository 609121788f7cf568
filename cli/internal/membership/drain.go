package membership

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/drain"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/cli/internal/preview"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// Cordon keeps new replicas off a cluster. It reports false if the cluster was already cordoned.
func Cordon(ctx context.Context, hub *hubclient.Hub, name string) (changed bool, err error) {
	return editSpec(ctx, hub, name, func(spec *v1alpha1.SpokeClusterSpec) { spec.Unschedulable = true })
}

// Uncordon ends a cordon, a drain and a fence. It reports false if there was none.
func Uncordon(ctx context.Context, hub *hubclient.Hub, name string) (changed bool, err error) {
	return editSpec(ctx, hub, name, func(spec *v1alpha1.SpokeClusterSpec) {
		spec.Unschedulable, spec.Fence = false, nil
		spec.Taints = slices.DeleteFunc(spec.Taints, func(taint v1alpha1.Taint) bool { return taint.Key == v1alpha1.TaintDrain })
	})
}

// Drain has the hub move all work off a cluster. With all, the hub also removes the add-ons.
func Drain(ctx context.Context, hub *hubclient.Hub, name string, all bool) error {
	_, err := editSpec(ctx, hub, name, func(spec *v1alpha1.SpokeClusterSpec) { drain.Begin(spec, time.Now(), all) })
	return err
}

// Fence declares that a cluster which is not Ready runs nothing. It reports false if that has been said of this outage already.
func Fence(ctx context.Context, hub *hubclient.Hub, name string) (changed bool, err error) {
	return editCluster(ctx, hub, name, func(cluster *v1alpha1.SpokeCluster) error {
		ready := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionReady)
		switch {
		case ready == nil:
			return fmt.Errorf("the hub has not looked at %s yet; `nave doctor` checks that the hub is running", name)
		case ready.Status == metav1.ConditionTrue:
			return fmt.Errorf("%s is Ready, and a fence is for a cluster that cannot report; to move its work, run `nave drain %[1]s`, "+
				"and if it has just failed, wait until the hub has noticed, which takes 40 s by default", name)
		}
		cluster.Spec.Fence = &v1alpha1.Fence{Outage: ready.LastTransitionTime}
		return nil
	})
}

func editSpec(ctx context.Context, hub *hubclient.Hub, name string, edit func(*v1alpha1.SpokeClusterSpec)) (changed bool, err error) {
	return editCluster(ctx, hub, name, func(cluster *v1alpha1.SpokeCluster) error {
		edit(&cluster.Spec)
		return nil
	})
}

// editCluster changes the spec. It writes conditionally, because a merge patch replaces the whole list of taints.
func editCluster(ctx context.Context, hub *hubclient.Hub, name string, edit func(*v1alpha1.SpokeCluster) error) (changed bool, err error) {
	err = kube.RetryOnConflict(retry.DefaultBackoff, func() error {
		cluster, err := findCluster(ctx, hub, name)
		if cluster == nil {
			return cmp.Or(err, hubclient.NoSuchCluster(name))
		}
		before := cluster.DeepCopy()
		if err := edit(cluster); err != nil {
			return err
		}
		changed = !equality.Semantic.DeepEqual(before.Spec, cluster.Spec)
		if !changed {
			return nil
		}
		return hub.Patch(ctx, cluster, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
	return changed, err
}

// drainWatch holds what FollowDrain watches.
type drainWatch struct {
	hub               *hubclient.Hub
	name              string
	clusters, mailbox *hubclient.Collection
	resources         []*hubclient.Collection
}

// FollowDrain calls show after each change, until no share is moving. It returns the last progress even with an error.
func FollowDrain(ctx context.Context, hub *hubclient.Hub, name string, show func(p *page.Page, last bool) error) (*drain.Progress, error) {
	w := drainWatch{
		hub: hub, name: name, resources: hubclient.CollectAll(kinds.WithRevisions, ""),
		// A change to any cluster may decide whether a share has somewhere to go.
		clusters: hubclient.Collect(hubclient.KindSpokeCluster, ""),
		mailbox:  hubclient.Collect(hubclient.KindAssignment, names.Mailbox(name)),
	}
	progress := &drain.Progress{}
	// The resources are listed last, so that no Assignment is seen without its resource.
	return progress, hub.Follow(ctx, append([]*hubclient.Collection{w.clusters, w.mailbox}, w.resources...), func() (bool, error) {
		items, err := w.assess(ctx)
		if err != nil {
			return false, err
		}
		progress.Update(items)
		done := len(progress.In(drain.Moving)) == 0
		return done, show(progress.Page(), done)
	})
}

func (w drainWatch) assess(ctx context.Context) ([]drain.Item, error) {
	object := w.clusters.Get("", w.name)
	if object == nil || object.GetDeletionTimestamp() != nil {
		return nil, fmt.Errorf("%s was taken out of the fleet before it was empty", w.name)
	}
	cluster, err := hubclient.Decode[v1alpha1.SpokeCluster](object)
	if err != nil {
		return nil, err
	}
	if !drain.Begun(&cluster.Spec) {
		return nil, fmt.Errorf("%s was uncordoned before it was empty", w.name)
	}
	assignments, err := hubclient.Map(hubclient.Decode[v1alpha1.Assignment], w.mailbox)
	if err != nil {
		return nil, err
	}
	var items []drain.Item
	for _, stored := range assignments {
		r, err := w.resource(stored.Spec.Resource)
		if err != nil {
			return nil, err
		}
		items = append(items, drain.Assess(cluster, decide.Parse(stored), r))
	}
	return items, w.recheckStuck(ctx, items)
}

// object returns nil for a resource that the hub does not have, and for a Session or a WorkflowRun.
func (w drainWatch) object(id v1alpha1.ResourceID) *unstructured.Unstructured {
	if i := slices.Index(kinds.WithRevisions, id.Kind); i >= 0 {
		return w.resources[i].Get(id.Namespace, id.Name)
	}
	return nil
}

func (w drainWatch) resource(id v1alpha1.ResourceID) (kinds.Resource, error) {
	if !slices.Contains(kinds.Assigned, id.Kind) {
		return nil, fmt.Errorf("%s is of a kind that this version of nave does not know", id)
	}
	if object := w.object(id); object != nil {
		return hubclient.DecodeResource(object)
	}
	return nil, nil
}

// recheckStuck runs placement again for the shares that the hub has noted as stuck, before the drain fails because of
// them. The hub's note may be older than an edit that lets the share move, and does not say when a toleration expires.
// Placement reads the whole fleet, so this waits until nothing else is moving.
func (w drainWatch) recheckStuck(ctx context.Context, items []drain.Item) error {
	if slices.ContainsFunc(items, func(item drain.Item) bool { return item.State == drain.Moving }) ||
		!slices.ContainsFunc(items, func(item drain.Item) bool { return item.ByPlacement }) {
		return nil
	}
	fleet, err := preview.Load(ctx, w.hub, time.Now())
	if err != nil {
		return err
	}
	for i := range items {
		item := &items[i]
		if !item.ByPlacement {
			continue
		}
		switch outlook, err := fleet.Outlook(ctx, w.object(item.Resource), w.name); {
		case err != nil:
			return err
		case !outlook.Moves:
			item.Reason = cmp.Or(outlook.Note, item.Reason)
		case outlook.At.IsZero():
			item.State, item.Reason = drain.Moving, "waits for the hub"
		default:
			item.State, item.Reason = drain.Moving, "can leave from "+outlook.At.Local().Format(time.DateTime+" MST")+"; until then, "+cmp.Or(outlook.Note, item.Reason)
		}
	}
	return nil
}
