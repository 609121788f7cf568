package mailbox

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/internal/kube"
)

// ErrTerminating means that a mailbox cannot be made until Kubernetes has removed the previous one.
var ErrTerminating = errors.New("the previous mailbox is still being deleted")

// fieldManager is apart from names.FieldManager, so that no other apply of nave's takes these fields away.
const fieldManager = "nave-mailbox"

// Open creates or repairs a cluster's mailbox. It writes only what is missing or changed.
func Open(ctx context.Context, hub client.Client, cluster string) error {
	damaged, err := Damaged(ctx, hub, cluster)
	if err != nil {
		return err
	}
	for _, object := range damaged {
		if err := kube.Apply(ctx, hub, object, fieldManager); err != nil {
			return err
		}
	}
	return nil
}

// Damaged returns those of a mailbox's objects that are missing or changed, as they should be.
func Damaged(ctx context.Context, hub client.Reader, cluster string) ([]client.Object, error) {
	var damaged []client.Object
	for _, want := range Objects(cluster) {
		have := emptyLike(want)
		err := hub.Get(ctx, client.ObjectKeyFromObject(want), have)
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("read %s: %w", kube.Describe(want), err)
		}
		if _, isNamespace := have.(*corev1.Namespace); isNamespace && have.GetDeletionTimestamp() != nil {
			return nil, ErrTerminating
		}
		if apierrors.IsNotFound(err) || !intact(want, have) {
			damaged = append(damaged, want)
		}
	}
	return damaged, nil
}

// emptyLike is needed because decoding into a filled object keeps the fields that the answer lacks.
func emptyLike(object client.Object) client.Object {
	empty, _ := reflect.New(reflect.TypeOf(object).Elem()).Interface().(client.Object)
	return empty
}
