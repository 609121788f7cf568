package traffic_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/traffic"
)

// zone plays the hub for one name. Each cluster of the fleet serves at its addresses, if it has any.
type zone struct {
	*fleet
	addresses map[string]string
	down      map[string]bool
	ttl       *intstr.IntOrString
	published assignment.PublicName
}

func newZone() *zone {
	z := &zone{fleet: newFleet(), addresses: map[string]string{"a": "192.0.2.1", "b": "192.0.2.2"}, down: map[string]bool{}}
	z.publish()
	return z
}

func (z *zone) publish() traffic.Answer {
	name := traffic.Name{Moment: z.Moment, DNSName: v1alpha1.DNSName{Hostname: "shop.example.com", TTL: z.ttl}, Published: z.published}
	for _, s := range z.spokes {
		name.Origins = append(name.Origins, traffic.Origin{Host: s.host(), TargetStatus: v1alpha1.TargetStatus{Addresses: strings.Fields(z.addresses[s.Name]), Serving: !z.down[s.Name]}})
	}
	answer := traffic.DecideName(name)
	z.published = answer.Next
	return answer
}

func TestANamePointsAtTheHealthyClustersAndNeverAtNone(t *testing.T) {
	const both, second = "[{A [192.0.2.1 192.0.2.2]}]", "[{A [192.0.2.2]}]"
	at := func(a, b string) func(*zone) { return func(z *zone) { z.addresses["a"], z.addresses["b"] = a, b } }
	for _, tc := range []struct {
		reason, want, remark string
		then                 func(*zone)
	}{
		{"all serve", both, "", func(*zone) {}},
		{"one has no pods", second, "", func(z *zone) { z.down["a"] = true }},
		{"none has", both, "", func(z *zone) { z.down["a"], z.down["b"] = true, true }},
		{"the addresses are gone", both, "", at("", "")},
		{"cut off for a while", both, "", func(z *zone) { z.lose(time.Minute, "a") }},
		{"cut off for failover.after", second, "", func(z *zone) { z.lose(2*time.Minute, "a") }},
		{"most clusters are silent", both, "", func(z *zone) { z.MostlySilent = true; z.lose(time.Hour, "a") }},
		{"the last one", second, "", func(z *zone) { z.lose(time.Hour, "a"); z.publish(); z.lose(time.Hour, "b") }},
		{"leaving", second, "", func(z *zone) { z.get("a").leaving = true }},
		{"both families, and a shared address once", "[{A [192.0.2.1]} {AAAA [2001:db8::1]}]", "", at("192.0.2.1 2001:db8::1", "192.0.2.1")},
		{"a link-local address", second, "link-local", at("169.254.169.254", "192.0.2.2")},
		{"outside its ranges", second, "outside", func(z *zone) { z.get("a").Spec.Network.CIDRs = []string{"10.0.0.0/8"} }},
		{"addresses win over a host name", second, "a stands by", at("lb.example.net", "192.0.2.2")},
		{"one CNAME", "[{CNAME [a.example.net]}]", "b stands by", at("a.example.net", "b.example.net")},
		{"which stays where it is", "[{CNAME [b.example.net]}]", "a stands by", func(z *zone) { at("", "b.example.net")(z); z.publish(); z.addresses["a"] = "a.example.net" }},
		{"no alias for itself, for loopback or for a number", both, "is not an IP address", at("shop.example.com localhost", "x.localhost 127.1 0x7f.1")},
	} {
		z := newZone()
		tc.then(z)
		answer := z.publish()
		if got := fmt.Sprint(answer.Next.Records); got != tc.want || !strings.Contains(answer.Remark, tc.remark) || (tc.remark == "") != (answer.Remark == "") {
			t.Errorf("%s: got %s (%s), want %s (%s)", tc.reason, got, answer.Remark, tc.want, tc.remark)
		}
	}
}

func TestResolversKeepAWithdrawnAddressForTheTTLThatTheyWereGiven(t *testing.T) {
	for _, tc := range []struct {
		reason string
		// before is what external-dns has read at the withdrawal, and after what it has half a minute later.
		before, after assignment.Read
		want          time.Duration
	}{
		{"nothing says what it has read", assignment.ReadNever, assignment.ReadNever, time.Minute},
		{"it reads the change", assignment.ReadLatest, assignment.ReadLatest, 90 * time.Second},
		{"it has stopped", assignment.ReadLatest, assignment.ReadEarlier, 4 * time.Minute},
	} {
		z := newZone()
		z.get("a").leaving, z.published.Read = true, tc.before
		z.publish()
		z.Now, z.published.Read = z.Now.Add(30*time.Second), tc.after
		z.publish()
		var until time.Time
		if traffic.Resolvers(z.published, "a", z.Now, &until) == "" || until.Sub(epoch) != tc.want {
			t.Errorf("%s: the wait takes %s, want %s: %+v", tc.reason, until.Sub(epoch), tc.want, z.published)
		}
		z.Now = until
		if z.publish(); len(z.published.Cached) > 0 {
			t.Errorf("%s: the wait does not end", tc.reason)
		}
	}
}

func TestLoweringTheTTLShortensNoWaitUntilTheOldAnswersHaveExpired(t *testing.T) {
	for later, want := range map[time.Duration]time.Duration{10 * time.Second: time.Minute, time.Hour: time.Hour + 5*time.Second} {
		z := newZone()
		z.ttl = new(intstr.FromString("5s"))
		z.publish()
		z.Now, z.get("a").leaving = z.Now.Add(later), true
		z.publish()
		if got := z.published.Cached[0].Until.Sub(epoch); got != want || z.published.TTL != 5 {
			t.Errorf("a drain after %s ends after %s, want %s", later, got, want)
		}
	}
}

func TestAGrantCoversItsDomainAndWhatIsBelow(t *testing.T) {
	for _, tc := range []struct {
		hostname, domains string
		want              bool
	}{
		{"shop.example.com", "shop.example.com", true},
		{"a.b.shop.example.com", "other.org, Shop.Example.com.", true},
		{"*.shop.example.com", "shop.example.com", true},
		{"a.shop.example.com", "*.shop.example.com", true},
		{"shop.example.com", "*.shop.example.com", false},
		{"*.example.com", "shop.example.com", false},
		{"workshop.example.com", "shop.example.com", false},
		{"workshop.example.com", "*shop.example.com", false},
		{"shop.example.com", "", false},
		{"shop.example.com", " , .,*", false},
	} {
		if got := traffic.Granted(tc.hostname, tc.domains); got != tc.want {
			t.Errorf("%s under %q: %t", tc.hostname, tc.domains, got)
		}
	}
}
