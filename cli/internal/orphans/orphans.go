// Package orphans finds the shares that run on spokes although the hub no longer knows of them, and removes or releases them.
package orphans

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// Orphan is one such share.
type Orphan struct {
	Cluster             string `json:"cluster"`
	v1alpha1.ResourceID `json:",inline"`

	Revision string `json:"revision,omitempty"`
	// OnHub says that the hub has the resource, and has given this cluster no share of it.
	OnHub bool `json:"onHub"`
	// Stale says that the cluster is not Ready, so that this is what it reported last.
	Stale bool `json:"stale"`

	stored *decide.Assignment
	held   v1alpha1.HeldOrder
}

// List is the result of Find.
type List struct {
	Orphans []Orphan `json:"orphans"`
	// Unlisted counts the orphans that did not fit in the clusters' statuses.
	Unlisted int `json:"unlisted,omitempty"`
	// Silent names the clusters that are not Ready, and so may have more orphans.
	Silent []string `json:"silent,omitempty"`
}

// Find looks at one cluster, or at all clusters for "".
func Find(ctx context.Context, hub *hubclient.Hub, only string) (List, error) {
	if err := hub.CheckCluster(ctx, only); err != nil {
		return List{}, err
	}
	// The resources are listed last, so that the Assignment of a new resource is not taken for an orphan.
	var clusters v1alpha1.SpokeClusterList
	var assignments v1alpha1.AssignmentList
	if err := cmp.Or(hub.List(ctx, &clusters), hub.List(ctx, &assignments)); err != nil {
		return List{}, fmt.Errorf("read the fleet: %w", err)
	}
	onHub := sets.New[v1alpha1.ResourceID]()
	for _, kind := range kinds.Assigned {
		ids, err := hub.IDs(ctx, v1alpha1.GroupVersion.WithKind(kind), "")
		if err != nil {
			return List{}, err
		}
		onHub.Insert(ids...)
	}
	mailboxes := map[string]map[v1alpha1.ResourceID]*decide.Assignment{}
	for i := range assignments.Items {
		stored := decide.Parse(&assignments.Items[i])
		if mailboxes[stored.Cluster()] == nil {
			mailboxes[stored.Cluster()] = map[v1alpha1.ResourceID]*decide.Assignment{}
		}
		mailboxes[stored.Cluster()][stored.Spec.Resource] = stored
	}
	list := List{Orphans: []Orphan{}}
	for i := range clusters.Items {
		if cluster := &clusters.Items[i]; only == "" || cluster.Name == only {
			list.add(cluster, mailboxes[cluster.Name], onHub)
		}
	}
	slices.SortFunc(list.Orphans, func(a, b Orphan) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Cluster, b.Cluster))
	})
	return list, nil
}

func (l *List) add(cluster *v1alpha1.SpokeCluster, mailbox map[v1alpha1.ResourceID]*decide.Assignment, onHub sets.Set[v1alpha1.ResourceID]) {
	stale := !meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionReady)
	if stale {
		l.Silent = append(l.Silent, cluster.Name)
	}
	l.Unlisted += max(int(cluster.Status.OrphanCount)-len(cluster.Status.Orphans), 0)
	for _, reported := range cluster.Status.Orphans {
		if id := reported.Resource(); mailbox[id] == nil {
			l.Orphans = append(l.Orphans, Orphan{Cluster: cluster.Name, ResourceID: id, Revision: reported.Revision, OnHub: onHub.Has(id), Stale: stale, held: reported.HeldOrder})
		}
	}
	for id, stored := range mailbox {
		orphan := Orphan{Cluster: cluster.Name, ResourceID: id, Revision: stored.Spec.Revision, Stale: stale, stored: stored}
		refused := stored.Phase() == v1alpha1.PhaseRewound
		if refused {
			orphan.Revision = stored.Status.Held.Revision
		}
		// onHub says nothing about a kind that only a later version of nave knows.
		if (stored.Runs() || refused) && !onHub.Has(id) && slices.Contains(kinds.Assigned, id.Kind) {
			l.Orphans = append(l.Orphans, orphan)
		}
	}
}

// End puts an order to remove or to release into the orphan's mailbox. It fails if the hub has written there since Find.
func (o Orphan) End(ctx context.Context, hub client.Writer, state v1alpha1.AssignmentState) error {
	// A run's workspace always goes with it.
	order := v1alpha1.Order{State: state, DeleteAll: state == v1alpha1.StateRemove && o.Kind == assignment.KindWorkflowRun}
	spec := decide.Dismiss(o.ResourceID, o.stored, o.held, order)
	object := &v1alpha1.Assignment{ObjectMeta: metav1.ObjectMeta{Namespace: names.Mailbox(o.Cluster), Name: names.Assignment(o.ResourceID)}, Spec: spec}
	if o.stored == nil {
		return hub.Create(ctx, object)
	}
	return hub.Patch(ctx, object, assignment.ReplaceSpec(o.stored.Assignment, spec, false))
}

// Page lays the list out.
func (l List) Page() *page.Page {
	p := &page.Page{}
	page.Table(p, l.Orphans, []string{"NAMESPACE", "RESOURCE", "CLUSTER", "REVISION", "CAUSE"}, func(o Orphan) page.Row {
		cause := page.Plain.Of("the hub has no such resource")
		if o.OnHub {
			cause = page.Warning.Of("the resource has no share on this cluster")
		}
		return page.Row{page.Plain.Of(o.Namespace), page.Strong.Of(overview.Reference(o.ResourceID)), page.Plain.Of(o.Cluster), page.Plain.Of(o.Revision), cause}
	})
	p.Gap()
	if len(l.Orphans) == 0 {
		p.Line(page.Plain.Of("There are no orphans."))
	} else {
		p.Line(page.Faint.F("They keep running. Apply a resource again to manage its work again, or run a command such as "+
			"`nave orphans remove %s` or `nave orphans release %[1]s`.", names.Arguments(l.Orphans[0].ResourceID)))
	}
	if l.Unlisted > 0 {
		p.Line(page.Warning.F("%d more are not listed, and will appear once these are removed or released.", l.Unlisted))
	}
	if len(l.Silent) > 0 {
		p.Line(page.Warning.F("There may be other orphans on the clusters that are not Ready: %s.", text.List(l.Silent, 3)))
	}
	return p
}
