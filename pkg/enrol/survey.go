package enrol

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// Survey holds the objects of all mailboxes.
type Survey struct {
	// objects is keyed by kube.Describe, and accounts by cluster.
	objects  map[string]client.Object
	accounts map[string][]string

	// Stuck says, by cluster, what blocks the deletion of a terminating mailbox.
	Stuck map[string]string
}

// NewSurvey lists the mailboxes with one request for each kind of object, however many clusters there are.
func NewSurvey(ctx context.Context, hub client.Reader) (Survey, error) {
	survey := Survey{objects: map[string]client.Object{}, accounts: map[string][]string{}, Stuck: map[string]string{}}
	for _, list := range []client.ObjectList{
		&corev1.NamespaceList{}, &corev1.ServiceAccountList{}, &coordinationv1.LeaseList{},
		&rbacv1.ClusterRoleList{}, &rbacv1.ClusterRoleBindingList{}, &rbacv1.RoleList{}, &rbacv1.RoleBindingList{},
	} {
		err := hub.List(ctx, list, client.HasLabels{LabelMailbox})
		if err == nil {
			err = meta.EachListItem(list, func(item runtime.Object) error {
				if object, is := item.(client.Object); is {
					survey.add(object)
				}
				return nil
			})
		}
		if err != nil {
			return Survey{}, fmt.Errorf("list the mailboxes: %w", err)
		}
	}
	return survey, nil
}

func (s Survey) add(object client.Object) {
	s.objects[kube.Describe(object)] = object
	cluster := object.GetLabels()[LabelMailbox]
	switch object := object.(type) {
	case *corev1.ServiceAccount:
		if object.Namespace == names.Mailbox(cluster) && IsAccount(object.Name) {
			s.accounts[cluster] = append(s.accounts[cluster], object.Name)
		}
	case *corev1.Namespace:
		if holdup := kube.Holdup(object); object.Name == names.Mailbox(cluster) && holdup != "" {
			s.Stuck[cluster] = holdup
		}
	}
}

// Accounts returns the ServiceAccounts that a cluster's agent may act as.
func (s Survey) Accounts(cluster string) []string {
	return s.accounts[cluster]
}

// CanRenew reports whether the Role and the RoleBinding are there that let a ServiceAccount request its tokens.
func (s Survey) CanRenew(cluster, account string) bool {
	return !IsAccount(account) || !slices.ContainsFunc(renewal(cluster, account), func(want client.Object) bool {
		have := s.objects[kube.Describe(want)]
		return have == nil || !intact(want, have)
	})
}

// Damaged returns the kind of the first of a mailbox's objects that is missing, changed or being deleted, or "" if none is.
func (s Survey) Damaged(cluster string) string {
	for _, want := range MailboxObjects(cluster, s.accounts[cluster]...) {
		if have := s.objects[kube.Describe(want)]; have == nil || have.GetDeletionTimestamp() != nil || !intact(want, have) {
			return reflect.TypeOf(want).Elem().Name()
		}
	}
	return ""
}
