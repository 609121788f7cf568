package assignment

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// annotationOrigins holds a DNSEndpoint's Origins, as JSON.
const annotationOrigins = "nave.dev/origins"

// DNSEndpointKind is external-dns's kind.
var DNSEndpointKind = schema.GroupVersionKind{Group: "externaldns.k8s.io", Version: "v1alpha1", Kind: "DNSEndpoint"}

// PublicName is what the hub has published for one host name. It is stored as a DNSEndpoint in the hub's SystemNamespace.
// That object is named for the host name, so that two resources cannot both create it.
type PublicName struct {
	Hostname string
	// Owner is the resource, as in AnnotationOwner. It is empty for a DNSEndpoint that nave did not make.
	Owner   string
	Records []DNSRecord
	// TTL is in seconds.
	TTL int64
	Origins

	// UID and ResourceVersion are empty if there is no DNSEndpoint.
	UID             types.UID
	ResourceVersion string
	Read            Read
}

// Origins says which clusters callers of a name may be sent to.
type Origins struct {
	// Clusters are those whose addresses the records have.
	Clusters []string `json:"clusters"`
	// Cached are those whose addresses have been withdrawn.
	Cached []CachedCluster `json:"cached,omitempty"`
	// OldAnswers is until when resolvers may have answers from before the TTL was lowered.
	OldAnswers metav1.Time `json:"oldAnswers,omitzero"`
}

// CachedCluster says how long resolvers may keep the address of a cluster. TTL is the one that they were given, in seconds.
type CachedCluster struct {
	Cluster string      `json:"cluster"`
	TTL     int64       `json:"ttl"`
	Until   metav1.Time `json:"until"`
}

// DNSRecord is all the records of one type.
type DNSRecord struct {
	Type    string   `json:"recordType"`
	Targets []string `json:"targets"`
}

// Read says what external-dns has seen of a DNSEndpoint.
type Read int

// What external-dns may have seen.
const (
	ReadNever Read = iota
	ReadEarlier
	ReadLatest
)

// DNSEndpoint has the fields of external-dns's kind that nave uses.
type DNSEndpoint struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Endpoints []dnsEntry `json:"endpoints"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64 `json:"observedGeneration"`
	} `json:"status,omitzero"`
}

type dnsEntry struct {
	DNSName string `json:"dnsName"`
	DNSRecord
	TTL int64 `json:"recordTTL"`
}

// DNSEndpointName returns the name of a host name's DNSEndpoint. That of a wildcard starts with a label which is too long for a
// host name, so it is no other name's.
func DNSEndpointName(hostname string) string {
	return names.Fit(strings.Replace(hostname, "*", "wildcard-"+names.Hash(56, []byte(hostname)), 1), "")
}

// PublicName reads the DNSEndpoint of a host name.
func (e *DNSEndpoint) PublicName(hostname string) PublicName {
	name := PublicName{Hostname: hostname, Owner: e.Annotations[v1alpha1.AnnotationOwner], UID: e.UID, ResourceVersion: e.ResourceVersion}
	// The next write repairs an annotation that somebody has spoilt.
	_ = json.Unmarshal([]byte(e.Annotations[annotationOrigins]), &name.Origins)
	for _, entry := range e.Spec.Endpoints {
		if entry.DNSName != hostname {
			// This makes the name differ from what the hub wants, so that the entry is taken out.
			name.Hostname = entry.DNSName
			continue
		}
		name.Records, name.TTL = append(name.Records, entry.DNSRecord), entry.TTL
	}
	switch read := e.Status.ObservedGeneration; {
	case read >= e.Generation:
		name.Read = ReadLatest
	case read > 0:
		name.Read = ReadEarlier
	}
	return name
}

// DNSEndpoint returns the object that stores the name.
func (n PublicName) DNSEndpoint() *DNSEndpoint {
	endpoint := &DNSEndpoint{ObjectMeta: metav1.ObjectMeta{
		Namespace: names.SystemNamespace, Name: DNSEndpointName(n.Hostname), ResourceVersion: n.ResourceVersion,
		Annotations: map[string]string{v1alpha1.AnnotationOwner: n.Owner, annotationOrigins: string(text.JSON(n.Origins))},
	}}
	endpoint.SetGroupVersionKind(DNSEndpointKind)
	for _, record := range n.Records {
		endpoint.Spec.Endpoints = append(endpoint.Spec.Endpoints, dnsEntry{DNSName: n.Hostname, DNSRecord: record, TTL: n.TTL})
	}
	return endpoint
}
