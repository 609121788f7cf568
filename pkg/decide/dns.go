package decide

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/traffic"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// Reasons of a resource whose public name is not published.
const (
	reasonDomainNotGranted = "DomainNotGranted"
	reasonHostnameTaken    = "HostnameTaken"
	reasonNoDNSEndpoints   = "DNSEndpointUnavailable"
	reasonNoDNSTarget      = "DNSTargetMissing"
	reasonAwaitingAddress  = "AwaitingAddress"
)

// DNS is what the hub knows of a resource's public names.
type DNS struct {
	// Domains is the namespace's AnnotationDomains.
	Domains string
	// Unserved says that the hub lacks the CRD of DNSEndpoints.
	Unserved bool
	// Published has the DNSEndpoint of each of the resource's Hostnames that has one, whoever owns it.
	Published map[string]assignment.PublicName
}

// Hostnames returns the names that a resource asks for, and then those that it may still have to give up.
func Hostnames(resource kinds.Resource) (hostnames []string) {
	for _, name := range resource.Policy().DNS {
		hostnames = append(hostnames, name.Hostname)
	}
	for _, name := range resource.Status().DNS {
		if !slices.Contains(hostnames, name.Hostname) {
			hostnames = append(hostnames, name.Hostname)
		}
	}
	return hostnames
}

// owned returns those of the resource's names that it has published.
func (dns *DNS) owned(resource kinds.Resource) (owned []assignment.PublicName) {
	if dns == nil {
		return nil
	}
	for _, hostname := range Hostnames(resource) {
		if published := dns.Published[hostname]; published.Owner == resource.ID().String() {
			published.Hostname = hostname
			owned = append(owned, published)
		}
	}
	return owned
}

// callersOf is placement's Current.Callers.
func (d *decision) callersOf(cluster string) string {
	for _, link := range d.Exports[cluster] {
		if until := traffic.Callers(link, d.Now, &d.outcome.RecheckAt); until != "" {
			return until
		}
	}
	for _, name := range d.DNS.owned(d.Resource) {
		if until := traffic.Resolvers(name, cluster, d.Now, &d.outcome.RecheckAt); until != "" {
			return until
		}
	}
	return ""
}

// dnsTargets returns what the clusters have to report the addresses of.
func (d *decision) dnsTargets() (targets []v1alpha1.DNSTarget) {
	for _, name := range d.policy.DNS {
		if !slices.Contains(targets, name.Target) {
			targets = append(targets, name.Target)
		}
	}
	return targets
}

// publish decides on each public name. The status tells of what is stored, and not of what is about to be written. A name is
// in the status before its DNSEndpoint is created, and until that is seen gone.
func (d *decision) publish() {
	if d.DNS == nil || d.Unreadable {
		return
	}
	d.status.DNS = nil
	var kept []string
	for _, name := range d.policy.DNS {
		status := v1alpha1.DNSStatus{Hostname: name.Hostname}
		problem := d.obstacleTo(name.Hostname)
		if problem == nil {
			kept = append(kept, name.Hostname)
			status, problem = d.point(name)
		}
		if problem != nil {
			status.Message = problem.Message
			d.complain(&kinds.Problem{Reason: problem.Reason, Message: name.Hostname + " is not published: " + problem.Message})
		}
		d.status.DNS = append(d.status.DNS, status)
	}
	for _, published := range d.DNS.owned(d.Resource) {
		if slices.Contains(kept, published.Hostname) {
			continue
		}
		d.outcome.Unpublish = append(d.outcome.Unpublish, published)
		if !slices.ContainsFunc(d.status.DNS, func(s v1alpha1.DNSStatus) bool { return s.Hostname == published.Hostname }) {
			d.status.DNS = append(d.status.DNS, v1alpha1.DNSStatus{Hostname: published.Hostname, Message: "is being deleted"})
		}
	}
}

// obstacleTo says why the resource cannot have a name. It does not name a resource of another namespace.
func (d *decision) obstacleTo(hostname string) *kinds.Problem {
	id := d.Resource.ID()
	published, exists := d.DNS.Published[hostname]
	owner, _ := v1alpha1.ParseResourceID(published.Owner)
	switch {
	case id.Namespace != "" && !traffic.Granted(hostname, d.DNS.Domains):
		return &kinds.Problem{Reason: reasonDomainNotGranted, Message: fmt.Sprintf(
			"the namespace has not been granted its domain; an admin lists that in the annotation %s of the namespace %s", v1alpha1.AnnotationDomains, id.Namespace)}
	case d.DNS.Unserved:
		return &kinds.Problem{Reason: reasonNoDNSEndpoints, Message: "the hub has no kind DNSEndpoint; an admin installs external-dns there, with its CRD"}
	case !exists || owner == id:
		return nil
	case owner.Name != "" && (id.Namespace == "" || owner.Namespace == id.Namespace):
		return &kinds.Problem{Reason: reasonHostnameTaken, Message: "it belongs to " + names.Arguments(owner) + "; take it out there first"}
	}
	return &kinds.Problem{Reason: reasonHostnameTaken, Message: fmt.Sprintf("it is taken; an admin finds its owner with `kubectl describe dnsendpoint %s -n %s`",
		assignment.DNSEndpointName(hostname), names.SystemNamespace)}
}

// point decides on a name that the resource may have.
func (d *decision) point(name v1alpha1.DNSName) (v1alpha1.DNSStatus, *kinds.Problem) {
	published := d.DNS.Published[name.Hostname]
	origins, lacking := d.originsOf(name.Target)
	answer := traffic.DecideName(traffic.Name{
		Moment:  traffic.Moment{Now: d.Now, MostlySilent: d.MostlySilent, WatchedSince: d.WatchedSince},
		DNSName: name, Origins: origins, Published: published,
	})
	d.outcome.recheckAt(answer.RecheckAt)
	answer.Next.Owner = d.Resource.ID().String()
	if len(answer.Next.Records) > 0 && !equality.Semantic.DeepEqual(answer.Next, published) {
		d.outcome.Publish = append(d.outcome.Publish, answer.Next)
	}
	status := v1alpha1.DNSStatus{Hostname: name.Hostname, Clusters: published.Clusters[:min(len(published.Clusters), maxClusters)], Message: answer.Remark}
	target := name.Target.Kind + " " + name.Target.Name
	switch {
	case len(origins) == 0 && len(lacking) > 0:
		return status, &kinds.Problem{Reason: reasonNoDNSTarget, Message: fmt.Sprintf("the resource has no %s on %s; correct the name's target", target, text.List(lacking, 3))}
	case answer.Empty && len(published.Records) > 0:
		status.Message = joined("keeps its last addresses, since no cluster serves "+target+" at an address", answer.Remark)
	case len(published.Records) == 0:
		return status, &kinds.Problem{Reason: reasonAwaitingAddress, Message: joined("waiting for a cluster to serve "+target+" at an external address", answer.Remark)}
	}
	return status, nil
}

// originsOf goes by each cluster's last report, even one on an earlier order. It also names the ready clusters that lack the target.
func (d *decision) originsOf(target v1alpha1.DNSTarget) (origins []traffic.Origin, lacking []string) {
	for _, slot := range d.slots {
		if !slot.stored.Runs() {
			continue
		}
		reports := slot.stored.Status.Targets
		if i := slices.IndexFunc(reports, func(r v1alpha1.TargetStatus) bool { return r.DNSTarget == target }); i >= 0 {
			host := traffic.Host{Cluster: slot.cluster, LosesWork: slot.share.Withdrawing, FailoverAfter: placement.FailoverAfter(d.policy.Placement.Failover)}
			origins = append(origins, traffic.Origin{Host: host, TargetStatus: reports[i]})
		} else if slot.phase() == v1alpha1.PhaseReady && slot.order.Revision == d.status.Revision {
			lacking = append(lacking, slot.cluster.Name)
		}
	}
	return origins, lacking
}

func joined(message, remark string) string {
	if remark == "" {
		return message
	}
	return message + "; " + remark
}

// takesNewName reports whether the outcome creates a DNSEndpoint that the stored status would not lead back to.
func (d *decision) takesNewName() bool {
	return slices.ContainsFunc(d.outcome.Publish, func(name assignment.PublicName) bool {
		return !slices.ContainsFunc(d.before.DNS, func(s v1alpha1.DNSStatus) bool { return s.Hostname == name.Hostname })
	})
}
