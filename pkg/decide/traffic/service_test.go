package traffic_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/traffic"
)

// TestMain fixes the seed, so that a failure comes from a change. -rapid.seed=0 explores other cases.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1000")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// spoke is a cluster, with what its agent reports and what the hub has stored for it.
type spoke struct {
	v1alpha1.SpokeCluster
	leaving, closed bool
	unconfirmed     int
	export          *v1alpha1.ExportedService
	link            *v1alpha1.ServiceLink
}

// fleet plays the hub and the agents for one Service. a, b and c export it, oldest first, and z only imports it.
type fleet struct {
	traffic.Moment
	spokes    []*spoke
	recheck   time.Time
	singleton bool
}

func port(name string, number int32) v1alpha1.ServicePort {
	return v1alpha1.ServicePort{Name: name, PortNumber: v1alpha1.PortNumber{Port: number, Protocol: corev1.ProtocolTCP}}
}

func newFleet() *fleet {
	f := &fleet{Moment: traffic.Moment{Now: epoch}}
	for i, name := range []string{"a", "b", "c", "z"} {
		s := &spoke{SpokeCluster: v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}}
		f.spokes = append(f.spokes, s)
		f.setReady(name, true)
		if name != "z" {
			s.Spec.Network = &v1alpha1.Network{Expose: v1alpha1.ExposeNodePort}
			s.export = &v1alpha1.ExportedService{Created: metav1.NewTime(epoch.Add(time.Duration(i) * time.Second))}
			s.export.Type, s.export.IPFamilies = "ClusterSetIP", []corev1.IPFamily{corev1.IPv4Protocol}
			s.serve(fmt.Sprintf("10.%d.0.1", i), port("http", 80))
		}
	}
	return f
}

func (s *spoke) serve(ip string, ports ...v1alpha1.ServicePort) {
	set := v1alpha1.EndpointSet{Addresses: []v1alpha1.EndpointAddress{{IP: ip}}}
	for _, port := range ports {
		set.Ports = append(set.Ports, v1alpha1.PortTarget{PortNumber: port.PortNumber, Target: 30000 + port.Port})
	}
	s.export.Ports, s.export.Endpoints = ports, []v1alpha1.EndpointSet{set}
}

func (s *spoke) ready() bool { return s.Status.Conditions[0].Status == metav1.ConditionTrue }

func (s *spoke) host() traffic.Host {
	return traffic.Host{Cluster: placement.NewCluster(&s.SpokeCluster), LosesWork: s.leaving, FailoverAfter: 2 * time.Minute}
}

func (f *fleet) get(name string) *spoke {
	return f.spokes[slices.IndexFunc(f.spokes, func(s *spoke) bool { return s.Name == name })]
}

func (f *fleet) setReady(name string, ready bool) {
	status := map[bool]metav1.ConditionStatus{true: metav1.ConditionTrue, false: metav1.ConditionUnknown}[ready]
	f.get(name).Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: status, LastTransitionTime: metav1.NewTime(f.Now)}}
}

// lose makes clusters silent, and lets time pass.
func (f *fleet) lose(period time.Duration, names ...string) {
	for _, name := range names {
		f.setReady(name, false)
	}
	f.Now = f.Now.Add(period)
}

// step decides, stores the decision, and counts its writes.
func (f *fleet) step() int {
	service := traffic.Service{Moment: f.Moment, Namespace: "shop", Singleton: f.singleton}
	for _, s := range f.spokes {
		service.Members = append(service.Members,
			traffic.Member{Host: s.host(), Open: !s.closed, Exports: s.export != nil && !s.closed, Link: s.link, Unconfirmed: s.unconfirmed})
	}
	links := traffic.DecideLinks(service)
	f.recheck = links.RecheckAt
	for _, change := range slices.Concat(links.Changes, links.Last) {
		s := f.get(change.Name)
		switch {
		case change.Spec == nil:
			s.link = nil
		case s.link == nil:
			s.link = &v1alpha1.ServiceLink{ObjectMeta: metav1.ObjectMeta{Name: "shop.stock", Generation: 1}, Spec: *change.Spec}
		default:
			s.link.Spec = *change.Spec
			s.link.Generation++
		}
	}
	return len(links.Changes) + len(links.Last)
}

func (s *spoke) report() {
	if s.link != nil && s.ready() {
		s.link.Status = v1alpha1.ServiceLinkStatus{ObservedGeneration: s.link.Generation}
		if s.link.Spec.Network != nil && !s.closed {
			s.link.Status.Export = s.export.DeepCopy()
		}
	}
}

// settle reports whether the hub and the agents come to rest.
func (f *fleet) settle() bool {
	for range 10 {
		for _, s := range f.spokes {
			s.report()
		}
		if f.step() == 0 {
			return true
		}
	}
	return false
}

func (f *fleet) imported() *v1alpha1.ImportedService {
	if link := f.get("z").link; link != nil {
		return link.Spec.Import
	}
	return nil
}

func (f *fleet) sources() string {
	if f.imported() == nil {
		return "no import"
	}
	var names []string
	for _, source := range f.imported().Sources {
		names = append(names, source.Cluster)
	}
	return strings.Join(names, " ")
}

func TestAClusterIsListedWhileItCanServeAndTheLastOneInAnyCase(t *testing.T) {
	idle := func(f *fleet, names ...string) {
		for _, name := range names {
			f.get(name).export.Endpoints = nil
		}
	}
	for _, tc := range []struct {
		reason, want string
		then         func(*fleet)
	}{
		{"all serve", "a b c", func(*fleet) {}},
		{"no ready endpoint", "b c", func(f *fleet) { idle(f, "a") }},
		{"none at all", "", func(f *fleet) { idle(f, "a", "b", "c") }},
		{"cut off for a while", "a b c", func(f *fleet) { f.lose(119*time.Second, "a") }},
		{"cut off for failover.after", "b c", func(f *fleet) { f.lose(2*time.Minute, "a") }},
		{"most clusters are silent", "a b c", func(f *fleet) { f.MostlySilent = true; f.lose(time.Hour, "a", "b") }},
		{"a restarted hub waits again", "a b c", func(f *fleet) { f.lose(time.Hour, "a"); f.WatchedSince = f.Now }},
		{"but lists nobody again", "b c", func(f *fleet) { f.lose(time.Hour, "a"); f.settle(); f.WatchedSince, f.MostlySilent = f.Now, true }},
		{"the last to go stays, and not one that went before", "b", func(f *fleet) { idle(f, "c"); f.lose(time.Hour, "a"); f.settle(); f.lose(time.Hour, "b") }},
		{"a fence needs no wait", "b c", func(f *fleet) { f.lose(0, "a"); f.get("a").Spec.Fence = &v1alpha1.Fence{Outage: metav1.NewTime(f.Now)} }},
		{"leaving", "b c", func(f *fleet) { f.get("a").leaving = true }},
		{"leaving, and the last", "a", func(f *fleet) { f.get("a").leaving = true; idle(f, "b", "c") }},
		{"leaving, and the other may be down", "a b", func(f *fleet) { f.get("a").leaving = true; idle(f, "c"); f.lose(time.Second, "b") }},
		{"leaving the fleet", "b c", func(f *fleet) { f.get("a").DeletionTimestamp = new(metav1.NewTime(epoch)) }},
		{"not exposed", "b c", func(f *fleet) { f.get("a").Spec.Network = nil }},
		{"outside its ranges", "a c", func(f *fleet) { f.get("b").Spec.Network.CIDRs = []string{"10.0.0.0/16"} }},
		{"not admitted", "b c", func(f *fleet) {
			f.get("a").Spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}}
		}},
		{"the importer does not admit it", "no import", func(f *fleet) {
			f.get("z").Spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}}
		}},
		{"a typing error evicts nothing", "a b c", func(f *fleet) {
			f.get("a").Spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"a b": "c"}}
		}},
		{"a label that no API server takes", "b c", func(f *fleet) { f.get("a").export.Labels = map[string]string{"a b": "c"} }},
		{"an appProtocol that no Service takes", "b c", func(f *fleet) { f.get("a").export.Ports[0].AppProtocol = new("a b") }},
		{"a label of nave's", "b c", func(f *fleet) { f.get("a").export.Labels = map[string]string{v1alpha1.LabelOwner: "x"} }},
		{"none of the merged ports", "a c", func(f *fleet) { f.get("b").serve("10.1.0.1", port("http", 81)) }},
		{"a failed cluster loses its vote", "b", func(f *fleet) { f.get("b").serve("10.1.0.1", port("http", 81)); f.lose(time.Hour, "a") }},
		{"another IP family", "a c", func(f *fleet) { f.get("b").serve("2001:db8::1", port("http", 80)) }},
	} {
		f := newFleet()
		f.settle()
		tc.then(f)
		if !f.settle() || f.sources() != tc.want {
			t.Errorf("%s: the import has %q, want %q", tc.reason, f.sources(), tc.want)
		}
	}
}

func TestConflictsFollowTheSpecification(t *testing.T) {
	http, admin := port("http", 80), port("admin", 90)
	ports := func(ports ...v1alpha1.ServicePort) func(*v1alpha1.ExportedService) {
		return func(e *v1alpha1.ExportedService) { e.Ports = ports }
	}
	for _, tc := range []struct {
		reason, conflict string
		younger          func(*v1alpha1.ExportedService)
		added            []v1alpha1.ServicePort
	}{
		{"alike", "", ports(http), nil},
		{"the union of the ports", "PortConflict", ports(admin, http), []v1alpha1.ServicePort{admin}},
		{"one name, two numbers", "PortConflict", ports(port("http", 81)), nil},
		{"one number, two names", "PortConflict", ports(port("web", 80)), nil},
		{"a port without a name must be alone", "PortConflict", ports(port("", 90)), nil},
		{"headless", "TypeConflict", func(e *v1alpha1.ExportedService) { e.Type = "Headless" }, nil},
		{"affinity", "SessionAffinityConflict", func(e *v1alpha1.ExportedService) { e.AffinitySeconds = 9 }, nil},
		{"families", "IPFamilyConflict", func(e *v1alpha1.ExportedService) { e.IPFamilies = append(e.IPFamilies, corev1.IPv6Protocol) }, nil},
		{"several", "AnnotationsConflict,InternalTrafficPolicyConflict,TrafficDistributionConflict", func(e *v1alpha1.ExportedService) {
			e.Annotations, e.TrafficDistribution, e.InternalTrafficPolicy = map[string]string{"a": "b"}, new("PreferClose"), new(corev1.ServiceInternalTrafficPolicyLocal)
		}, nil},
	} {
		f := newFleet()
		tc.younger(f.get("b").export)
		f.settle()
		want := f.get("a").export.ServiceProperties
		want.Ports = append(want.Ports, tc.added...)
		if diff := cmp.Diff(want, f.imported().ServiceProperties); diff != "" {
			t.Errorf("%s: (-want +got)\n%s", tc.reason, diff)
		}
		for _, name := range []string{"a", "b", "c"} {
			if got := strings.Join(f.get(name).link.Spec.Export.Conflicts, ","); got != tc.conflict {
				t.Errorf("%s: %s has the conflicts %q, want %q", tc.reason, name, got, tc.conflict)
			}
		}
	}
}

func TestAWithdrawalEndsOnceTheImportersConfirmItOrAfterAMinute(t *testing.T) {
	for name, wait := range map[string]time.Duration{"confirmed": 5 * time.Second, "unconfirmed": time.Minute} {
		f := newFleet()
		f.settle()
		callers := func(after time.Duration) bool {
			return traffic.Callers(f.get("a").link, f.Now.Add(after), new(time.Time)) != ""
		}
		f.get("a").leaving = true
		f.step()
		for _, s := range f.spokes {
			if s.Name != "z" || name == "confirmed" {
				s.report()
			}
		}
		f.step()
		if !callers(wait-time.Second) || callers(wait) {
			t.Errorf("%s: the callers do not end after %s: %+v", name, wait, f.get("a").link.Spec.Export)
		}
		f.Now = f.Now.Add(time.Hour)
		if written := f.step(); written > 0 {
			t.Errorf("%s: the end of the wait costs %d writes", name, written)
		}
	}
}

func TestADrainBlamesTheOtherClustersOnlyOnceTheHubHasFoundThatNoneServes(t *testing.T) {
	f := newFleet()
	f.get("b").export, f.get("c").export = nil, nil
	f.settle()
	f.get("a").leaving = true
	for _, want := range []string{"have stopped sending it callers", "needs spec.network"} {
		if got := traffic.Callers(f.get("a").link, f.Now, new(time.Time)); !strings.Contains(got, want) {
			t.Errorf("the cluster waits until %q, which lacks %q", got, want)
		}
		f.settle()
	}
}

func TestAHubRestoredWithoutStatusesWithdrawsNothingUntilTheExportersHaveHadTimeToReport(t *testing.T) {
	f := newFleet()
	f.settle()
	f.WatchedSince = f.Now
	for _, s := range f.spokes {
		s.link.Status = v1alpha1.ServiceLinkStatus{}
	}
	f.get("b").report()
	if f.step() > 0 || !f.recheck.Equal(f.Now.Add(2*time.Minute)) {
		t.Fatalf("the import has %q, and the next decision is at %s", f.sources(), f.recheck)
	}
	f.Now = f.recheck
	if f.step(); f.sources() != "b" {
		t.Errorf("the import has %q", f.sources())
	}
}

func TestTheImportOfASingletonOutlivesItsLastExportForTenMinutes(t *testing.T) {
	f := newFleet()
	f.singleton = true
	f.settle()
	for _, s := range f.spokes {
		s.export = nil
	}
	if !f.settle() || f.sources() != "" || !f.recheck.Equal(f.Now.Add(10*time.Minute)) {
		t.Fatalf("the import has %q, and the next decision is at %s", f.sources(), f.recheck)
	}
	f.Now = f.recheck
	if !f.settle() || f.sources() != "no import" {
		t.Errorf("the import has %q", f.sources())
	}
}

func TestAClusterThatConfirmsNoEndedLinkGetsNoLinkForANewExport(t *testing.T) {
	f := newFleet()
	a := f.get("a")
	f.spokes = []*spoke{a}
	for _, step := range []struct {
		unconfirmed int
		linked      bool
	}{{v1alpha1.MaxIndexed, false}, {v1alpha1.MaxIndexed - 1, true}, {v1alpha1.MaxIndexed, true}} {
		a.unconfirmed = step.unconfirmed
		if f.settle(); (a.link != nil) != step.linked {
			t.Errorf("with %d unconfirmed links, the cluster's link is %+v", step.unconfirmed, a.link)
		}
	}
}

func TestSetsWithTheSamePortsAreJoined(t *testing.T) {
	f := newFleet()
	b := f.get("b")
	first := b.export.Endpoints
	b.serve("10.1.0.2", port("http", 80), port("http", 81))
	b.export.Endpoints = append(b.export.Endpoints, first...)
	f.settle()
	if got := f.imported().Sources[1].Endpoints; len(got) != 1 || len(got[0].Addresses) != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestAnImportHoldsAtMost5000EndpointsAndSomeOfEachCluster(t *testing.T) {
	f := newFleet()
	for _, name := range []string{"a", "b"} {
		set := &f.get(name).export.Endpoints[0]
		set.Addresses = slices.Repeat(set.Addresses, 4000)
	}
	f.settle()
	var counts []int
	for _, source := range f.imported().Sources {
		counts = append(counts, len(source.Endpoints[0].Addresses))
	}
	if diff := cmp.Diff([]int{1666, 1666, 1}, counts); diff != "" {
		t.Error(diff)
	}
}

func TestAClusterClaimsOnlyOrdinaryAddressesWithinItsRanges(t *testing.T) {
	ranges := &v1alpha1.Network{CIDRs: []string{"10.1.0.0/16", "fd00::/8", "127.0.0.0/8"}}
	for ip, want := range map[string][2]bool{
		"10.1.2.3": {true, true}, "fd00::1": {true, true}, "::ffff:10.1.2.3": {true, true}, "10.2.0.1": {true, false}, "2001:db8::1": {true, false},
		"127.0.0.1": {}, "::1": {}, "::ffff:127.0.0.1": {}, "169.254.169.254": {}, "fe80::1": {}, "fd00::1%eth0": {}, "0.0.0.0": {}, "224.0.0.1": {},
		"255.255.255.255": {}, "010.1.2.3": {}, "": {}, "example.com": {},
	} {
		_, anywhere := traffic.CheckIP(ip, nil)
		_, within := traffic.CheckIP(ip, ranges)
		if got := [2]bool{anywhere == nil, within == nil}; got != want {
			t.Errorf("%q: accepted without and with ranges: %v, want %v", ip, got, want)
		}
	}
}

// TestLinksComeToRestThroughAnyHistory also checks that a cluster which may serve is never left out while no other is listed, and
// that no link outlives the exports.
func TestLinksComeToRestThroughAnyHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFleet()
		f.settle()
		for range rapid.IntRange(1, 20).Draw(t, "events") {
			s := f.spokes[rapid.IntRange(0, 2).Draw(t, "cluster")]
			switch rapid.SampledFrom([]string{"outage", "wait", "leave", "pods", "close", "restart"}).Draw(t, "event") {
			case "outage":
				f.setReady(s.Name, !s.ready())
			case "wait":
				f.Now = f.Now.Add(rapid.SampledFrom([]time.Duration{10 * time.Second, 3 * time.Minute}).Draw(t, "period"))
			case "leave":
				s.leaving = !s.leaving
			case "pods":
				if s.serve("10.0.0.9", port("http", 80)); rapid.Bool().Draw(t, "down") {
					s.export.Endpoints = nil
				}
			case "close":
				s.closed = !s.closed
			case "restart":
				f.WatchedSince = f.Now
			}
			if !f.settle() {
				t.Fatalf("the links do not come to rest")
			}
			listed, anyEndpoints := strings.Fields(f.sources()), false
			for _, s := range f.spokes {
				serves := !s.closed && s.link != nil && s.link.Status.Export != nil && len(s.link.Status.Export.Endpoints) > 0
				anyEndpoints = anyEndpoints || serves
				if is := slices.Contains(listed, s.Name); (is && !serves) || (!is && serves && s.ready() && !s.leaving) {
					t.Fatalf("%s is listed: %t, but serves: %t", s.Name, is, serves)
				}
			}
			if anyEndpoints && (f.imported() == nil || len(listed) == 0) {
				t.Fatalf("the last cluster was dropped")
			}
		}
		for _, s := range f.spokes {
			s.export = nil
			f.setReady(s.Name, true)
		}
		if !f.settle() || slices.ContainsFunc(f.spokes, func(s *spoke) bool { return s.link != nil }) {
			t.Fatalf("a link is left")
		}
	})
}
