package preview

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/assignment"
)

// overlay is the hub as it would be with some objects applied. It changes what unstructured reads see, which is how
// sources are read, and lets no write through.
type overlay struct {
	client.Client

	objects map[assignment.Ref]*unstructured.Unstructured
	// generated counts the Secrets that were given random values, which the hub will draw anew.
	generated int
}

func newOverlay(hub client.Client) *overlay {
	return &overlay{Client: client.NewDryRunClient(hub), objects: map[assignment.Ref]*unstructured.Unstructured{}}
}

func (o *overlay) put(object *unstructured.Unstructured) {
	o.objects[assignment.RefOf(object)] = object.DeepCopy()
}

// Get implements client.Reader.
func (o *overlay) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if into, is := object.(*unstructured.Unstructured); is {
		kind := into.GroupVersionKind()
		if found := o.objects[assignment.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: key.Namespace, Name: key.Name}]; found != nil {
			found.DeepCopyInto(into)
			return nil
		}
	}
	return o.Client.Get(ctx, key, object, options...)
}

// List implements client.Reader. The overlay's objects come with the last page.
func (o *overlay) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	into, is := list.(*unstructured.UnstructuredList)
	if !is {
		return o.Client.List(ctx, list, options...)
	}
	kind := into.GroupVersionKind().GroupKind()
	if err := o.Client.List(ctx, into, options...); err != nil {
		return err
	}
	into.Items = slices.DeleteFunc(into.Items, func(item unstructured.Unstructured) bool { return o.objects[assignment.RefOf(&item)] != nil })
	if into.GetContinue() == "" {
		into.Items = append(into.Items, o.matching(kind, (&client.ListOptions{}).ApplyOptions(options))...)
	}
	return nil
}

func (o *overlay) matching(kind schema.GroupKind, asked *client.ListOptions) (found []unstructured.Unstructured) {
	for ref, object := range o.objects {
		sameKind := ref.Group == kind.Group && (ref.Kind == kind.Kind || ref.Kind+"List" == kind.Kind)
		inScope := asked.Namespace == "" || asked.Namespace == ref.Namespace
		if sameKind && inScope && (asked.LabelSelector == nil || asked.LabelSelector.Matches(labels.Set(object.GetLabels()))) {
			found = append(found, *object.DeepCopy())
		}
	}
	return found
}

// Create takes a generated Secret.
func (o *overlay) Create(context.Context, client.Object, ...client.CreateOption) error {
	o.generated++
	return nil
}

// Patch takes a generated Secret's new keys.
func (o *overlay) Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error {
	o.generated++
	return nil
}
