package rig

import (
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Grant makes up a user with a ClusterRole in a namespace, or everywhere for "". It returns the flag to act as that user.
func (s Scene) Grant(role, namespace string) (as string) {
	s.T.Helper()
	as = "--as=user-" + rand.String(8)
	s.GrantTo(as, role, namespace)
	return as
}

// GrantTo gives such a user one of the roles that open the gateway, and waits until that is in effect.
func (s Scene) GrantTo(as, role, namespace string) {
	s.T.Helper()
	user := strings.TrimPrefix(as, "--as=")
	meta := metav1.ObjectMeta{Namespace: namespace, Name: user + "-" + role}
	ref, subjects := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role}, []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}}
	var binding client.Object = &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
	if namespace == "" {
		binding = &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
	}
	Must(s.T, s.Client().Create(s.T.Context(), binding))
	account := role
	if !strings.HasPrefix(role, "nave-fleet-") {
		account = "nave-view"
	}
	Eventually(s.T, func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: namespace, Verb: "create", Resource: "serviceaccounts", Subresource: "token", Name: account,
		}}}
		Must(s.T, s.Client().Create(s.T.Context(), review))
		return Expect(review.Status.Allowed, "%s does not hold %s yet", user, role)
	})
}
