package workflows

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/dispatch"
	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/pace"
)

const (
	workers = 8
	// bySecret indexes Workflows by the name of their webhook's Secret.
	bySecret = "webhookSecret"
)

// Setup adds the controller to a manager.
func Setup(ctx context.Context, mgr manager.Manager, dispatcher *dispatch.Dispatcher) error {
	err := mgr.GetFieldIndexer().IndexField(ctx, writeback.Untyped(assignment.KindWorkflow), bySecret, dispatch.IndexBy("spec", "webhook", "secretName"))
	if err != nil {
		return fmt.Errorf("watch Workflows: %w", err)
	}
	r := &reconciler{Writer: &writeback.Writer{Live: dispatcher.Live, Cache: mgr.GetCache()}, dispatcher: dispatcher, clock: clock.RealClock{}}
	r.working = pace.NewTurns[string](workers/2, dispatch.TenantOf, func(id v1alpha1.ResourceID) { r.queue.Add(id) })
	return pace.AddController(mgr, "workflows", workers, dispatch.TenantOf, r, func(queue dispatch.Queue) error {
		r.queue = queue
		secret := kube.Metadata(secrets)
		// A run counts as started once it has an Assignment, so none is counted before dispatch has seen them all.
		return errors.Join(dispatcher.AwaitSynced(ctx), dispatcher.Watch(ctx,
			dispatch.Subscription{Object: writeback.Untyped(assignment.KindWorkflow), Handler: kube.OnChange(r.workflowChanged)},
			dispatch.Subscription{Object: writeback.Untyped(assignment.KindWorkflowRun), Handler: kube.OnChange(r.runChanged)},
			dispatch.Subscription{Object: secret, Handler: kube.OnChange(func(before, after *metav1.PartialObjectMetadata) {
				r.secretChanged(ctx, cmp.Or(after, before))
			})},
		))
	})
}

func workflowID(namespace, name string) v1alpha1.ResourceID {
	return v1alpha1.ResourceID{Kind: assignment.KindWorkflow, Namespace: namespace, Name: name}
}

func (r *reconciler) workflowChanged(before, after *unstructured.Unstructured) {
	workflow := cmp.Or(after, before)
	if id := workflowID(workflow.GetNamespace(), workflow.GetName()); !r.Wrote(id, after) {
		r.queue.Add(id)
	}
}

// runChanged wakes a Workflow for the changes to its runs that matter to it.
func (r *reconciler) runChanged(before, after *unstructured.Unstructured) {
	run := cmp.Or(after, before)
	name, _, _ := unstructured.NestedString(run.Object, "spec", "workflowName")
	usageOf := func(run *unstructured.Unstructured) map[string]any {
		fields, _, _ := unstructured.NestedMap(run.Object, "status", "usage")
		return fields
	}
	switch id := workflowID(run.GetNamespace(), name); {
	case before == nil || after == nil || decide.EntryOf(before) != decide.EntryOf(after):
		r.queue.Add(id)
	case !reflect.DeepEqual(usageOf(before), usageOf(after)):
		r.queue.AddAfter(id, dispatch.UsageDelay)
	}
}

func (r *reconciler) secretChanged(ctx context.Context, secret *metav1.PartialObjectMetadata) {
	workflows := writeback.UntypedList(assignment.KindWorkflow)
	// The cache has synced, and so fails only while the hub stops.
	_ = r.Cache.List(ctx, workflows, client.InNamespace(secret.Namespace), client.MatchingFields{bySecret: secret.Name}, client.UnsafeDisableDeepCopy)
	for _, workflow := range workflows.Items {
		r.queue.Add(workflowID(secret.Namespace, workflow.GetName()))
	}
}
