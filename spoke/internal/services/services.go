// Package services exports the spoke's Services and imports those of the fleet, by the Multi-Cluster Services API. The hub's part
// comes in a ServiceLink for each Service. The agent stores that on the spoke, so that it goes on without the hub.
//
// For a Service NAME, a namespace may get these objects:
//
//	Service NAME-export-HASH   the node ports or the load balancer that other clusters connect to      expose.go
//	ServiceImport NAME         the merged Service                                                       import.go
//	Service NAME-import-HASH   the ServiceImport's address, with an EndpointSlice for each cluster      import.go
//	Service NAME               a stand-in, while the cluster has no Service of that name                plain.go
package services

import (
	"context"
	"errors"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/spoke/internal/backends"
)

// Exchange keeps one spoke's exports and imports. Its queue holds the names of ServiceLinks.
type Exchange struct {
	// spoke reads from cache, and reader from the API server.
	spoke    client.Client
	reader   client.Reader
	cache    cache.Cache
	backends *backends.Index
	queue    pace.Queue[string]
	// resolved has the addresses of load balancers' host names.
	resolved *utilcache.Expiring
	// yielded has the keys of the Services that a resource is about to create.
	yielded *utilcache.Expiring

	definitions definitions
	// mailbox is nil while the hub's word is not known.
	mailbox atomic.Pointer[mailbox]
	reports reports
}

// Caches restricts the manager's cache to what this package reads.
func Caches(byObject map[client.Object]cache.ByObject) {
	// Only its managedFields tell a stand-in from a Service that somebody has applied over one.
	byObject[&corev1.Service{}] = cache.ByObject{Transform: func(object any) (any, error) {
		if service, is := object.(*corev1.Service); is && service.Labels[v1alpha1.LabelService] != service.Name {
			service.ManagedFields = nil
		}
		return object, nil
	}}
	byObject[&corev1.ConfigMap{}] = cache.ByObject{
		Namespaces: map[string]cache.Config{names.SystemNamespace: {}}, Label: labels.SelectorFromSet(labels.Set{assignment.LabelStoredLink: "true"}),
	}
}

// Setup adds an Exchange to a manager. It watches no Service until the cluster has the CRDs of the API.
func Setup(mgr manager.Manager, index *backends.Index) (*Exchange, error) {
	e := &Exchange{
		spoke: mgr.GetClient(), reader: mgr.GetAPIReader(), cache: mgr.GetCache(), backends: index,
		queue: pace.FairQueue("services", names.NamespaceOfLink), resolved: utilcache.NewExpiring(), yielded: utilcache.NewExpiring(),
	}
	e.definitions.changed, e.reports.byName = pace.NewSignal(), map[string]report{}
	return e, mgr.Add(manager.RunnableFunc(e.run))
}

// pass is one reconciliation of one Service. Each of its objects is nil if it does not exist, and must not be changed.
type pass struct {
	*Exchange
	key client.ObjectKey
	// spec is the hub's last word. It is nil if there has been none.
	spec *v1alpha1.ServiceLinkSpec
	// self is this cluster's name in the fleet.
	self      string
	namespace *corev1.Namespace

	service  *corev1.Service
	export   *mcs.ServiceExport
	imported *mcs.ServiceImport
	// local has the Service's own endpoints, and made the EndpointSlices that the agent has written for it.
	local, made []discoveryv1.EndpointSlice
}

func (e *Exchange) reconcile(ctx context.Context, name string) error {
	done, served := e.definitions.hold()
	defer done()
	if !served {
		return nil
	}
	// From here on, a change to the Service's endpoints brings another pass.
	e.reports.add(name)
	box := e.mailbox.Load()
	link := box.link(name)
	stored, err := e.accept(ctx, name, box, link)
	if err != nil {
		return err
	}
	p, err := e.observe(ctx, name, stored)
	if err != nil {
		return err
	}
	exported, exportErr := p.offer(ctx, box)
	err = errors.Join(exportErr, p.importAll(ctx))
	switch {
	case stored == nil && p.export == nil:
		e.reports.drop(name)
	case exportErr == nil || exported != nil:
		e.reports.edit(name, func(r *report) {
			r.made, r.export = true, exported
			if link != nil && err == nil {
				r.link, r.generation = link.UID, link.Generation
			}
		})
		box.reportChanged(name)
	}
	if err == nil && stored != nil && !stored.Matters() {
		return e.forget(ctx, name)
	}
	return err
}

func (e *Exchange) observe(ctx context.Context, name string, stored *assignment.StoredLink) (_ *pass, err error) {
	p := &pass{Exchange: e}
	p.key.Namespace, p.key.Name = names.Linked(name)
	if stored != nil {
		p.spec, p.self = &stored.ServiceLinkSpec, stored.Cluster
	}
	var made discoveryv1.EndpointSliceList
	p.local, err = e.backends.Of(ctx, p.key.Namespace, p.key.Name)
	err = errors.Join(err,
		get(ctx, e.cache, client.ObjectKey{Name: p.key.Namespace}, &p.namespace),
		get(ctx, e.cache, p.key, &p.service), get(ctx, e.cache, p.key, &p.export), get(ctx, e.cache, p.key, &p.imported),
		e.cache.List(ctx, &made, client.InNamespace(p.key.Namespace), client.UnsafeDisableDeepCopy,
			client.MatchingLabels{v1alpha1.LabelService: p.key.Name, discoveryv1.LabelManagedBy: backends.ManagedBy}))
	p.made = made.Items
	return p, err
}

// get sets *into to a cached object, or leaves it nil.
func get[T any, P interface {
	*T
	client.Object
}](ctx context.Context, from client.Reader, key client.ObjectKey, into *P) error {
	object := P(new(T))
	err := from.Get(ctx, key, object, client.UnsafeDisableDeepCopy)
	if err == nil {
		*into = object
	}
	return client.IgnoreNotFound(err)
}

// isOpen reports whether a namespace, which may be nil, is open to nave.
func isOpen(namespace *corev1.Namespace) bool {
	return namespace != nil && namespace.DeletionTimestamp == nil && namespace.Labels[v1alpha1.LabelTenant] == "true" && !names.Reserved(namespace.Name)
}
