package enrol

import (
	"context"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/kube"
)

// TerminatingError means that a mailbox cannot be made until Kubernetes has removed the previous one.
type TerminatingError struct {
	// Holdup is what blocks the deletion, according to the namespace's conditions. It may be empty.
	Holdup string
}

func (e *TerminatingError) Error() string {
	if e.Holdup == "" {
		return "the mailbox is still being deleted"
	}
	return "the mailbox is stuck in Terminating (" + e.Holdup + ")"
}

// fieldManager differs from names.FieldManager, so that no other apply by nave removes these fields.
const fieldManager = "nave-mailbox"

// OpenMailbox creates or repairs a cluster's mailbox. It writes only what is missing or changed.
func OpenMailbox(ctx context.Context, hub client.Client, cluster string) error {
	damaged, err := Damaged(ctx, hub, cluster)
	if err != nil {
		return err
	}
	return apply(ctx, hub, damaged)
}

func apply(ctx context.Context, hub client.Writer, objects []client.Object) error {
	for _, object := range objects {
		if err := kube.Apply(ctx, hub, object, fieldManager); err != nil {
			return err
		}
	}
	return nil
}

// Damaged returns the desired form of each mailbox object that is missing or changed.
func Damaged(ctx context.Context, hub client.Reader, cluster string) ([]client.Object, error) {
	accounts, err := Accounts(ctx, hub, cluster)
	if err != nil {
		return nil, err
	}
	var damaged []client.Object
	for _, want := range MailboxObjects(cluster, accounts...) {
		have := emptyLike(want)
		err := hub.Get(ctx, client.ObjectKeyFromObject(want), have)
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("read %s: %w", kube.Describe(want), err)
		}
		if namespace, isNamespace := have.(*corev1.Namespace); isNamespace && have.GetDeletionTimestamp() != nil {
			return nil, &TerminatingError{Holdup: kube.Holdup(namespace)}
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
