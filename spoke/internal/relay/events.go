package relay

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/pager"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/tunnel"
)

// events sends the events of the objects in a resource's tree.
func (c *call) events(ctx context.Context) error {
	t, err := c.tree(ctx)
	if err != nil {
		return err
	}
	namespaces := sets.New[string]()
	for _, object := range t.objects {
		if !object.Missing {
			// That is where Kubernetes keeps the events of cluster-scoped objects.
			namespaces.Insert(cmp.Or(object.Namespace, metav1.NamespaceDefault))
		}
	}
	for _, namespace := range sets.List(namespaces) {
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return c.Tenants.Events(c.Resource.Namespace, namespace).List(ctx, options)
		})
		err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			stored, _ := item.(*corev1.Event)
			if event := tunnel.EventOf(stored); t.has(event.Object) || t.hadPod(event.Object) {
				return c.caller.Send(tunnel.Encode(tunnel.Happened, event))
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("list the events of %s: %w", namespace, err)
		}
	}
	return nil
}

// hadPod reports whether a pod that is gone was one of the tree's, since its events may say why it went. Only its name is left
// to go by: a workload names its pods after itself, with one more part.
func (t *tree) hadPod(pod assignment.Ref) bool {
	cut := strings.LastIndex(pod.Name, "-")
	if pod.Group != "" || pod.Kind != "Pod" || cut < 0 || t.Pods.Has(pod.Namespace, pod.Name) {
		return false
	}
	return slices.ContainsFunc([]assignment.Ref{
		{Group: "apps", Kind: "ReplicaSet"}, {Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"}, {Group: "batch", Kind: "Job"},
	}, func(workload assignment.Ref) bool {
		workload.Namespace, workload.Name = pod.Namespace, pod.Name[:cut]
		return t.has(workload)
	})
}
