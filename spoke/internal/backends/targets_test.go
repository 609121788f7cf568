package backends

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
)

func TestATargetHasItsAddressesAndTheSharesServicesBehindIt(t *testing.T) {
	var objects []*unstructured.Unstructured
	const gateways = "apiVersion: gateway.networking.k8s.io/v1, "
	for _, manifest := range []string{
		`apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web}`,
		`apiVersion: v1, kind: Service, metadata: {name: web}, spec: {externalIPs: [192.0.2.9]}`,
		`apiVersion: v1, kind: Service, metadata: {name: admin}, spec: {externalIPs: [192.0.2.9]}, status: {loadBalancer: {ingress: [{ip: 192.0.2.1, hostname: a.example}]}}`,
		`apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName}`,
		`apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop}, status: {loadBalancer: {ingress: [{hostname: lb.example}]}}, spec: {rules: [{host: a},
		 {http: {paths: [{backend: {service: {name: web}}}, {backend: {service: {name: alias}}}, {backend: {service: {name: another-bundles}}}, {backend: {resource: {name: b}}}]}}]}`,
		gateways + `kind: Gateway, metadata: {name: shop}, status: {addresses: [{value: 192.0.2.2}, {type: Hostname, value: gw.example}, {type: NamedAddress, value: mine}]}`,
		gateways + `kind: HTTPRoute, metadata: {name: a}, spec: {parentRefs: [{name: shop}], rules: [{backendRefs: [{name: web}, {kind: ServiceImport, name: admin}]}]}`,
		gateways + `kind: GRPCRoute, metadata: {name: b}, spec: {parentRefs: [{name: other}], rules: [{backendRefs: [{name: admin}]}]}`,
	} {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte("{"+manifest+"}"), object); err != nil {
			t.Fatal(err)
		}
		object.SetNamespace("ns")
		objects = append(objects, object)
	}
	for target, want := range map[v1alpha1.DNSTarget]string{
		{Kind: "Service", Name: "web"}:   "[192.0.2.9] [ns/web]",
		{Kind: "Service", Name: "admin"}: "[192.0.2.1] [ns/admin]",
		{Kind: "Ingress", Name: "shop"}:  "[lb.example] [ns/web]",
		{Kind: "Gateway", Name: "shop"}:  "[192.0.2.2 gw.example] [ns/web]",
	} {
		if got := fmt.Sprint(describe(find(objects, target), objects)); got != want {
			t.Errorf("%v: got %s, want %s", target, got, want)
		}
	}
	if find(objects, v1alpha1.DNSTarget{Kind: "Gateway", Name: "shop", Namespace: "other"}) != nil {
		t.Error("found a target of another namespace")
	}
}
