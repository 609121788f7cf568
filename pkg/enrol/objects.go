package enrol

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
)

const (
	// LabelMailbox marks the objects of a mailbox, with the cluster's name.
	LabelMailbox = "nave.dev/mailbox"

	// lease is the Lease that an agent renews.
	lease = "nave-heartbeat"

	// role is the ClusterRole, installed with the hub, that an agent is bound to in its mailbox.
	role = "nave-mailbox"
)

// Annotations that an agent writes on its Lease, so that a heartbeat is one write.
const (
	// AnnotationClusterID says which cluster the heartbeat comes from.
	AnnotationClusterID = "nave.dev/cluster-id"

	// AnnotationEnrolment is the ID of the enrolment that the agent's credential came from.
	AnnotationEnrolment = "nave.dev/enrolment"

	// AnnotationAccount is the ServiceAccount that the agent acts as. An enrolment's registration has it too.
	AnnotationAccount = "nave.dev/account"

	// AnnotationSpare is SpareWanted or SpareHeld if the hub shortens the lifetime of the agent's tokens, and otherwise empty.
	AnnotationSpare = "nave.dev/spare-token"

	// AnnotationFault says why the agent's own API server does not work. It is empty while it does.
	AnnotationFault = "nave.dev/fault"

	// AnnotationExpires and AnnotationRenewAfter are the times of the agent's token.
	AnnotationExpires    = "nave.dev/token-expires"
	AnnotationRenewAfter = "nave.dev/token-renew-after"

	// AnnotationAuthorities has the fingerprints of the authorities that the agent trusts, with commas between them.
	AnnotationAuthorities = "nave.dev/authorities"

	// AnnotationTunnel is TunnelOpen, or says why the agent has no tunnel to the gateway. It is empty at the start.
	AnnotationTunnel = "nave.dev/tunnel"
)

// TunnelOpen is the AnnotationTunnel of an agent that has its tunnel.
const TunnelOpen = "open"

// The values of AnnotationSpare.
const (
	SpareWanted = "wanted"
	SpareHeld   = "held"
)

// MailboxObjects returns the objects of a cluster's mailbox, sorted for creating. Without accounts, it uses FirstAccount. No
// object has an owner reference: a restore changes UIDs, and the garbage collector would then delete the mailbox.
func MailboxObjects(cluster string, accounts ...string) []client.Object {
	mailbox := names.Mailbox(cluster)
	own := func(resource, verb string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{
			APIGroups:     []string{v1alpha1.GroupVersion.Group},
			Resources:     []string{resource},
			ResourceNames: []string{cluster},
			Verbs:         []string{verb},
		}
	}
	objects := []client.Object{
		&corev1.Namespace{ObjectMeta: labelled(cluster, "", mailbox)},
		&coordinationv1.Lease{ObjectMeta: labelled(cluster, mailbox, lease)},
		&rbacv1.ClusterRole{
			ObjectMeta: labelled(cluster, "", mailbox),
			Rules:      []rbacv1.PolicyRule{own("spokeclusters", "get"), own("spokeclusters/status", "patch")},
		},
	}
	if len(accounts) == 0 {
		accounts = []string{FirstAccount}
	}
	for _, account := range accounts {
		objects = append(objects, access(cluster, account)...)
	}
	return objects
}

// LeaseKey names the Lease that a cluster's agent renews.
func LeaseKey(cluster string) client.ObjectKey {
	return client.ObjectKey{Namespace: names.Mailbox(cluster), Name: lease}
}

func labelled(cluster, namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{LabelMailbox: cluster}}
}

func clusterRole(name string) rbacv1.RoleRef {
	return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}
}

// intact reports whether an object grants just what it should.
func intact(want, have client.Object) bool {
	if have.GetLabels()[LabelMailbox] != want.GetLabels()[LabelMailbox] {
		return false
	}
	switch want := want.(type) {
	case *rbacv1.ClusterRole:
		have, ok := have.(*rbacv1.ClusterRole)
		return ok && equality.Semantic.DeepEqual(want.Rules, have.Rules)
	case *rbacv1.Role:
		have, ok := have.(*rbacv1.Role)
		return ok && equality.Semantic.DeepEqual(want.Rules, have.Rules)
	case *rbacv1.ClusterRoleBinding:
		have, ok := have.(*rbacv1.ClusterRoleBinding)
		return ok && want.RoleRef == have.RoleRef && equality.Semantic.DeepEqual(want.Subjects, have.Subjects)
	case *rbacv1.RoleBinding:
		have, ok := have.(*rbacv1.RoleBinding)
		return ok && want.RoleRef == have.RoleRef && equality.Semantic.DeepEqual(want.Subjects, have.Subjects)
	}
	return true
}
