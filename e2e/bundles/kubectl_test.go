package bundles_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestARepeatedVariableIsAppliedWithKubectlsWarning(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(bundle("site", manifests(deployment("web", flow.Pods("web:1", "env: [{name: MODE, value: a}, {name: MODE, value: b}]")))))
	s.AwaitReady("bundle/site")
	rig.Must(t, environment("MODE=a", "MODE=b")(rig.Get[appsv1.Deployment](s.On(eu), "web")))
	s.AwaitEvents("AppliedWithWarning", "MODE")
}

func TestAPortWithAnEmptyProtocolIsOnePortAndAServiceThatStaysHeadlessSaysSo(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	service := func(metadata, spec string) string {
		return flow.Object("v1", "Service", "web"+metadata, "spec: {ports: [{port: 80, protocol: ''}]"+spec+"}")
	}
	for _, image := range []string{"web:1", "web:2"} {
		s.Apply(bundle("site", manifests(deployment("web", flow.Pods(image, "ports: [{containerPort: 80, protocol: ''}]"), "replicas: 0"), service("", ", clusterIP: None"))))
		s.AwaitReady("bundle/site")
	}
	rig.Must(t, rig.Equal(1, len(rig.Get[appsv1.Deployment](spoke, "web").Spec.Template.Spec.Containers[0].Ports)))

	s.Apply(bundle("site", manifests(service("", ""))))
	s.AwaitStalled("bundle/site", "ImmutableField", "spec.clusterIP")
	s.Apply(bundle("site", manifests(service(", annotations: {nave.dev/recreate: 'true'}", ""))))
	s.AwaitReady("bundle/site")
	rig.Must(t, rig.Expect(rig.Get[corev1.Service](spoke, "web").Spec.ClusterIP != corev1.ClusterIPNone, "the Service is still headless"))
}

func TestARefusalNamesEveryUnknownField(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(bundle("site", manifests(deployment("web", flow.Pods("web:1"), "foo: 1", "bar: 1", "baz: 1"))))
	s.AwaitStalled("bundle/site", "Invalid", "spec.foo", "spec.bar", "spec.baz")
}

func TestAResourceMovesToANewVersionWhileItsOperatorWritesTheOld(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	schema := func(more string) string {
		return "{type: object, properties: {status: {type: object, properties: {phase: {type: string}}}, spec: {type: object, properties: {size: {type: integer}" + more + "}}}}"
	}
	old := func(storage string) string {
		return version("v1beta1", schema(""), "subresources: {status: {}}", "storage: "+storage)
	}
	send := func(at string, size int, versions ...string) {
		applyClusterBundle(s, manifests(gadgetCRD(s, versions...),
			flow.Object(group(s)+"/"+at, "Gadget", "one, namespace: "+s.Namespace+", annotations: {"+noStatus+"}", fmt.Sprintf("spec: {size: %d}", size))))
		gadget := &unstructured.Unstructured{Object: map[string]any{"apiVersion": group(s) + "/" + at, "kind": "Gadget"}}
		rig.Eventually(t, func() error {
			err := spoke.Fetch("one", gadget)
			got, _, _ := unstructured.NestedInt64(gadget.Object, "spec", "size")
			return rig.Expect(err == nil && got == int64(size), "want the size %d, got %d (%v)", size, got, err)
		})
		spoke.Kubectl("patch", "gadgets.v1beta1."+group(s), "one", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(`{"status":{"phase":"saw-%d"}}`, size))
	}
	send("v1beta1", 1, old("true"))
	for size := 2; size <= 4; size++ {
		send("v1", size, old("false"), version("v1", schema(", policy: {type: string, default: deny}"), "subresources: {status: {}}", "storage: true"))
	}
	s.AwaitReady("clusterbundle/" + s.Namespace)
}
