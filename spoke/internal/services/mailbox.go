package services

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/spoke/internal/link"
)

const (
	// Endpoints that change all the time cost the hub one write in each endpointSpacing, after a burst of endpointBurst.
	endpointSpacing, endpointBurst = 5 * time.Second, 3
	// indexDelay gathers the changes to many namespaces and exports.
	indexDelay   = 200 * time.Millisecond
	writeTimeout = 15 * time.Second
)

// mailbox is one unbroken watch of the cluster's ServiceIndex and ServiceLinks. A nil mailbox is empty.
type mailbox struct {
	*Exchange
	hub            link.Connection
	indexes, links toolscache.Store
	// outbox holds the names of the links to report on, and names.ServiceIndex. No link has that name, since it has no dot.
	outbox pace.Queue[string]
	// written has the agent's own last writes of the links' statuses.
	written kube.OwnWrites[string, *v1alpha1.ServiceLink]
}

func (m *mailbox) link(name string) *v1alpha1.ServiceLink {
	if m == nil {
		return nil
	}
	item, _, _ := m.links.GetByKey(names.Mailbox(m.hub.Cluster) + "/" + name)
	found, _ := item.(*v1alpha1.ServiceLink)
	return found
}

func (m *mailbox) index() *v1alpha1.ServiceIndex {
	if m == nil {
		return nil
	}
	item, _, _ := m.indexes.GetByKey(names.Mailbox(m.hub.Cluster) + "/" + names.ServiceIndex)
	found, _ := item.(*v1alpha1.ServiceIndex)
	return found
}

func (m *mailbox) names() (links []string) {
	if m == nil {
		return nil
	}
	for _, key := range m.links.ListKeys() {
		_, name, _ := strings.Cut(key, "/")
		links = append(links, name)
	}
	return links
}

func (m *mailbox) indexChanged() {
	if m != nil {
		m.outbox.AddAfter(names.ServiceIndex, indexDelay)
	}
}

func (m *mailbox) reportChanged(name string) {
	if m != nil {
		m.outbox.Add(name)
	}
}

// Run is a link.Task.
func (e *Exchange) Run(ctx context.Context, hub link.Connection) error {
	for ctx.Err() == nil {
		if err := e.syncMailbox(ctx, hub); err != nil {
			return fmt.Errorf("watch the mailbox: %w", err)
		}
		pace.Sleep(ctx, link.RewatchPause)
	}
	return nil
}

// decoded leaves out what a newer hub has added.
func decoded[T any](object *unstructured.Unstructured) *T {
	typed := new(T)
	// The hub's API server has checked the types.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed)
	return typed
}

// syncMailbox works until ctx ends or a watch breaks. It watches the links only once there is an index, which is when any
// cluster of the fleet is exposed.
func (e *Exchange) syncMailbox(ctx context.Context, hub link.Connection) error {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	indexes, indexErr := link.WatchMailbox(ctx, hub, "serviceindexes", decoded[v1alpha1.ServiceIndex], stop)
	links, linkErr := link.WatchMailbox(ctx, hub, "servicelinks", decoded[v1alpha1.ServiceLink], stop)
	if err := cmp.Or(indexErr, linkErr); err != nil {
		return err
	}
	m := &mailbox{Exchange: e, hub: hub, indexes: indexes.GetStore(), links: links.GetStore(), outbox: pace.FairQueue("", names.NamespaceOfLink)}
	defer m.outbox.ShutDown()
	indexed := make(chan struct{})
	_, indexErr = indexes.AddEventHandler(m.onIndex(sync.OnceFunc(func() { close(indexed) })))
	_, linkErr = links.AddEventHandler(kube.OnChange(m.linkChanged))
	namespaces, err := e.cache.GetInformer(ctx, &corev1.Namespace{})
	if err := cmp.Or(indexErr, linkErr, err); err != nil {
		return err
	}
	registration, err := namespaces.AddEventHandler(kube.OnChange(func(_, _ *corev1.Namespace) { m.indexChanged() }))
	if err != nil {
		return err
	}
	defer func() { _ = namespaces.RemoveEventHandler(registration) }()
	running.Go(func() { indexes.RunWithContext(ctx) })
	running.Go(func() {
		select {
		case <-indexed:
			links.RunWithContext(ctx)
		case <-ctx.Done():
		}
	})
	if toolscache.WaitForCacheSync(ctx.Done(), indexes.HasSynced) {
		e.mailbox.Store(m)
		defer e.mailbox.Store(nil)
		e.wakeAll(func(string) bool { return true })
		pace.Work(ctx, m.outbox, workers, m.send, func(name string, err error) {
			log.FromContext(ctx).Error(hub.Explain(err), "The hub could not be told of exported Services", "object", name)
		})
	}
	return nil
}

func (m *mailbox) onIndex(exists func()) toolscache.ResourceEventHandler {
	return kube.OnChange(func(before, after *v1alpha1.ServiceIndex) {
		exists()
		m.indexChanged()
		if after != nil && after.Spec.Exposed {
			m.definitions.need()
		}
		if before == nil || after == nil || before.Spec != after.Spec {
			m.wakeAll(func(string) bool { return true })
		}
	})
}

func (m *mailbox) linkChanged(before, after *v1alpha1.ServiceLink) {
	name := cmp.Or(after, before).Name
	m.definitions.need()
	if after == nil {
		m.written.Forget(name)
	}
	if before == nil || after == nil || before.Generation != after.Generation || before.UID != after.UID {
		m.queue.Add(name)
	} else {
		m.outbox.Add(name)
	}
}

// send writes one status, unless the hub has it already.
func (m *mailbox) send(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if name == names.ServiceIndex {
		return m.sendIndex(ctx)
	}
	cached := m.link(name)
	found, _ := m.reports.get(name)
	if cached == nil || !found.made {
		return nil
	}
	known := m.written.Get(name, cached)
	status := v1alpha1.ServiceLinkStatus{Export: found.export, ObservedGeneration: known.Status.ObservedGeneration}
	if found.link == known.UID {
		status.ObservedGeneration = found.generation
	}
	confirms := known.Spec.Confirm && status.ObservedGeneration == known.Generation && known.Status.ObservedGeneration != known.Generation
	switch {
	case confirms:
	case equality.Semantic.DeepEqual(status.Export, known.Status.Export):
		return nil
	case status.Export != nil && known.Status.Export != nil && !found.budget.Allow():
		m.outbox.AddAfter(name, time.Duration((1-found.budget.Tokens())*float64(endpointSpacing)))
		return nil
	}
	link := &v1alpha1.ServiceLink{ObjectMeta: metav1.ObjectMeta{Namespace: known.Namespace, Name: name}}
	err := m.hub.Client.Status().Patch(ctx, link, kube.JSONPatch(kube.Test("/metadata/uid", known.UID), kube.Set("/status", status)))
	if err == nil {
		link.ManagedFields = nil
		m.written.Put(name, link)
	}
	return client.IgnoreNotFound(err)
}

func (m *mailbox) sendIndex(ctx context.Context) error {
	index := m.index()
	if index == nil {
		return nil
	}
	status, err := m.indexStatus(ctx, cmp.Or(index.Status, &v1alpha1.ServiceIndexStatus{}).Exports)
	if err != nil || equality.Semantic.DeepEqual(index.Status, status) {
		return err
	}
	index = &v1alpha1.ServiceIndex{ObjectMeta: metav1.ObjectMeta{Namespace: index.Namespace, Name: index.Name}}
	return client.IgnoreNotFound(m.hub.Client.Status().Patch(ctx, index, kube.JSONPatch(kube.Set("/status", status))))
}

// indexStatus keeps the listed exports until the agent can read its own.
func (m *mailbox) indexStatus(ctx context.Context, listed []string) (*v1alpha1.ServiceIndexStatus, error) {
	var namespaces corev1.NamespaceList
	if err := m.cache.List(ctx, &namespaces, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the namespaces: %w", err)
	}
	status := &v1alpha1.ServiceIndexStatus{}
	for i := range namespaces.Items {
		if isOpen(&namespaces.Items[i]) {
			status.Namespaces = append(status.Namespaces, namespaces.Items[i].Name)
		}
	}
	status.Namespaces = firstIndexed(status.Namespaces)
	done, served := m.definitions.hold()
	defer done()
	if !served {
		status.Exports = listed
		return status, nil
	}
	var exports mcs.ServiceExportList
	if err := m.cache.List(ctx, &exports, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the ServiceExports: %w", err)
	}
	for i := range exports.Items {
		export := &exports.Items[i]
		if _, open := slices.BinarySearch(status.Namespaces, export.Namespace); open && len(validation.IsDNS1123Label(export.Name)) == 0 {
			status.Exports = append(status.Exports, names.ServiceLink(export.Namespace, export.Name))
		}
	}
	status.Exports = firstIndexed(status.Exports)
	return status, nil
}

func firstIndexed(items []string) []string {
	slices.Sort(items)
	return items[:min(len(items), v1alpha1.MaxIndexed)]
}
