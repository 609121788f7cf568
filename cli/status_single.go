package cli

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/assignment"
)

func sumUp[T any, R result](one *collection, summary func(*T) R) (result, error) {
	found, err := only[T](one)
	if err != nil {
		return nil, err
	}
	return summary(found), nil
}

// sumUpAll sums up each object of a collection.
func sumUpAll[T, R any](c *collection, summary func(*T) R) (summaries []R, err error) {
	all, err := typed[T](c)
	for i := range all {
		summaries = append(summaries, summary(&all[i]))
	}
	return summaries, err
}

// dropSpecs keeps a Workflow whose spec does not decode from hiding its status, which says so.
func dropSpecs(workflows *collection) *collection {
	for _, object := range workflows.objects {
		unstructured.RemoveNestedField(object.Object, "spec")
	}
	return workflows
}

func (o *statusOptions) showSingle(ctx context.Context, env *environment, id v1alpha1.ResourceID) error {
	namespace, err := env.namespace()
	if err != nil {
		return err
	}
	hub, err := env.hub(ctx)
	if err != nil {
		return err
	}
	one := &collection{kind: id.Kind, namespace: namespace, name: id.Name}
	return o.show(ctx, env, hub, []*collection{one}, func() (result, error) {
		switch id.Kind {
		case assignment.KindSession:
			return sumUp(one, overview.SessionOf)
		case assignment.KindWorkflowRun:
			return sumUp(one, overview.RunOf)
		}
		return sumUp(dropSpecs(one), overview.WorkflowOf)
	})
}
