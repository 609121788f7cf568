package services_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/pkg/names"
)

func TestNothingIsExposedUntilAnAdminSaysSoAndThenEveryOpenNamespaceImports(t *testing.T) {
	s := fleet.Scene(t)
	for _, cluster := range fleet.Spokes() {
		setSpec(s, cluster, "null")
	}
	s.Apply(s.Sample("app-exported.yaml"))
	revision := s.AwaitReady("app/stock", "is not exported, since the SpokeCluster has no spec.network").Revision
	awaitExport(s.On(prodA), "stock-api", "Ready", metav1.ConditionFalse, "NotExposed", "spec.network.expose")
	rig.Must(t, rig.Equal(1, len(services(s.On(prodA)))))

	setSpec(s, prodA, nodePorts)
	setSpec(s, prodB, nodePorts)
	awaitSources(s.On(prodB), "stock-api", prodA, prodB)
	rig.Must(t, s.Mailbox(canary).Absent(names.ServiceLink(s.Namespace, "stock-api"), &v1alpha1.ServiceLink{}))

	open(s.On(canary))
	imported := awaitSources(s.On(canary), "stock-api", prodA, prodB)
	want := map[string][]string{}
	for _, cluster := range []string{prodA, prodB} {
		port := services(s.On(cluster))["export"].Spec.Ports[0].NodePort
		want[cluster] = []string{fmt.Sprint("192.0.2.1:", port), fmt.Sprint("192.0.2.2:", port)}
	}
	derived := services(s.On(canary))["import"]
	rig.Must(t, rig.Equal(derived.Spec.ClusterIPs, imported.Spec.IPs), rig.Equal(want, borrowed(s.On(canary), derived.Name)), rig.Equal(want, borrowed(s.On(canary), "stock-api")))
	// An exporter reaches its own pods directly, and its own Service leads nowhere else.
	rig.Eventually(t, func() error {
		want[prodA] = []string{s.On(prodA).Pods(rig.Of("api"))[0].Status.PodIP + ":8080"}
		return errors.Join(rig.Equal(want, borrowed(s.On(prodA), derived.Name)), rig.Equal(0, len(borrowed(s.On(prodA), "stock-api"))))
	})
	rig.Must(t, rig.Equal(revision, s.AwaitReady("app/stock").Revision))

	setSpec(s, prodA, "null")
	awaitSources(s.On(canary), "stock-api", prodB)
	rig.Eventually(t, func() error {
		return rig.Expect(services(s.On(prodA))["export"] == nil, "the node ports are still open")
	})

	s.Kubectl("delete", "app", "stock")
	for _, cluster := range fleet.Spokes() {
		s.Mailbox(cluster).AwaitGone(names.ServiceLink(s.Namespace, "stock-api"), &v1alpha1.ServiceLink{})
		rig.Must(t, s.On(cluster).Absent("stock-api", &mcs.ServiceImport{}))
		rig.Eventually(t, func() error {
			return rig.Equal(0, len(services(s.On(cluster)))+len(borrowed(s.On(cluster), "stock-api")))
		})
		s.On(cluster).In(names.SystemNamespace).AwaitGone("service."+names.ServiceLink(s.Namespace, "stock-api"), &corev1.ConfigMap{})
	}
}

func TestPodChurnCostsTheHubNothingBehindNodePortsOrALoadBalancerAndIsPacedForPods(t *testing.T) {
	s := exposed(t)
	setSpec(s, prodB, `{"expose":"LoadBalancer","loadBalancer":{"annotations":{"example.com/internal":"true"},"sourceRanges":["10.0.0.0/8"]}}`)
	s.Apply(stock("{clusterSelector: {matchLabels: {tier: prod}}}", 3))
	awaitExport(s.On(prodB), "stock-api", "Ready", metav1.ConditionFalse, "Pending", "waiting for the load balancer")
	balancer := services(s.On(prodB))["export"]
	rig.Must(t, rig.Equal("true", balancer.Annotations["example.com/internal"]), rig.Equal([]string{"10.0.0.0/8"}, balancer.Spec.LoadBalancerSourceRanges))
	balance(s.On(prodB), balancer.Name, "ip", "198.51.100.7")
	awaitSources(s.On(canary), "stock-api", prodA, prodB)
	rig.Must(t, rig.Equal([]string{"198.51.100.7:80"}, borrowed(s.On(canary), "stock-api")[prodB]))
	s.AwaitReady("app/stock")

	// churn replaces a pod, and waits until the Service has the new one.
	churn := func(cluster string) {
		spoke := s.On(cluster)
		old := spoke.Pods(rig.Of("api"))[0]
		spoke.Delete(&old)
		spoke.AwaitGone(old.Name, &corev1.Pod{})
		rig.Eventually(t, func() error {
			return rig.Equal(podsOf(spoke), borrowed(spoke, services(spoke)["import"].Name)[cluster])
		})
	}
	written, spokeWrites := linkWrites(s), s.On(canary).Writes()
	for range 4 {
		churn(prodA)
		churn(prodB)
	}
	s.AwaitHeartbeats(prodA, 2)
	rig.Must(t, rig.Equal(0, written()), rig.Equal(0, len(slices.DeleteFunc(spokeWrites(), func(w rig.Write) bool { return w.ObjectRef.Namespace != s.Namespace }))))

	setSpec(s, prodA, `{"expose":"Pods"}`)
	rig.Eventually(t, func() error { return rig.Equal(podsOf(s.On(prodA)), borrowed(s.On(canary), "stock-api")[prodA]) })
	rig.Must(t, rig.Expect(services(s.On(prodA))["export"] == nil, "the node ports are still open"))
	writes, began := s.Writes(), time.Now()
	for range 10 {
		churn(prodA)
	}
	rig.Eventually(t, func() error { return rig.Equal(podsOf(s.On(prodA)), borrowed(s.On(canary), "stock-api")[prodA]) })
	reports := slices.DeleteFunc(writes(), func(w rig.Write) bool {
		return w.ObjectRef.Resource != "servicelinks" || w.ObjectRef.Subresource != "status"
	})
	allowed := 3 + int(time.Since(began)/(5*time.Second))
	rig.Must(t, rig.Expect(len(reports) <= allowed, "the agent reported %d times, and may %d times", len(reports), allowed))
}

// podsOf returns the endpoints of three ready pods, or nothing.
func podsOf(spoke rig.Scene) (endpoints []string) {
	for _, pod := range spoke.Pods(rig.Of("api")) {
		endpoints = append(endpoints, pod.Status.PodIP)
	}
	slices.Sort(endpoints)
	if len(endpoints) != 3 || endpoints[0] == "" {
		return []string{"the pods are not all ready"}
	}
	for i := range endpoints {
		endpoints[i] += ":8080"
	}
	return endpoints
}

func TestASpokeClaimsNoAddressOutsideItsRangesAndNoNamespaceThatItDoesNotAdmit(t *testing.T) {
	s := exposed(t)
	setSpec(s, prodB, `{"expose":"NodePort","cidrs":["192.0.2.2/32"]}`)
	s.Apply(stock("{clusters: ["+prodA+", "+prodB+"]}", 1))
	awaitSources(s.On(canary), "stock-api", prodA, prodB)
	rig.Must(t, rig.Equal(1, len(borrowed(s.On(canary), "stock-api")[prodB])))

	setSpec(s, prodB, `{"expose":"NodePort","cidrs":["10.9.0.0/16"]}`)
	awaitSources(s.On(canary), "stock-api", prodA)
	s.AwaitNotReady("app/stock", prodB, "192.0.2.1 is outside the SpokeCluster's spec.network.cidrs")

	// An agent that lies is played by the test.
	setSpec(s, prodB, nodePorts)
	awaitSources(s.On(canary), "stock-api", prodA, prodB)
	name := names.ServiceLink(s.Namespace, "stock-api")
	restart := s.Stop(prodB)
	lie := `[{"op":"replace","path":"/status/export/endpoints/0/addresses","value":[{"ip":"127.0.0.1"},{"ip":"169.254.169.254"},{"ip":"::ffff:127.0.0.1"},{"ip":"192.0.2.9"}]}]`
	rig.Must(t, s.Client().Status().Patch(t.Context(), rig.Get[v1alpha1.ServiceLink](s.Mailbox(prodB), name), client.RawPatch(types.JSONPatchType, []byte(lie))))
	rig.Eventually(t, func() error {
		got := borrowed(s.On(canary), "stock-api")[prodB]
		return rig.Expect(len(got) == 1 && strings.HasPrefix(got[0], "192.0.2.9:"), "the importer has %v", got)
	})
	setSpec(s, prodB, nodePorts, `"namespaceSelector":{"matchLabels":{"team":"other"}}`)
	awaitSources(s.On(canary), "stock-api", prodA)
	link := rig.Await(s.Mailbox(prodB), name, func(link *v1alpha1.ServiceLink) error {
		return rig.Equal(v1alpha1.ExportRefused, link.Spec.Export.State)
	})
	rig.Must(t, rig.Expect(link.Spec.Import == nil, "a cluster that does not admit the namespace is told of its endpoints"))
	restart()
	s.On(prodB).AwaitGone("stock-api", &mcs.ServiceImport{})
	s.On(prodB).AwaitGone("stock-api", &appsv1.Deployment{})
	s.AwaitCluster(prodB, metav1.ConditionTrue)
}

// hello returns a Service and its export, as somebody would apply them on a spoke.
func hello(ports string, exportSpec string) string {
	return `{apiVersion: v1, kind: Service, metadata: {name: hello}, spec: {selector: {app: hello}, ports: ` + ports + `}}
---
{apiVersion: v1, kind: Pod, metadata: {name: hello, labels: {app: hello}}, spec: {containers: [{name: main, image: "hello:1"}]}}
---
{apiVersion: multicluster.x-k8s.io/v1beta1, kind: ServiceExport, metadata: {name: hello}, spec: ` + exportSpec + `}`
}

func applyOnSpoke(spoke rig.Scene, manifests string) {
	spoke.T.Helper()
	// The CRD and the namespace's ServiceAccount may be on their way.
	rig.Eventually(spoke.T, func() error {
		_, err := spoke.TryKubectl(manifests, "apply", "-f", "-")
		return err
	})
}

func TestExportsMadeOnSpokesAreMergedAndAConflictShowsOnBoth(t *testing.T) {
	// The hub has no such namespace.
	s := fleet.Scene(t)
	s = s.In(s.Namespace + "-spokes")
	for _, cluster := range fleet.Spokes() {
		setSpec(s, cluster, nodePorts)
		open(s.On(cluster))
	}
	applyOnSpoke(s.On(prodA), hello("[{name: http, port: 80}]", "{exportedLabels: {team: a}}"))
	awaitSources(s.On(prodB), "hello", prodA)
	standIn := rig.Await[corev1.Service](s.On(prodB), "hello")

	// kubectl applies this over the stand-in, which becomes the user's own.
	applyOnSpoke(s.On(prodB), hello("[{name: http, port: 80}, {name: admin, port: 90}]", "{exportedLabels: {team: b}}"))
	for _, cluster := range []string{prodA, prodB} {
		awaitExport(s.On(cluster), "hello", "Conflict", metav1.ConditionTrue, "LabelsConflict,PortConflict", "the oldest, on "+prodA)
	}
	imported := awaitSources(s.On(canary), "hello", prodA, prodB)
	rig.Must(t, rig.Equal("a", imported.Labels["team"]), rig.Equal(2, len(imported.Spec.Ports)))

	// nave does not move such work, so a drain withdraws it at once, unless it is the last.
	s.Nave("drain", prodA)
	awaitSources(s.On(canary), "hello", prodB)
	s.On(prodB).Kubectl("delete", "serviceexport", "hello")
	awaitSources(s.On(canary), "hello", prodA)
	awaitExport(s.On(prodA), "hello", "Conflict", metav1.ConditionFalse)

	s.On(canary).Kubectl("label", "namespace", s.Namespace, v1alpha1.LabelPlainNames+"=false")
	s.On(canary).AwaitGone("hello", &corev1.Service{})
	s.On(prodA).Kubectl("label", "namespace", s.Namespace, v1alpha1.LabelTenant+"-")
	awaitExport(s.On(prodA), "hello", "Ready", metav1.ConditionFalse, "not open to nave")
	for _, cluster := range fleet.Spokes() {
		s.On(cluster).AwaitGone("hello", &mcs.ServiceImport{})
	}
	kept := rig.Get[corev1.Service](s.On(prodB), "hello")
	rig.Must(t, rig.Equal(standIn.UID, kept.UID), rig.Equal(0, len(kept.OwnerReferences)))
}

func TestABundleExportsAHeadlessServiceByItsPods(t *testing.T) {
	s := exposed(t)
	s.Apply(`{apiVersion: nave.dev/v1alpha1, kind: Bundle, metadata: {name: db}, spec: {placement: {clusters: [` + prodA + `]}, manifests: [
  {apiVersion: v1, kind: Service, metadata: {name: db}, spec: {clusterIP: None, selector: {app: db}, ports: [{port: 5432}]}},
  {apiVersion: multicluster.x-k8s.io/v1alpha1, kind: ServiceExport, metadata: {name: db}},
  {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {serviceName: db, selector: {matchLabels: {app: db}},
    template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: "db:1"}]}}}}]}}`)
	s.AwaitNotReady("bundle/db", "headless", "Pods or LoadBalancer")
	setSpec(s, prodA, `{"expose":"Pods"}`)
	s.AwaitReady("bundle/db")
	imported := awaitSources(s.On(canary), "db", prodA)
	var list discoveryv1.EndpointSliceList
	rig.Must(t, s.On(canary).Client().List(t.Context(), &list, client.InNamespace(s.Namespace), client.MatchingLabels{mcs.LabelServiceName: "db", mcs.LabelSourceCluster: prodA}))
	rig.Must(t, rig.Equal(mcs.Headless, imported.Spec.Type), rig.Equal(0, len(imported.Spec.IPs)), rig.Equal(1, len(list.Items)))
	rig.Must(t, rig.Equal("db-0", *list.Items[0].Endpoints[0].Hostname), rig.Equal(corev1.ClusterIPNone, rig.Get[corev1.Service](s.On(canary), "db").Spec.ClusterIP))

	// A resource's own Service of another shape replaces the stand-in, and is not given the other cluster's endpoints for good.
	s.Apply(`{apiVersion: nave.dev/v1alpha1, kind: Bundle, metadata: {name: own}, spec: {placement: {clusters: [` + canary + `]}, manifests: [
  {apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {app: own}, ports: [{port: 5432}]}},
  {apiVersion: v1, kind: Pod, metadata: {name: own, labels: {app: own}}, spec: {containers: [{name: main, image: "db:1"}]}}]}}`)
	s.AwaitReady("bundle/own")
	rig.Eventually(t, func() error { return rig.Equal(0, len(borrowed(s.On(canary), "db"))) })
	s.Kubectl("delete", "bundle", "own")
	rig.Await(s.On(canary), "db", func(service *corev1.Service) error { return rig.Equal(corev1.ClusterIPNone, service.Spec.ClusterIP) })
}

func TestAServiceThatSomebodyAppliesOverAStandInIsTheirOwn(t *testing.T) {
	s := exposed(t)
	s.Apply(stock("{clusters: ["+prodA+"]}", 1))
	for cluster, apply := range map[string]struct{ spec, serverSide string }{
		canary: {"{type: ExternalName, externalName: stock.example.com}", "false"},
		prodB:  {"{ports: [{port: 80, targetPort: 9}]}", "true"},
	} {
		spoke := s.On(cluster)
		awaitBorrowed(spoke, "stock-api", prodA)
		_, err := spoke.TryKubectl("{apiVersion: v1, kind: Service, metadata: {name: stock-api}, spec: "+apply.spec+"}",
			"apply", "--server-side="+apply.serverSide, "--force-conflicts="+apply.serverSide, "-f", "-")
		rig.Must(t, err)
		awaitBorrowed(spoke, "stock-api")
		own := rig.Await(spoke, "stock-api", func(service *corev1.Service) error { return rig.Equal(0, len(service.OwnerReferences)) })
		rig.Must(t, rig.Expect(own.Spec.ExternalName != "" || own.Spec.Ports[0].TargetPort.IntVal == 9, "the agent has changed it back: %+v", own.Spec))
	}
}

func TestAnImporterThatRefusesAChangeOfItsServicesStillFollowsTheClusters(t *testing.T) {
	s := exposed(t)
	importer := s.On(canary)
	applyOnSpoke(s.On(prodA), hello("[{name: http, port: 80}]", "{}"))
	awaitSources(importer, "hello", prodA)
	rig.Await[corev1.Service](importer, "hello")
	derived := services(importer)["import"].Name

	lift := importer.Deny("services", "no Service changes here")
	applyOnSpoke(s.On(prodB), hello("[{name: http, port: 80}, {name: admin, port: 90}]", "{}"))
	rig.Await(importer, "hello", func(imported *mcs.ServiceImport) error {
		return rig.Mentions(fmt.Sprint(imported.Status.Conditions), "Refused", "no Service changes here")
	})
	s.On(prodA).Kubectl("delete", "serviceexport", "hello")
	awaitBorrowed(importer, derived, prodB)
	awaitBorrowed(importer, "hello", prodB)
	lift()
	rig.Must(t, rig.Equal(2, len(awaitSources(importer, "hello", prodB).Spec.Ports)))
}

func TestNoTenantExportsTheAPIServer(t *testing.T) {
	spoke := exposed(t).On(prodA).In(metav1.NamespaceDefault)
	applyOnSpoke(spoke, "{apiVersion: multicluster.x-k8s.io/v1beta1, kind: ServiceExport, metadata: {name: kubernetes}}")
	awaitExport(spoke, "kubernetes", "Ready", metav1.ConditionFalse, "API server cannot be exported")
	rig.Must(t, rig.Equal(1, len(services(spoke))))
	spoke.Kubectl("delete", "serviceexport", "kubernetes")
}
