package typecheck

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"nave.dev/nave/pkg/manifest"
)

func inspect(t *testing.T, text string) Findings {
	t.Helper()
	objects, err := new(manifest.Reader).Read("in", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return Inspect(objects[0].Unstructured)
}

func object(apiVersion, kind, fields string) string {
	return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: a}, " + fields + "}"
}

func container(fields string) string {
	return object("v1", "Pod", "spec: {containers: [{name: c, "+fields+"}]}")
}

func TestWhatTheTypesRefuseIsAFaultWithItsFieldAndNextStep(t *testing.T) {
	for text, want := range map[string]string{
		object("apps/v1", "Deployment", `spec: {replicas: "2"}`):        "spec.replicas is text, but has to be a number: remove the quotes",
		object("apps/v1", "Deployment", "spec: {replicas: 1.5}"):        "spec.replicas is not a whole number",
		object("apps/v1", "Deployment", "spec: {replicas: 3000000000}"): "spec.replicas is not a whole number of 32 bits",
		object("apps/v1", "Deployment", "spec: {paused: 'true'}"):       "spec.paused is text, but has to be a boolean: remove the quotes",
		object("v1", "Service", "spec: {ports: [{targetPort: true}]}"):  "spec.ports[0].targetPort is neither",
		object("v1", "Service", "spec: {selector: {v: 1}}"):             "spec.selector[v] is a number",
		object("v1", "ConfigMap", "binaryData: {k: a!}"):                "binaryData[k] is not base64",
		container("env: [{name: A, value: 1}]"):                         "spec.containers[0].env[0].value is a number, but has to be text: put it in quotes",
		container("resources: {limits: {memory: 1GB}}"):                 "resources.limits[memory] is not a quantity",
		container("command: run"):                                       "command is text, but has to be a list",
		container("livenessProbe: {exec: [a]}"):                         "livenessProbe.exec is a list, but has to be a map",

		object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec: {versions: [{served: 1}]}"): "served is a number",
		"{apiVersion: example.com/v1, kind: Thing, metadata: {name: a, finalizers: a}}":                  "metadata.finalizers is text",
	} {
		if got := inspect(t, text); len(got.Faults) != 1 || !strings.Contains(got.Faults[0], want) || got.Warnings != nil {
			t.Errorf("%s: got %q, want the fault %q", text, got, want)
		}
	}
}

func TestWhatAClusterMayTakeIsAtMostAWarning(t *testing.T) {
	for text, want := range map[string][]string{
		container("resources: {limits: {cpu: 0.5, memory: 1Gi}}, env: null, args: [null]"):      nil,
		container("ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]"):           nil,
		object("example.com/v1", "Thing", "spec: {replicas: '2', env: [{name: A}, {name: A}]}"): nil,
		container("env: [{name: A}, {name: B}, {name: A}]"):                                     {"spec.containers[0].env[2] repeats the name A of env[0]: the last one wins"},
		container("ports: [{containerPort: 80}, {containerPort: 80, protocol: TCP}]"): {
			"spec.containers[0].ports[1] repeats the containerPort 80/TCP of ports[0]: remove one of them",
		},
		container("Image: a"): {"spec.containers[0].Image is an unknown field: write it as image"},
		container("future: 1"): {
			"spec.containers[0].future is an unknown field: check its spelling and indentation, since a cluster refuses it unless its Kubernetes is newer",
		},
	} {
		if diff := cmp.Diff(Findings{Warnings: want}, inspect(t, text)); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func TestNoFindingQuotesASecret(t *testing.T) {
	for _, fields := range []string{"data: {k: hunter2!}", "data: {k=hunter2: 3}", "stringData: hunter2", "k:hunter2", "immutable: hunter2"} {
		got := inspect(t, object("v1", "Secret", fields))
		if all := strings.Join(append(got.Faults, got.Warnings...), ""); all == "" || strings.Contains(all, "hunter") {
			t.Errorf("%s: got %q", fields, got)
		}
	}
}
