// Package local runs the Assignments that the courier has stored. It never talks to the hub, so a spoke heals and
// goes on while the hub is away.
package local

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/changes"
	"nave.dev/nave/internal/names"
	"nave.dev/nave/internal/pace"
	"nave.dev/nave/internal/parcel"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/live"
	"nave.dev/nave/spoke/internal/pods"
	"nave.dev/nave/spoke/internal/tenant"
)

const (
	workers = 8
	// podDelay gathers the events of many pods into one pass.
	podDelay = 100 * time.Millisecond
)

// Caches restricts the manager's cache to what this package reads.
func Caches(byObject map[client.Object]cache.ByObject) {
	system := map[string]cache.Config{names.SystemNamespace: {}}
	// The label's key is a constant, which parses.
	parts, _ := labels.Parse(parcel.LabelShareOf)
	// On a hub that is its own spoke, the mailboxes hold Assignments too.
	byObject[&v1alpha1.Assignment{}] = cache.ByObject{Namespaces: system}
	byObject[&corev1.Secret{}] = cache.ByObject{Namespaces: system, Label: parts}
	byObject[&rbacv1.RoleBinding{}] = cache.ByObject{Field: fields.OneTermEqualSelector("metadata.name", names.TenantRole)}
}

// Setup adds a Runner to a manager. Give it its kinds before that starts.
func Setup(ctx context.Context, mgr manager.Manager, podIndex *pods.Index) (*Runner, error) {
	r := &Runner{
		Board:   newBoard(),
		kinds:   map[string]Reconciler{},
		reader:  mgr.GetAPIReader(),
		tenants: tenant.New(mgr),
		states:  map[string]*state{},
	}
	agent, err := r.tenants.ClientFor("")
	if err != nil {
		return nil, err
	}
	r.cluster = apply.Cluster{
		Agent:  agent,
		Client: mgr.GetClient(),
		Mapper: mgr.GetRESTMapper(),
		Live:   live.NewCache(agent, func(owner v1alpha1.ResourceID) { r.queue.Add(names.Assignment(owner)) }),
		Health: health.Checker{Pods: podIndex, Reader: mgr.GetAPIReader(), Clock: clock.RealClock{}},
	}
	runner, err := controller.NewTyped("local", mgr, controller.TypedOptions[string]{
		Reconciler:              r,
		MaxConcurrentReconciles: workers,
		NewQueue: func(name string, _ workqueue.TypedRateLimiter[string]) workqueue.TypedRateLimitingInterface[string] {
			return pace.FairQueue(name, names.TenantOf)
		},
	})
	if err != nil {
		return nil, err
	}
	return r, errors.Join(
		mgr.Add(r.cluster.Live),
		mgr.GetFieldIndexer().IndexField(ctx, &autoscalingv2.HorizontalPodAutoscaler{}, apply.ByScaleTarget, apply.ScaleTargetKeys),
		runner.Watch(source.TypedFunc[string](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[string]) error {
			r.queue = queue
			return r.watch(ctx, mgr.GetCache())
		})),
	)
}

func (r *Runner) watch(ctx context.Context, informers cache.Informers) error {
	definitions := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	for object, handler := range map[client.Object]toolscache.ResourceEventHandler{
		&v1alpha1.Assignment{}: changes.Handler(func(before, after *v1alpha1.Assignment) {
			if before == nil || after == nil || before.Generation != after.Generation || before.UID != after.UID {
				r.queue.Add(cmp.Or(after, before).Name)
			}
		}),
		&corev1.Namespace{}:   changes.Handler(func(before, after *corev1.Namespace) { r.wakeTenant(cmp.Or(after, before).Name) }),
		&rbacv1.RoleBinding{}: changes.Handler(func(before, after *rbacv1.RoleBinding) { r.wakeTenant(cmp.Or(after, before).Namespace) }),
		definitions:           changes.Handler(r.definitionChanged),
	} {
		informer, err := informers.GetInformer(ctx, object)
		if err == nil {
			_, err = informer.AddEventHandler(handler)
		}
		if err != nil {
			return err
		}
	}
	r.cluster.Health.Pods.OnChange(r.podChanged)
	return r.cluster.Health.Pods.WaitForSync(ctx)
}

func (r *Runner) wakeTenant(namespace string) {
	r.wake(func(s *state) bool { return s.owner.Namespace == namespace || s.retrying.Load() })
}

func (r *Runner) definitionChanged(before, after *metav1.PartialObjectMetadata) {
	if after == nil {
		plural, group, _ := strings.Cut(before.Name, ".")
		r.cluster.Live.Forget(schema.GroupResource{Group: group, Resource: plural})
	}
	r.wake(func(s *state) bool { return s.retrying.Load() })
}

func (r *Runner) podChanged(pod *pods.Pod) {
	if owner, owned := r.OwnerOf(pod); owned {
		r.queue.AddAfter(names.Assignment(owner), podDelay)
	}
}

// OwnerOf finds a pod's resource through its workload, since nave puts no label of its own into a bundle's pods.
func (r *Runner) OwnerOf(pod *pods.Pod) (owner v1alpha1.ResourceID, owned bool) {
	resource := schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: strings.ToLower(pod.Workload.Kind) + "s"}
	switch pod.Workload.Kind {
	case "Job":
		resource.Group = "batch"
	case "Pod":
		resource.Group = ""
	}
	workload := r.cluster.Live.Peek(resource, pod.Namespace, pod.Workload.Name)
	if cronJob, possible := pod.Workload.CronJob(); workload == nil && possible {
		workload = r.cluster.Live.Peek(resource.GroupVersion().WithResource("cronjobs"), pod.Namespace, cronJob.Name)
	}
	if workload == nil {
		return owner, false
	}
	return workload.Owner()
}
