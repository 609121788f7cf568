package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/drain"
	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/cli/internal/preview"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/names"
)

// drainWatch follows one cluster's mailbox.
type drainWatch struct {
	hub             client.WithWatch
	name            string
	spokes, mailbox *collection
	resources       []*collection
	progress        drain.Progress
}

// followDrain shows the progress until nothing is moving any more.
func followDrain(ctx context.Context, env *environment, hub client.WithWatch, name string) (*drain.Progress, error) {
	w := &drainWatch{
		hub: hub, name: name, resources: resourceCollections(""),
		// A change to any cluster may open or close a destination.
		spokes:  &collection{kind: kindSpokeCluster},
		mailbox: &collection{kind: kindAssignment, namespace: names.Mailbox(name)},
	}
	screen := page.NewScreen(env.Out)
	// The resources are read last, so that none is missed that an Assignment was made for.
	watcher := observer{hub: hub, collections: append([]*collection{w.spokes, w.mailbox}, w.resources...), warn: warnBelow(screen, env)}
	watcher.look = func() (bool, error) {
		if err := w.assess(ctx); err != nil {
			return false, err
		}
		if len(w.progress.In(drain.Moving)) == 0 {
			return true, screen.Finish(w.progress.Page())
		}
		return false, screen.Show(w.progress.Page())
	}
	return &w.progress, watcher.run(ctx)
}

func (w *drainWatch) assess(ctx context.Context) error {
	cluster, err := w.cluster()
	if err != nil {
		return err
	}
	assignments, err := typed[v1alpha1.Assignment](w.mailbox)
	if err != nil {
		return err
	}
	var items []drain.Item
	for i := range assignments {
		resource, err := w.resource(assignments[i].Spec.Resource)
		if err != nil {
			return err
		}
		items = append(items, drain.Assess(cluster, decide.Parse(&assignments[i]), resource))
	}
	if err := w.confirm(ctx, items); err != nil {
		return err
	}
	w.progress.Update(items)
	return nil
}

func (w *drainWatch) cluster() (*v1alpha1.SpokeCluster, error) {
	clusters, err := typed[v1alpha1.SpokeCluster](w.spokes)
	if err != nil {
		return nil, err
	}
	switch i := slices.IndexFunc(clusters, func(c v1alpha1.SpokeCluster) bool { return c.Name == w.name }); {
	case i < 0 || clusters[i].DeletionTimestamp != nil:
		return nil, fmt.Errorf("%s was taken out of the fleet before it was empty", w.name)
	case !drain.Begun(&clusters[i].Spec):
		return nil, fmt.Errorf("%s was uncordoned before it was empty", w.name)
	default:
		return &clusters[i], nil
	}
}

// object returns nil for a resource that the hub does not have.
func (w *drainWatch) object(id v1alpha1.ResourceID) *unstructured.Unstructured {
	for _, c := range w.resources {
		if c.kind == id.Kind {
			return c.objects[client.ObjectKey{Namespace: id.Namespace, Name: id.Name}]
		}
	}
	return nil
}

// resource returns nil for a Session or a run too.
func (w *drainWatch) resource(id v1alpha1.ResourceID) (kinds.Resource, error) {
	if drain.Stays(id) {
		return nil, nil
	}
	kind, err := kinds.Named(id.Kind)
	if err != nil {
		return nil, fmt.Errorf("%s is of a kind that this version of nave does not know", id)
	}
	object := w.object(id)
	if object == nil {
		return nil, nil
	}
	resource, err := kind.Decode(object)
	if resource == nil {
		return nil, err
	}
	return resource, nil
}

// confirm decides afresh on the shares that the hub has noted as stuck, before the drain fails for them: a note may be
// older than the edit that frees its share, and does not say that a toleration runs out. That reads the whole fleet, so
// it waits until nothing else moves.
func (w *drainWatch) confirm(ctx context.Context, items []drain.Item) error {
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
			item.State, item.Reason = drain.Moving, "can leave from "+outlook.At.Local().Format(time.DateTime)
		}
	}
	return nil
}
