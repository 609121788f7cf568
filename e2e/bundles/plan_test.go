package bundles_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

// part returns a ConfigMap of manifests, and the field of a bundle that names it.
func part(name, content string) (object, manifestsFrom string) {
	return flow.Object("v1", "ConfigMap", name, fmt.Sprintf("data: {all.yaml: %q}", content)), "manifestsFrom: [{kind: ConfigMap, name: " + name + "}]"
}

// tryPlan returns all that nave plan prints, and its exit code.
func tryPlan(s rig.Scene, documents ...string) string {
	page, err := s.TryNave(flow.Documents(documents...), "plan", "-f", "-")
	return fmt.Sprint(page, err)
}

func TestPlanRefusesWhatTheBuiltInTypesRefuse(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	const refused, fault = "exit status 2", "spec.replicas is text, but has to be a number: remove the quotes"
	quoted := deployment("web", flow.Pods("web:1"), "replicas: '2'")
	source, from := part("quoted", quoted)
	mended := "overrides: [{clusters: [" + eu + "], jsonPatch: [{op: replace, path: /spec/replicas, value: 2}]}]"
	app := flow.App("shop", flow.On(eu), flow.Components(flow.Component("main", flow.Pods("a:1"))), manifests(quoted))
	secret := tryPlan(s, flow.Object("v1", "Secret", "key", "data: {password: hunter2!}"))
	rig.Must(t,
		rig.Mentions(tryPlan(s, bundle("shop", manifests(quoted))), refused, "standard input, document 1: Bundle shop: on "+eu, "web", fault),
		rig.Mentions(tryPlan(s, source, bundle("shop", from)), refused, fault),
		rig.Mentions(tryPlan(s, app), refused, fault),
		rig.Mentions(tryPlan(s, bundle("shop", manifests(quoted), mended)), "exit status 1"),
		rig.Mentions(tryPlan(s, flow.Resource("Bundle", "shop", "placement: "+flow.On(eu, us), manifests(quoted), mended)), refused, "on "+us+", Deployment"),
		rig.Mentions(tryPlan(s, bundle("shop", manifests(flow.Object("v1", "ConfigMap", "page", "data: {port: 80}")))), refused, "port", "quotes"),
		rig.Mentions(secret, refused, "data[password] is not base64"), rig.Expect(!strings.Contains(secret, "hunter2"), "a Secret is quoted: %s", secret))

	// A file with only the part is checked for the bundle that names it.
	sound, _ := part("quoted", configMap("page", "a"))
	s.Apply(flow.Documents(sound, bundle("shop", from)))
	s.AwaitReady("bundle/shop")
	rig.Must(t, rig.Mentions(tryPlan(s, source), refused, fault))
}

func TestPlanWarnsOfRepeatedKeysAndUnknownFields(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	pods := flow.Pods("web:1", "env: [{name: MODE, value: a}, {name: MODE, value: b}]")
	rig.Must(t, rig.Mentions(tryPlan(s, bundle("shop", manifests(deployment("web", pods, "future: 1")))),
		"exit status 1", "repeats the name MODE of env[0]: the last one wins", "spec.future is an unknown field"))
}

func TestPlanTakesAFileThatMakesItsNamespace(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	// The namespace that stands in for the new one has an object of the same name.
	fresh := s.Namespace + "-new"
	s.In("default").Apply(configMap(fresh, "other"))
	in := ", namespace: " + fresh
	source, _ := part(fresh+in, configMap("page", "a"))
	file := []string{
		flow.Object("v1", "Namespace", fresh), source, flow.Object("v1", "Secret", "key"+in, "stringData: {key: hunter2}"),
		bundle("shop"+in, "manifestsFrom: [{kind: ConfigMap, name: "+fresh+"}]"),
		flow.App("shop"+in, flow.On(eu), flow.Components(flow.Component("web", flow.Pods("web:1", "envFrom: [{secretRef: {name: key}}]")))),
	}
	page := tryPlan(s.In(fresh), file...)
	rig.Must(t, rig.Mentions(page, "exit status 1", "bundle/shop in "+fresh+": new", "key: a", "create Secret", "create Deployment"),
		rig.Expect(!strings.Contains(page, "Stalled") && !strings.Contains(page, "hunter2"), "got %s", page))
	rig.Must(t, s.Absent(fresh, &corev1.Namespace{}),
		rig.Mentions(tryPlan(s.In(fresh), file[0], bundle("shop", "misspelt: 1")), "exit status 2", `unknown field "spec.misspelt"`),
		rig.Mentions(tryPlan(s.In(fresh), file[1:]...), "exit status 2", "`kubectl create namespace "+fresh+"`"))
}

func TestTheHubReadsAPartAsKubectlDoes(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	source, from := part("part", flow.Documents(flow.Object("v1", "ConfigMap", "page", "data: {key: b, key: c}")))
	s.Apply(flow.Documents(source, bundle("shop", from)))
	s.AwaitReady("bundle/shop")
	rig.Await(s.On(eu), "page", holds("c"))
}
