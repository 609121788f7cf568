package local

import (
	"cmp"
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/pods"
)

// podDelay lets one pass handle the events of many pods.
const podDelay = 100 * time.Millisecond

func (r *Runner) watch(ctx context.Context, informers cache.Informers) error {
	definitions := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	for object, handler := range map[client.Object]toolscache.ResourceEventHandler{
		&v1alpha1.Assignment{}: kube.OnChange(func(before, after *v1alpha1.Assignment) {
			if r.copies.news(before, after) {
				r.queue.Add(cmp.Or(after, before).Name)
			}
		}),
		&corev1.Namespace{}:   kube.OnChange(func(before, after *corev1.Namespace) { r.wakeTenant(cmp.Or(after, before).Name) }),
		&rbacv1.RoleBinding{}: kube.OnChange(func(before, after *rbacv1.RoleBinding) { r.wakeTenant(cmp.Or(after, before).Namespace) }),
		definitions:           kube.OnChange(r.definitionChanged),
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

func (r *Runner) endpointsChanged(namespace, name string) {
	if service := r.cluster.Live.Peek(corev1.SchemeGroupVersion.WithResource("services"), namespace, name); service != nil {
		if owner, owned := service.Owner(); owned {
			r.queue.Add(names.Assignment(owner))
		}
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
	if cronJob, possible := pods.CronJobOf(pod.Workload); workload == nil && possible {
		workload = r.cluster.Live.Peek(resource.GroupVersion().WithResource("cronjobs"), pod.Namespace, cronJob.Name)
	}
	if workload == nil {
		return owner, false
	}
	return workload.Owner()
}
