// Package bundles_test runs Bundles and ClusterBundles on real API servers, with simulated nodes.
package bundles_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

const (
	eu = "spoke-1"
	us = "spoke-2"

	// noStatus is for a Widget whose operator the test does not play.
	noStatus = "nave.dev/no-status: 'true'"
)

var fleet rig.Fleet

func TestMain(m *testing.M) {
	rig.Main(m, testbed.Options{Spokes: 2}, &fleet)
}

// bundle returns a Bundle on the cluster eu.
func bundle(name string, spec ...string) string {
	return flow.Resource("Bundle", name, append(spec, "placement: "+flow.On(eu))...)
}

// applyClusterBundle applies the test's one ClusterBundle, on the cluster eu, and returns it as KIND/NAME.
func applyClusterBundle(s rig.Scene, spec ...string) string {
	s.T.Helper()
	s.Apply(flow.Resource("ClusterBundle", s.Namespace, append(spec, "placement: "+flow.On(eu))...))
	s.T.Cleanup(func() {
		object := &v1alpha1.ClusterBundle{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
		rig.Must(s.T, client.IgnoreNotFound(s.Client().Delete(context.WithoutCancel(s.T.Context()), object)))
	})
	return "clusterbundle/" + s.Namespace
}

func manifests(each ...string) string {
	return flow.List("manifests", each...)
}

func configMap(name, value string) string {
	return flow.Object("v1", "ConfigMap", name, "data: {key: '"+value+"'}")
}

func deployment(name, template string, spec ...string) string {
	const labels = "{labels: {"
	if !strings.Contains(template, labels) {
		template = strings.Replace(template, "{spec:", "{metadata: {labels: {}}, spec:", 1)
	}
	label, _, _ := strings.Cut(name, ",")
	template = strings.Replace(template, labels, labels+"app: "+label+", ", 1)
	return flow.Object("apps/v1", "Deployment", name, "spec: "+flow.Map(append(spec, "selector: {matchLabels: {app: "+label+"}}", template)...))
}

func job(name, template string, spec ...string) string {
	template = strings.Replace(template, "spec: {containers", "spec: {restartPolicy: Never, containers", 1)
	return flow.Object("batch/v1", "Job", name, "spec: "+flow.Map(append(spec, template)...))
}

func holds(value string) func(*corev1.ConfigMap) error {
	return func(c *corev1.ConfigMap) error { return rig.Equal(value, c.Data["key"]) }
}

// group is the API group of a test's own kind, Widget.
func group(s rig.Scene) string {
	return s.Namespace + ".example.com"
}

func widgetCRD(s rig.Scene) string {
	return flow.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets."+group(s), fmt.Sprintf(`spec: {
  group: %s, scope: Namespaced, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, subresources: {status: {}},
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}`, group(s)))
}

// widgetRole returns a ClusterRole over Widgets that has a label.
func widgetRole(s rig.Scene, label string) string {
	return flow.Object("rbac.authorization.k8s.io/v1", "ClusterRole", s.Namespace+", labels: {"+label+": 'true'}",
		"rules: [{apiGroups: ["+group(s)+"], resources: [widgets, widgets/status], verbs: ['*']}]")
}

func widget(s rig.Scene, name string, spec ...string) string {
	return flow.Object(group(s)+"/v1", "Widget", name+", namespace: "+s.Namespace, "spec: "+flow.Map(spec...))
}

func awaitWidget(s rig.Scene, name string) *unstructured.Unstructured {
	s.T.Helper()
	found := &unstructured.Unstructured{Object: map[string]any{"apiVersion": group(s) + "/v1", "kind": "Widget"}}
	rig.Eventually(s.T, func() error { return s.Fetch(name, found) })
	return found
}

// operate writes a Widget's status, as its operator would.
func operate(s rig.Scene, name, status string) {
	s.T.Helper()
	awaitWidget(s, name)
	s.Kubectl("patch", "widgets."+group(s), name, "--subresource=status", "--type=merge", "-p", `{"status":`+status+`}`)
}
