package traffic

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/schedule"
)

const (
	defaultTTL = time.Minute
	// syncPatience bounds how long a withdrawal waits for external-dns, which by default reads once a minute.
	syncPatience = 3 * time.Minute
	// maxRecords bounds the addresses of one family under one name, so that an answer stays small.
	maxRecords = 100
)

// Name is all that the decision on one public name depends on.
type Name struct {
	Moment
	v1alpha1.DNSName
	// Origins are the clusters that have a share, sorted by name.
	Origins []Origin
	// Published is the zero value if the name has no DNSEndpoint.
	Published assignment.PublicName
}

// Origin is a cluster with its last report on the name's target.
type Origin struct {
	Host
	v1alpha1.TargetStatus
}

// Answer is the decision on a name.
type Answer struct {
	// Next is what to publish. It has no records only if Published has none.
	Next assignment.PublicName
	// Empty says that no cluster has an address to publish.
	Empty bool
	// Remark says why an address is left out.
	Remark    string
	RecheckAt time.Time
}

// origin is an Origin that serves, with the addresses that the hub accepts.
type origin struct {
	name     string
	standing standing
	ips      []netip.Addr
	alias    string
}

// DecideName points a name at the healthy clusters. If there are none, the name stays as it is.
func DecideName(n Name) (answer Answer) {
	origins := n.origins(&answer)
	standings := make([]standing, len(origins))
	for i, o := range origins {
		standings[i] = o.standing
	}
	worst := worstListed(standings)
	origins = slices.DeleteFunc(origins, func(o origin) bool { return o.standing > worst })

	next := n.Published
	answer.Empty = len(origins) == 0
	if !answer.Empty {
		next.Records, next.Clusters = n.records(origins, &answer)
	}
	next.Hostname, next.TTL, next.Cached = n.Hostname, ttlOf(n.TTL), n.cachedUntil(next.Clusters)
	if next.TTL < n.Published.TTL {
		next.OldAnswers = n.expiry(n.Published.TTL, false)
	}
	for _, cached := range next.Cached {
		schedule.BringForward(&answer.RecheckAt, cached.Until.Time)
	}
	answer.Next = next
	return answer
}

func (n Name) origins(answer *Answer) (origins []origin) {
	for _, reported := range n.Origins {
		o := origin{name: reported.Cluster.Name}
		for _, address := range reported.Addresses {
			ip, err := CheckIP(address, reported.Network)
			switch {
			case err == nil:
				o.ips = append(o.ips, ip)
			case !ip.IsValid() && n.mayAlias(address):
				o.alias = cmp.Or(o.alias, address)
			default:
				answer.Remark = cmp.Or(answer.Remark, fmt.Sprintf("%s: the address %v", o.name, err))
			}
		}
		if reported.Serving && (len(o.ips) > 0 || o.alias != "") {
			o.standing = n.standingOf(reported.Host, slices.Contains(n.Published.Clusters, o.name), &answer.RecheckAt)
			origins = append(origins, o)
		}
	}
	return origins
}

// mayAlias reports whether the name can be a CNAME for a host name.
func (n Name) mayAlias(host string) bool {
	last := host[strings.LastIndex(host, ".")+1:]
	return len(validation.IsDNS1123Subdomain(host)) == 0 && host != n.Hostname && last != host && last != "localhost" && last[0] > '9'
}

// records prefers IP addresses. A name can have just one CNAME and then nothing else, so of the clusters whose load balancers
// have host names, one gets all the callers for as long as it is fit.
func (n Name) records(origins []origin, answer *Answer) (records []assignment.DNSRecord, clusters []string) {
	targets := map[string]sets.Set[string]{"A": {}, "AAAA": {}}
	for _, o := range origins {
		for _, ip := range o.ips {
			if family := targets[recordType(ip)]; family.Len() < maxRecords {
				family.Insert(ip.String())
				clusters = append(clusters, o.name)
			}
		}
	}
	if len(clusters) == 0 {
		inUse := slices.IndexFunc(origins, func(o origin) bool { return slices.Contains(n.Published.Clusters, o.name) })
		chosen := origins[max(inUse, 0)]
		targets["CNAME"], clusters = sets.New(chosen.alias), []string{chosen.name}
	}
	if i := slices.IndexFunc(origins, func(o origin) bool { return o.alias != "" && !slices.Contains(clusters, o.name) }); i >= 0 {
		answer.Remark = cmp.Or(answer.Remark, origins[i].name+" stands by: its address is a host name, and a name with a CNAME can have no other record")
	}
	for _, kind := range slices.Sorted(maps.Keys(targets)) {
		if targets[kind].Len() > 0 {
			records = append(records, assignment.DNSRecord{Type: kind, Targets: sets.List(targets[kind])})
		}
	}
	return records, slices.Compact(clusters)
}

func recordType(ip netip.Addr) string {
	if ip.Is4() {
		return "A"
	}
	return "AAAA"
}

// expiry returns when the answers that were given until now have expired, if they had a TTL. That runs from when external-dns
// reads the change, if it says when that is.
func (n Name) expiry(ttl int64, read bool) metav1.Time {
	wait := time.Duration(ttl) * time.Second
	if !read && n.Published.Read != assignment.ReadNever {
		wait += syncPatience
	}
	if at := n.in(wait); n.Published.OldAnswers.Before(at) {
		return *at
	}
	return n.Published.OldAnswers
}

// cachedUntil says how long resolvers may still have the addresses of the clusters that are not listed.
func (n Name) cachedUntil(listed []string) (cached []assignment.CachedCluster) {
	published := n.Published
	for _, old := range published.Cached {
		if sooner := n.expiry(old.TTL, true); published.Read == assignment.ReadLatest && sooner.Before(&old.Until) {
			old.Until = sooner
		}
		if !slices.Contains(listed, old.Cluster) && n.Now.Before(old.Until.Time) {
			cached = append(cached, old)
		}
	}
	for _, cluster := range published.Clusters {
		if !slices.Contains(listed, cluster) {
			cached = append(cached, assignment.CachedCluster{Cluster: cluster, TTL: published.TTL, Until: n.expiry(published.TTL, false)})
		}
	}
	return cached
}

// ttlOf returns seconds.
func ttlOf(ttl *intstr.IntOrString) int64 {
	switch {
	case ttl == nil:
		return int64(defaultTTL.Seconds())
	case ttl.Type == intstr.Int:
		return int64(ttl.IntVal)
	}
	// The CRD has parsed it.
	duration, _ := time.ParseDuration(ttl.StrVal)
	return int64(duration.Seconds())
}

// Granted reports whether a host name lies in one of the domains of a namespace's annotation.
func Granted(hostname, annotation string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(annotation), ","), func(domain string) bool {
		domain = strings.TrimSuffix(strings.TrimSpace(domain), ".")
		if below, wildcard := strings.CutPrefix(domain, "*"); wildcard {
			return strings.HasPrefix(below, ".") && strings.HasSuffix(hostname, below)
		}
		return domain != "" && (hostname == domain || strings.HasSuffix(hostname, "."+domain))
	})
}

// Resolvers is Callers for a published name and one cluster.
func Resolvers(name assignment.PublicName, cluster string, now time.Time, recheckAt *time.Time) string {
	if slices.Contains(name.Clusters, cluster) {
		return "another cluster has an address for " + name.Hostname
	}
	for _, cached := range name.Cached {
		if cached.Cluster == cluster && !schedule.Reached(recheckAt, cached.Until.Time, now) {
			return "resolvers have dropped its address for " + name.Hostname
		}
	}
	return ""
}
