package mailbox

import (
	"context"
	"fmt"
	"reflect"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/internal/kube"
)

// Survey holds the objects of all mailboxes, by their descriptions.
type Survey map[string]client.Object

// NewSurvey takes one request for each kind of object, however many clusters there are.
func NewSurvey(ctx context.Context, hub client.Reader) (Survey, error) {
	survey := Survey{}
	for _, list := range []client.ObjectList{
		&corev1.NamespaceList{}, &corev1.ServiceAccountList{}, &coordinationv1.LeaseList{},
		&rbacv1.ClusterRoleList{}, &rbacv1.ClusterRoleBindingList{}, &rbacv1.RoleBindingList{},
	} {
		err := hub.List(ctx, list, client.HasLabels{Label})
		if err == nil {
			err = meta.EachListItem(list, func(item runtime.Object) error {
				if object, is := item.(client.Object); is {
					survey[kube.Describe(object)] = object
				}
				return nil
			})
		}
		if err != nil {
			return nil, fmt.Errorf("list the mailboxes: %w", err)
		}
	}
	return survey, nil
}

// Damaged returns the kind of the first of a mailbox's objects that is missing, changed or being deleted, or "" if none is.
func (s Survey) Damaged(cluster string) string {
	for _, want := range Objects(cluster) {
		if have := s[kube.Describe(want)]; have == nil || have.GetDeletionTimestamp() != nil || !intact(want, have) {
			return reflect.TypeOf(want).Elem().Name()
		}
	}
	return ""
}
