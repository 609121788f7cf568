// Package services carries exported Services between the clusters. It reads each cluster's export from a ServiceLink in its
// mailbox, has package traffic merge them, and writes the import to the links of the clusters that may have it.
package services

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/traffic"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
)

const (
	workers = 4
	// parallelWrites bounds the writes for one Service that are under way at once.
	parallelWrites = 8

	// The indexes of ServiceLinks.
	byName, byOwner, byEnded, byLingering = "name", "owner", "ended", "lingering"
)

var namespaces = corev1.SchemeGroupVersion.WithKind("Namespace")

// Silence tells whether the hub itself may be cut off. See membership.Liveness.
type Silence interface {
	Silence() (mostlySilent bool, watchedSince time.Time)
	OnChange(listener func())
}

// exchange reconciles one Service at a time. Its key is the name of the Service's links.
type exchange struct {
	// hub reads from cache.
	hub     client.Client
	cache   cache.Cache
	silence Silence
	roster  roster
	queue   pace.Queue[string]
	written kube.OwnWrites[client.ObjectKey, *v1alpha1.ServiceLink]
}

// Setup adds the controllers of ServiceLinks and ServiceIndexes to a manager.
func Setup(ctx context.Context, mgr manager.Manager, silence Silence) error {
	e := &exchange{hub: client.WithFieldOwner(mgr.GetClient(), names.FieldManager), cache: mgr.GetCache(), silence: silence, roster: newRoster()}
	return errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.ServiceLink{}, byName, func(link client.Object) []string { return []string{link.GetName()} }),
		mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.ServiceLink{}, byOwner, ownerKeys),
		mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.ServiceLink{}, byEnded, endedKeys),
		mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.ServiceLink{}, byLingering, lingeringKeys),
		pace.AddController(mgr, "services", workers, names.NamespaceOfLink, e, func(queue pace.Queue[string]) error { return e.watch(ctx, queue) }),
		addIndexer(mgr, e.hub),
	)
}

// Reconcile implements reconcile.TypedReconciler.
func (e *exchange) Reconcile(ctx context.Context, name string) (result reconcile.Result, err error) {
	service, err := e.load(ctx, name)
	if err != nil {
		return result, err
	}
	links := traffic.DecideLinks(service)
	for _, changes := range [][]traffic.LinkChange{links.Changes, links.Last} {
		var writes errgroup.Group
		writes.SetLimit(parallelWrites)
		for _, change := range changes {
			writes.Go(func() error { return e.write(ctx, name, change) })
		}
		// One mailbox that refuses its link must not hold up a drain for ever. The withdrawal waits for it as for a slow importer.
		err = errors.Join(err, writes.Wait())
	}
	if !links.RecheckAt.IsZero() {
		e.queue.AddAfter(name, time.Until(links.RecheckAt))
	}
	return result, err
}

func (e *exchange) load(ctx context.Context, name string) (service traffic.Service, err error) {
	service.Namespace, service.Now = names.NamespaceOfLink(name), time.Now()
	service.MostlySilent, service.WatchedSince = e.silence.Silence()
	// A namespace that only the spokes have counts as one without labels of its own.
	namespace := kube.Metadata(namespaces)
	namespace.Labels = map[string]string{corev1.LabelMetadataName: service.Namespace}
	if err := e.hub.Get(ctx, client.ObjectKey{Name: service.Namespace}, namespace); client.IgnoreNotFound(err) != nil {
		return service, fmt.Errorf("read the namespace: %w", err)
	}
	service.NamespaceLabels = namespace.Labels

	var cached v1alpha1.ServiceLinkList
	if err := e.cache.List(ctx, &cached, client.MatchingFields{byName: name}, client.UnsafeDisableDeepCopy); err != nil {
		return service, fmt.Errorf("list the links: %w", err)
	}
	links := map[string]*v1alpha1.ServiceLink{}
	for i := range cached.Items {
		links[cached.Items[i].Namespace] = &cached.Items[i]
	}
	service.Members = e.roster.members(name, func(cluster string) *v1alpha1.ServiceLink {
		return e.written.Get(client.ObjectKey{Namespace: names.Mailbox(cluster), Name: name}, links[names.Mailbox(cluster)])
	})
	for i := range service.Members {
		if err := errors.Join(e.describeHost(ctx, &service.Members[i]), e.countUnconfirmed(ctx, &service.Members[i])); err != nil {
			return service, err
		}
	}
	service.Singleton, err = e.isSingleton(ctx, &service)
	return service, err
}

// countUnconfirmed counts only where it matters, which is for an export that has no link yet.
func (e *exchange) countUnconfirmed(ctx context.Context, member *traffic.Member) error {
	if !member.Exports || member.Link != nil {
		return nil
	}
	var ended v1alpha1.ServiceLinkList
	err := e.cache.List(ctx, &ended, client.MatchingFields{byEnded: names.Mailbox(member.Name)}, client.UnsafeDisableDeepCopy)
	member.Unconfirmed = len(ended.Items)
	return err
}

func lingeringKeys(object client.Object) []string {
	if imported := object.(*v1alpha1.ServiceLink).Spec.Import; imported != nil && imported.Until != nil {
		return []string{imported.Resource}
	}
	return nil
}

func endedKeys(object client.Object) []string {
	if link := object.(*v1alpha1.ServiceLink); link.Spec.Confirm && link.Spec.Import == nil {
		return []string{link.Namespace}
	}
	return nil
}

func (e *exchange) write(ctx context.Context, name string, change traffic.LinkChange) (err error) {
	link := &v1alpha1.ServiceLink{ObjectMeta: metav1.ObjectMeta{Namespace: names.Mailbox(change.Name), Name: name}}
	key := client.ObjectKeyFromObject(link)
	switch {
	case change.Spec == nil:
		err = client.IgnoreNotFound(e.hub.Delete(ctx, link, client.Preconditions{UID: &change.Link.UID, ResourceVersion: &change.Link.ResourceVersion}))
	case change.Link == nil:
		link.Spec = *change.Spec.DeepCopy()
		err = e.hub.Create(ctx, link, assignment.Strictly)
	default:
		err = e.hub.Patch(ctx, link, kube.JSONPatch(kube.Set("/spec", change.Spec)), assignment.Strictly)
	}
	switch {
	case err != nil:
		// If the write has landed all the same, the watch tells.
		e.written.Forget(key)
		return fmt.Errorf("write to the mailbox of %s: %w", change.Name, err)
	case change.Spec == nil:
		e.written.Drop(key, change.Link)
	default:
		link.ManagedFields = nil
		e.written.Put(key, link)
	}
	return nil
}
