package services_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

func installExternalDNS(s rig.Scene) {
	s.T.Helper()
	definition, err := os.ReadFile("testdata/dnsendpoints.yaml")
	rig.Must(s.T, err)
	s.Apply(string(definition))
}

func grant(s rig.Scene, domains string) {
	s.T.Helper()
	s.Kubectl("annotate", "--overwrite", "namespace", s.Namespace, v1alpha1.AnnotationDomains+"="+domains)
}

// shop returns an App with a load balancer, and a name for it.
func shop(name, placement, dns string, replicas int) string {
	return flow.App(name, placement, "dns: ["+dns+"]",
		flow.Components(flow.Component("web", fmt.Sprint("replicas: ", replicas), "service: {type: LoadBalancer, ports: [{port: 80}]}", flow.Pods("web:1"))))
}

// awaitRecords waits until a name has some records, each as "TYPE TTL TARGET...".
func awaitRecords(s rig.Scene, hostname string, want ...string) (stored *unstructured.Unstructured) {
	s.T.Helper()
	rig.Eventually(s.T, func() error {
		stored = kube.Untyped(assignment.DNSEndpointKind)
		var endpoint assignment.DNSEndpoint
		if err := s.In(names.SystemNamespace).Fetch(assignment.DNSEndpointName(hostname), stored); err != nil {
			return err
		}
		rig.Must(s.T, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &endpoint))
		var got []string
		for _, entry := range endpoint.Spec.Endpoints {
			rig.Must(s.T, rig.Equal(hostname, entry.DNSName))
			got = append(got, fmt.Sprint(entry.Type, " ", entry.TTL, " ", strings.Join(entry.Targets, " ")))
		}
		return rig.Equal(want, got)
	})
	return stored
}

func TestANameNeedsItsDomainAndBelongsToOneResource(t *testing.T) {
	const hostname = "www.shop.example.com"
	s, rival := exposed(t), fleet.Scene(t)
	s.Kubectl("delete", "--ignore-not-found", "crd", "dnsendpoints.externaldns.k8s.io")
	entry := func(service string) string {
		return "{hostname: " + hostname + ", target: {kind: Service, name: " + service + "}}"
	}
	s.Apply(shop("shop", "{clusters: ["+prodA+"]}", entry("shop-wbe"), 1))
	grant(s, "hop.example.com")
	s.AwaitStalled("app/shop", "DomainNotGranted", v1alpha1.AnnotationDomains)
	grant(s, "example.org, shop.example.com")
	s.AwaitStalled("app/shop", "no kind DNSEndpoint")
	installExternalDNS(s)
	balance(s.On(prodA), "shop-web", "ip", "169.254.169.254")
	revision := s.AwaitStalled("app/shop", "has no Service shop-wbe on "+prodA).Revision
	s.Apply(shop("shop", "{clusters: ["+prodA+"]}", entry("shop-web"), 1))
	s.AwaitNotReady("app/shop", "AwaitingAddress", "169.254.169.254 is a loopback, link-local")
	balance(s.On(prodA), "shop-web", "ip", "203.0.113.1")
	status := s.AwaitReady("app/shop")
	rig.Must(t, rig.Equal(revision, status.Revision), rig.Equal([]v1alpha1.DNSStatus{{Hostname: hostname, Clusters: []string{prodA}}}, status.DNS))
	rig.Must(t, rig.Mentions(s.Nave("status", "app/shop"), hostname+"   "+prodA))

	// The hub is the one writer.
	s.Patch(awaitRecords(s, hostname, "A 60 203.0.113.1"), `{"spec":{"endpoints":[{"dnsName":"`+hostname+`","recordType":"A","targets":["203.0.113.99"]}]}}`)
	awaitRecords(s, hostname, "A 60 203.0.113.1")

	grant(rival, "example.com")
	rival.Apply(shop("rival", "{clusters: ["+prodB+"]}", entry("rival-web"), 1))
	balance(rival.On(prodB), "rival-web", "ip", "2001:db8::2")
	taken := rival.AwaitStalled("app/rival", "HostnameTaken")
	rig.Must(t, rig.Expect(!strings.Contains(taken.DNS[0].Message, s.Namespace), "the message names another tenant: %s", taken.DNS[0].Message))
	awaitRecords(s, hostname, "A 60 203.0.113.1")

	s.Apply(shop("shop", "{clusters: ["+prodA+"]}", "", 1))
	rival.AwaitReady("app/rival")
	awaitRecords(s, hostname, "AAAA 60 2001:db8::2")
	rig.Must(t, rig.Equal(0, len(s.AwaitReady("app/shop").DNS)))
	grant(rival, "")
	s.In(names.SystemNamespace).AwaitGone(hostname, kube.Untyped(assignment.DNSEndpointKind))
	grant(rival, "example.com")
	awaitRecords(s, hostname, "AAAA 60 2001:db8::2")
	rival.Kubectl("delete", "app", "rival")
	rig.Must(t, s.In(names.SystemNamespace).Absent(hostname, kube.Untyped(assignment.DNSEndpointKind)))
}

func TestANameFollowsTheHealthyClustersIsNeverEmptyAndADrainWaitsOutItsTTL(t *testing.T) {
	const hostname, ttl = "*.follow.example.com", 3 * time.Second
	s := exposed(t)
	installExternalDNS(s)
	grant(s, "follow.example.com")
	app := func(replicas int) string {
		return shop("shop", "{failover: {after: 1s}}", `{hostname: "`+hostname+`", ttl: 3s, target: {kind: Service, name: shop-web}}`, replicas)
	}
	s.Apply(app(1))
	for i, cluster := range fleet.Spokes() {
		balance(s.On(cluster), "shop-web", "ip", fmt.Sprint("203.0.113.", i+1))
	}
	awaitRecords(s, hostname, "A 3 203.0.113.1 203.0.113.2 203.0.113.3")
	back := s.Silence(canary)
	awaitRecords(s, hostname, "A 3 203.0.113.2 203.0.113.3")
	back()

	// The test plays external-dns, which says what it has read.
	read := func(stored *unstructured.Unstructured) {
		patch := fmt.Appendf(nil, `{"status":{"observedGeneration":%d}}`, stored.GetGeneration())
		rig.Must(t, s.Client().Status().Patch(t.Context(), stored, client.RawPatch(types.MergePatchType, patch)))
	}
	read(awaitRecords(s, hostname, "A 3 203.0.113.1 203.0.113.2 203.0.113.3"))
	writes, drain := s.On(prodA).Writes(), s.StartNave("drain", prodA)
	withdrawn := awaitRecords(s, hostname, "A 3 203.0.113.1 203.0.113.3")
	drain.AwaitLine("keeps its replicas until resolvers have dropped its address")
	// The wait is stored, and so outlasts the hub.
	s.Stop(testbed.Hub)()
	s.AwaitHeartbeats(prodA, 10)
	rig.Get[appsv1.Deployment](s.On(prodA), "shop-web")
	readAt := time.Now()
	read(withdrawn)
	rig.Must(t, rig.Expect(drain.AwaitExit() == 0, "the drain has failed:\n%s", drain.Printed()))
	removal := deleted(writes(), s, "deployments")[0].Received
	rig.Must(t, rig.Expect(removal.After(readAt.Add(ttl)), "the pods went %s after external-dns had read the change", removal.Sub(readAt)))

	s.Apply(app(0))
	rig.Await(s, "shop", func(app *v1alpha1.App) error {
		return rig.Mentions(app.Status.DNS[0].Message, "keeps its last addresses")
	})
	rig.Must(t, rig.Mentions(s.In(names.SystemNamespace).Kubectl("get", "dnsendpoint", withdrawn.GetName(), "-o", "jsonpath={.spec.endpoints[0].targets}"), "203.0.113."))
}

func TestAnIngressCountsOnlyWhereItsBackendHasPodsAndHostNamesGiveOneCNAME(t *testing.T) {
	const hostname = "ingress.example.net"
	s := exposed(t)
	installExternalDNS(s)
	grant(s, "example.net")
	app := func(overrides string) string {
		return flow.App("shop", "{clusters: ["+prodA+", "+prodB+"]}", "overrides: ["+overrides+"]",
			"dns: [{hostname: "+hostname+", ttl: 30, target: {kind: Ingress, name: shop}}]",
			"manifests: [{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop}, spec: {defaultBackend: {service: {name: shop-web, port: {number: 80}}}}}]",
			flow.Components(flow.Component("web", "service: {ports: [{port: 80}]}", flow.Pods("web:1")), flow.Component("worker", flow.Pods("worker:1"))))
	}
	s.Apply(app("{clusters: [" + prodA + "], merge: {components: [{name: web, replicas: 0}]}}"))
	for _, cluster := range []string{prodA, prodB} {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"status":{"loadBalancer":{"ingress":[{"hostname":"`+cluster+`.elb.example.com"}]}}}`))
		rig.Must(t, s.On(cluster).Client().Status().Patch(t.Context(), rig.Await[networkingv1.Ingress](s.On(cluster), "shop"), patch))
	}
	awaitRecords(s, hostname, "CNAME 30 "+prodB+".elb.example.com")
	s.Apply(app(""))
	rig.Await(s, "shop", func(app *v1alpha1.App) error { return rig.Mentions(fmt.Sprint(app.Status.DNS), prodA+" stands by") })
	awaitRecords(s, hostname, "CNAME 30 "+prodB+".elb.example.com")
}
