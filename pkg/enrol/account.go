package enrol

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/names"
)

// FirstAccount is the ServiceAccount that an agent of nave's first release acts as. Each enrolment has one of its own, whose name
// starts with this one, and FirstAccount goes once that is in use.
//
// To delete a ServiceAccount is the only way to end the tokens that a thief has requested for it. To make it anew under
// the same name would not do: an API server takes a revoked token for some seconds more, which is time enough to request
// a token of the new ServiceAccount.
const FirstAccount = "nave-agent"

// IsAccount reports whether a ServiceAccount in a mailbox is an agent's.
func IsAccount(name string) bool {
	return name == FirstAccount || strings.HasPrefix(name, FirstAccount+"-")
}

// Accounts returns the ServiceAccounts that a cluster's agent may act as. There are several while a join is under way.
func Accounts(ctx context.Context, hub client.Reader, cluster string) ([]string, error) {
	var list corev1.ServiceAccountList
	if err := hub.List(ctx, &list, client.InNamespace(names.Mailbox(cluster)), client.MatchingLabels{LabelMailbox: cluster}); err != nil {
		return nil, fmt.Errorf("list the ServiceAccounts of %s: %w", cluster, err)
	}
	var accounts []string
	for _, account := range list.Items {
		if IsAccount(account.Name) {
			accounts = append(accounts, account.Name)
		}
	}
	return accounts, nil
}

// access returns a ServiceAccount and the bindings that give it an agent's rights, in order of creation.
func access(cluster, account string) []client.Object {
	mailbox := names.Mailbox(cluster)
	binding := mailbox
	if account != FirstAccount {
		binding += "." + account
	}
	return []client.Object{
		serviceAccount(cluster, account),
		&rbacv1.ClusterRoleBinding{ObjectMeta: labelled(cluster, "", binding), RoleRef: clusterRole(mailbox), Subjects: subjects(cluster, account)},
		&rbacv1.RoleBinding{ObjectMeta: labelled(cluster, mailbox, account), RoleRef: clusterRole(role), Subjects: subjects(cluster, account)},
	}
}

// renewal returns what lets a ServiceAccount request its own tokens. The ClusterRole nave-mailbox does that for FirstAccount.
// Only `nave join` makes these, since the hub's process does not hold that right, and so cannot grant it.
func renewal(cluster, account string) []client.Object {
	if account == FirstAccount {
		return nil
	}
	meta := labelled(cluster, names.Mailbox(cluster), account+"-renewal")
	return []client.Object{
		&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"serviceaccounts/token"}, ResourceNames: []string{account}, Verbs: []string{"create"}},
		}},
		&rbacv1.RoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name}, Subjects: subjects(cluster, account),
		},
	}
}

// Spare returns the Secret into which Kubernetes puts a token of the account that does not expire. An agent whose tokens
// the hub cuts short keeps a copy, to request a new token with after a long absence.
func Spare(cluster, account string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: labelled(cluster, names.Mailbox(cluster), account+"-spare"), Type: corev1.SecretTypeServiceAccountToken}
	secret.Annotations = map[string]string{corev1.ServiceAccountNameKey: account}
	return secret
}

func serviceAccount(cluster, account string) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: labelled(cluster, names.Mailbox(cluster), account), AutomountServiceAccountToken: new(false)}
}

func subjects(cluster, account string) []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: names.Mailbox(cluster), Name: account}}
}
