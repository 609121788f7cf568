// Package local stores and runs the Assignments that the courier brings. It never talks to the hub, so a spoke goes on working and
// repairing while the hub is unreachable. It names no kind of resource: see Kind.
package local

import (
	"context"
	"errors"
	"net/http"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/backends"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/live"
	"nave.dev/nave/spoke/internal/pods"
	"nave.dev/nave/spoke/internal/tenant"
)

// concurrency is how many Assignments are reconciled at once.
const concurrency = 8

// Caches restricts the manager's cache to what this package reads.
func Caches(byObject map[client.Object]cache.ByObject) {
	system := map[string]cache.Config{names.SystemNamespace: {}}
	// The label's key is a constant, which parses.
	parts, _ := labels.Parse(assignment.LabelShareOf)
	// On a hub that is its own spoke, the mailboxes hold Assignments too.
	byObject[&v1alpha1.Assignment{}] = cache.ByObject{Namespaces: system}
	byObject[&corev1.Secret{}] = cache.ByObject{Namespaces: system, Label: parts}
	byObject[&rbacv1.RoleBinding{}] = cache.ByObject{Field: fields.OneTermEqualSelector("metadata.name", names.TenantRole)}
}

// Setup adds a Runner to a manager.
func Setup(ctx context.Context, mgr manager.Manager, podIndex *pods.Index) (*Runner, error) {
	r := &Runner{
		reports:  reports{latest: map[string]v1alpha1.AssignmentStatus{}, awaits: map[v1alpha1.ResourceID][]v1alpha1.ResourceID{}},
		arriving: map[v1alpha1.ResourceID]time.Time{},
		tenants:  tenant.New(mgr),
		copies:   copies{cached: mgr.GetClient(), live: mgr.GetAPIReader()},
		offers:   map[string]*offer{},
		started:  time.Now(),
		states:   map[string]*state{},
	}
	r.tenants.HTTP = &http.Client{Transport: apply.WarningTransport{Next: r.tenants.HTTP.Transport}, Timeout: r.tenants.HTTP.Timeout}
	r.large = pace.NewTurns[string](1, names.TenantOf, func(name string) { r.queue.Add(name) })
	agent := r.tenants.Agent()
	objects := live.NewCache(agent, func(owner v1alpha1.ResourceID) { r.queue.Add(names.Assignment(owner)) })
	r.Backends = backends.New(mgr.GetCache(), r.endpointsChanged)
	r.cluster = apply.Cluster{
		Agent:  agent,
		Client: mgr.GetClient(),
		Mapper: mgr.GetRESTMapper(),
		Live:   objects,
		Health: health.Checker{
			Pods: podIndex, Reader: mgr.GetAPIReader(), Definitions: health.NewDefinitions(mgr.GetClient(), mgr.GetAPIReader()), Clock: clock.RealClock{},
			Mapper: mgr.GetRESTMapper(), Live: objects, Agent: agent,
		},
		Handover: &apply.Handover{
			Adopters: r.adopters,
			Arriving: r.adopterArriving,
			Ledgers:  r.ledgers,
			Wake:     func(id v1alpha1.ResourceID) { r.Wake(id, 0) },
		},
	}
	return r, errors.Join(
		mgr.Add(r.cluster.Live),
		mgr.GetFieldIndexer().IndexField(ctx, &autoscalingv2.HorizontalPodAutoscaler{}, apply.ByScaleTarget, apply.ScaleTargetKeys),
		mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.Assignment{}, byAdopter, r.adopterKeys),
		pace.AddController(mgr, "local", concurrency, names.TenantOf, r, func(queue pace.Queue[string]) error {
			r.mu.Lock()
			r.queue = queue
			for name := range r.offers {
				queue.Add(name)
			}
			r.mu.Unlock()
			return r.watch(ctx, mgr.GetCache())
		}),
	)
}
