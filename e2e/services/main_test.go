// Package services_test exports Services and publishes names on real API servers. No packet moves here; e2e/kind does that. Each
// test sets the SpokeClusters that it needs, so they run one at a time.
package services_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

// The fleet: canary has tier=canary, and the two others tier=prod.
const (
	canary = "spoke-1"
	prodA  = "spoke-2"
	prodB  = "spoke-3"

	nodePorts = `{"expose":"NodePort"}`
)

var fleet rig.Fleet

func TestMain(m *testing.M) {
	rig.Main(m, rig.Brisk(3), &fleet)
}

// setSpec replaces a SpokeCluster's spec with one that has a network, which may be null, and further fields.
func setSpec(s rig.Scene, cluster, network string, fields ...string) {
	s.T.Helper()
	spec := strings.Join(append(fields, `"network":`+network), ",")
	patch := client.RawPatch(types.JSONPatchType, []byte(`[{"op":"add","path":"/spec","value":{`+spec+`}}]`))
	rig.Must(s.T, fleet.Client(testbed.Hub).Patch(context.WithoutCancel(s.T.Context()), &v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: cluster}}, patch))
}

// exposed returns a scene on a fleet of plain clusters that expose node ports, with its namespace open on all of them.
func exposed(t *testing.T) rig.Scene {
	t.Helper()
	s := fleet.Scene(t)
	for _, cluster := range fleet.Spokes() {
		setSpec(s, cluster, nodePorts)
		open(s.On(cluster))
	}
	return s
}

func open(spoke rig.Scene) {
	spoke.T.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: spoke.Namespace, Labels: map[string]string{v1alpha1.LabelTenant: "true"}}}
	rig.Must(spoke.T, spoke.Client().Create(spoke.T.Context(), namespace))
}

// stock returns an App whose component exports the Service stock-api.
func stock(placement string, replicas int, fields ...string) string {
	fields = append(fields, fmt.Sprint("replicas: ", replicas), "export: true", "service: {ports: [{port: 80, targetPort: 8080}]}")
	if !slices.ContainsFunc(fields, func(field string) bool { return strings.HasPrefix(field, "template:") }) {
		fields = append(fields, flow.Pods("api:1"))
	}
	return flow.App("stock", placement, flow.Components(flow.Component("api", fields...)))
}

// borrowed returns, by cluster, the ADDRESS:PORT pairs that the agent has put behind a Service of the spoke.
func borrowed(spoke rig.Scene, service string) map[string][]string {
	spoke.T.Helper()
	var list discoveryv1.EndpointSliceList
	rig.Must(spoke.T, spoke.Client().List(spoke.T.Context(), &list, client.InNamespace(spoke.Namespace),
		client.MatchingLabels{discoveryv1.LabelServiceName: service, discoveryv1.LabelManagedBy: "nave.dev"}))
	found := map[string][]string{}
	for _, slice := range list.Items {
		cluster := fleet.Spokes()[slices.IndexFunc(fleet.Spokes(), func(name string) bool { return strings.Contains(slice.Name, name) })]
		for _, endpoint := range slice.Endpoints {
			found[cluster] = append(found[cluster], fmt.Sprint(endpoint.Addresses[0], ":", *slice.Ports[0].Port))
		}
	}
	return found
}

// awaitBorrowed waits until a Service of the spoke has the endpoints of exactly some clusters.
func awaitBorrowed(spoke rig.Scene, service string, clusters ...string) {
	spoke.T.Helper()
	rig.Eventually(spoke.T, func() error { return rig.Equal(clusters, slices.Sorted(maps.Keys(borrowed(spoke, service)))) })
}

// awaitSources waits until a spoke's ServiceImport lists some clusters.
func awaitSources(spoke rig.Scene, service string, want ...string) *mcs.ServiceImport {
	spoke.T.Helper()
	return rig.Await(spoke, service, func(imported *mcs.ServiceImport) error {
		var got []string
		for _, source := range imported.Status.Clusters {
			got = append(got, source.Cluster)
		}
		return errors.Join(rig.Equal(want, got), rig.Expect(meta.IsStatusConditionTrue(imported.Status.Conditions, "Ready"), "the import is not Ready: %+v", imported.Status))
	})
}

// awaitExport waits until a condition of a spoke's ServiceExport has a status, and mentions the words in its reason or message.
func awaitExport(spoke rig.Scene, service, kind string, status metav1.ConditionStatus, words ...string) {
	spoke.T.Helper()
	rig.Await(spoke, service, func(export *mcs.ServiceExport) error {
		condition := meta.FindStatusCondition(export.Status.Conditions, kind)
		if condition == nil || condition.Status != status {
			return fmt.Errorf("want %s=%s on %s, got %+v", kind, status, spoke.Cluster, export.Status.Conditions)
		}
		return rig.Mentions(condition.Reason+": "+condition.Message, words...)
	})
}

// services returns a spoke's Services by the role in their names, and the others by name.
func services(spoke rig.Scene) map[string]*corev1.Service {
	spoke.T.Helper()
	var list corev1.ServiceList
	rig.Must(spoke.T, spoke.Client().List(spoke.T.Context(), &list, client.InNamespace(spoke.Namespace)))
	found := map[string]*corev1.Service{}
	for i, service := range list.Items {
		role, _, _ := strings.Cut(strings.TrimPrefix(service.Name, service.Labels[v1alpha1.LabelService]+"-"), "-")
		if role != "export" && role != "import" {
			role = service.Name
		}
		found[role] = &list.Items[i]
	}
	return found
}

// balance plays the cloud, and gives a Service's load balancer an address.
func balance(spoke rig.Scene, service, field, address string) {
	spoke.T.Helper()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"loadBalancer":{"ingress":[{%q:%q}]}}}`, field, address))
	rig.Must(spoke.T, spoke.Client().Status().Patch(spoke.T.Context(), rig.Await[corev1.Service](spoke, service), patch))
}

// linkWrites returns a function that counts the writes of the namespace's ServiceLinks since this call.
func linkWrites(s rig.Scene) func() int {
	writes := s.On(testbed.Hub).Writes()
	return func() int {
		return len(slices.DeleteFunc(writes(), func(w rig.Write) bool {
			return w.ObjectRef.Resource != "servicelinks" || !strings.HasPrefix(w.ObjectRef.Name, s.Namespace+".")
		}))
	}
}
