// Package names holds the names that the hub, the agents and the CLI have to agree on.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/text"
)

const (
	// SystemNamespace is where nave runs, on the hub and on each spoke.
	SystemNamespace = "nave-system"

	// HubLease is the Lease, in the hub's SystemNamespace, that the hub's leader holds.
	HubLease = "nave-hub"

	// TenantRole names the ClusterRole that limits a tenant on a spoke, and its RoleBinding in each tenant namespace.
	TenantRole = "nave-tenant"

	// FieldManager is the name under which nave writes.
	FieldManager = "nave"

	// Finalizer holds a resource or a SpokeCluster until the hub has dealt with its deletion.
	Finalizer = "nave.dev/finalizer"

	// ServiceIndex is the name of the one ServiceIndex in a mailbox.
	ServiceIndex = "services"

	mailboxPrefix = "nave-spoke-"
)

// Mailbox returns the hub namespace that holds a cluster's Assignments.
func Mailbox(cluster string) string {
	return mailboxPrefix + cluster
}

// ClusterOf returns the cluster whose mailbox a namespace is, and false for any other namespace.
func ClusterOf(namespace string) (cluster string, isMailbox bool) {
	return strings.CutPrefix(namespace, mailboxPrefix)
}

// Reserved reports whether a namespace is closed to tenants.
func Reserved(namespace string) bool {
	return strings.HasPrefix(namespace, "kube-") || strings.HasPrefix(namespace, "nave-")
}

// Assignment returns the name of a resource's Assignments.
func Assignment(id v1alpha1.ResourceID) string {
	return Fit(strings.ToLower(strings.ReplaceAll(id.String(), "/", ".")), "")
}

// TenantOf returns the namespace in the name of an Assignment, or nothing for a ClusterBundle's.
func TenantOf(assignment string) string {
	kind, rest, _ := strings.Cut(assignment, ".")
	if namespace, _, _ := strings.Cut(rest, "."); kind != "clusterbundle" {
		return namespace
	}
	return ""
}

// ServiceLink returns the name of a Service's ServiceLinks. Neither a namespace nor a Service has a dot in its name.
func ServiceLink(namespace, service string) string {
	return namespace + "." + service
}

// Linked returns the Service that a ServiceLink is for.
func Linked(link string) (namespace, service string) {
	namespace, service, _ = strings.Cut(link, ".")
	return namespace, service
}

// NamespaceOfLink returns the namespace of the Service that a ServiceLink is for.
func NamespaceOfLink(link string) string {
	namespace, _ := Linked(link)
	return namespace
}

// Approved returns the resource that an Approval is for. An Approval of a ClusterBundle counts only in SystemNamespace.
func Approved(approval *v1alpha1.Approval) v1alpha1.ResourceID {
	id := v1alpha1.ResourceID{Kind: approval.Spec.Kind, Namespace: approval.Namespace, Name: approval.Spec.Name}
	if id.Kind == "ClusterBundle" && id.Namespace == SystemNamespace {
		id.Namespace = ""
	}
	return id
}

// WebhookPath returns where the gateway takes a Workflow's deliveries.
func WebhookPath(namespace, workflow string) string {
	return "/v1/namespaces/" + namespace + "/workflows/" + workflow + "/webhook"
}

// OwnerID returns a resource's identity in a form that fits a label's value.
func OwnerID(id v1alpha1.ResourceID) string {
	return Hash(20, []byte(id.String()))
}

// Arguments returns what names a resource on the command line of nave or kubectl, as in "app/shop -n web".
func Arguments(id v1alpha1.ResourceID) string {
	reference := strings.ToLower(id.Kind) + "/" + id.Name
	if id.Namespace == "" {
		return reference
	}
	return reference + " -n " + id.Namespace
}

// Fit joins base and suffix into an object's name. A base that is too long is cut, and kept distinct by a hash.
func Fit(base, suffix string) string {
	const hashLength = 16
	if room := validation.DNS1123SubdomainMaxLength - len(suffix); len(base) > room {
		base = text.Stem(base, room-hashLength-1) + "-" + Hash(hashLength, []byte(base))
	}
	return base + suffix
}

// Hash returns the first hexadecimal digits of the SHA-256 of the pieces, each ended by a zero byte.
func Hash(digits int, pieces ...[]byte) string {
	sum := sha256.New()
	for _, piece := range pieces {
		sum.Write(piece)
		sum.Write([]byte{0})
	}
	return hex.EncodeToString(sum.Sum(nil))[:digits]
}
