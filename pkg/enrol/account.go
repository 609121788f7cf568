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

// FirstAccount is the ServiceAccount that an agent of nave's first version acts as. Each enrolment has its own
// ServiceAccount, whose name starts with FirstAccount. Once an agent uses its own, FirstAccount is deleted.
//
// Each enrolment needs a new name because deleting a ServiceAccount is the only way to revoke the tokens that a thief has
// requested for it. Recreating it under the same name would not be safe: an API server accepts a revoked token for a few
// more seconds, which is long enough to request a token of the new ServiceAccount.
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

// access returns a ServiceAccount and the bindings that give it an agent's rights, sorted for creating.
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

// renewal returns the Role and RoleBinding that let a ServiceAccount request its own tokens. FirstAccount gets that right
// from the ClusterRole nave-mailbox. Only `nave join` creates these: the hub lacks the right, and so cannot grant it.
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

// Spare returns the Secret into which Kubernetes puts a token of the account that never expires. If the hub's API server
// shortens the lifetime of tokens, the agent keeps a copy of this spare, to request a new token after a long outage.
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
