package sources_test

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/origin"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/text"
)

// objectsIn returns each object as JSON, by its name. One without a namespace gets the one that applying it would give it.
func objectsIn(s rig.Scene, printed string) map[string]string {
	s.T.Helper()
	objects, err := new(manifest.Reader).Read("the output", strings.NewReader(printed))
	rig.Must(s.T, err, rig.Expect(len(objects) > 3, "too few objects in %s", printed))
	manifest.DefaultNamespace(objects, "shop")
	byName := map[string]string{}
	for _, object := range objects {
		byName[assignment.RefOf(object.Unstructured).String()] = string(text.JSON(object.Object))
	}
	return byName
}

func rendered(s rig.Scene, spec ...string) map[string]string {
	s.T.Helper()
	out, err := s.TryNave(flow.Resource("ClusterBundle", "web", append(spec, "placement: {}")...), "render", "-f", "-", "--kubeconfig", "/absent",
		"--cluster", "eu", "--label", "region=west", "--var", "replicas=3", "--kube-version", "v1.33.1", "--api-versions", "example.com/v1")
	rig.Must(s.T, err)
	return objectsIn(s, out)
}

func TestAChartGivesTheObjectsThatHelmTemplateDoes(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not installed")
	}
	s, server := fleet.Scene(t), open(t)
	part := origin.Chart{Name: "part", Version: "0.1.0", Files: origin.Files{
		"values.yaml":      "{size: 1, exports: {data: {imported: yes}}}",
		"templates/a.yaml": configMap("'{{ .Chart.Name }}'", "{{ .Values.size }} {{ .Values.global.region }} {{ .Template.Name }}"),
	}}
	chart := origin.Chart{Name: "web", Version: "1.2.3", Files: origin.Files{
		"Chart.yaml": "{apiVersion: v2, name: web, version: 1.2.3, appVersion: '4', dependencies: [{name: part, version: 0.1.0, alias: one, import-values: [data]}, " +
			"{name: part, version: 0.1.0, alias: two}, {name: part, version: 0.1.0, alias: three, condition: three.enabled}]}",
		"values.yaml":            "replicas: 1\ndropped: default\nlarge: 10000000\nnested: {kept: a, list: [1, 2]}\ngreeting: '{{ .Release.Name }} in {{ .Release.Namespace }}'\nthree: {enabled: true}\n",
		"values.schema.json":     `{"properties": {"replicas": {"type": "integer"}}}`,
		"files/script.sh":        "\ufeffecho \"${HOME}\"\r\n",
		"crds/widgets.yaml":      flow.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", "spec: {group: '{{ not a template }}'}"),
		"templates/_helpers.tpl": `{{- define "labels" -}}` + "\nchart: {{ .Chart.Name }}-{{ .Chart.Version }}\nby: {{ .Release.Service }}\n{{- end }}",
		"templates/NOTES.txt":    "Thanks: {{ .Release.Name }}",
		"templates/none.yaml":    "{{- if false }}a{{ end -}}",
		"templates/glued.yaml":   "{{- range list 1 2 }}\n---\n{{- \"\" -}}\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: c{{ . }}}\ndata:\n  last: |\n    text\n{{- end -}}",
		"templates/web.yaml":     deployment("web", "{{ .Values.replicas }}"),
		"templates/config.yaml": `{{- /* a comment */ -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: config
  labels: {{- include "labels" . | nindent 4 }}
data:
  sum: {{ include (print $.Template.BasePath "/web.yaml") . | sha256sum }}
  greeting: {{ tpl .Values.greeting . }}
  numbers: {{ printf "%v %v %T" .Values.large .Values.given .Values.given | quote }}
  cluster: {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "example.com/v1" }} {{ .Capabilities.APIVersions.Has "apps/v1" }} {{ .Release.IsInstall }}
  {{- (.Files.Glob "files/*").AsConfig | nindent 2 }}
  values: |
    {{- toYaml .Values | nindent 4 }}
`,
	}}
	maps.Copy(chart.Files, part.Folder().Under("charts/part"))
	server.Publish(chart)
	commit(s, server, chart.Folder().Under("chart"))
	const values = "{replicas: %s, given: 20000000, dropped: null, nested: {list: [3]}, global: {region: %s}, two: {size: 2}, three: {enabled: false}}"
	out, err := exec.CommandContext(t.Context(), "helm", "template", "web", filepath.Join(server.Worktree(), "chart"), "--include-crds", "--namespace", "shop",
		"--kube-version", "v1.33.1", "--api-versions", "example.com/v1", "--values", write(t, "values.yaml", fmt.Sprintf(values, "3", "west"))).Output()
	rig.Must(t, err)
	for _, source := range []string{helm(server.Repository(), "1.x", "namespace: shop"), helm(server.Registry(), "1.2.3", "namespace: shop"), git(server, "chart", "namespace: shop")} {
		if diff := cmp.Diff(objectsIn(s, string(out)), rendered(s, source, "values: "+fmt.Sprintf(values, "'${nave.var.replicas}'", "'${nave.label.region}'"))); diff != "" {
			t.Errorf("with %s: %s", source, diff)
		}
	}
}

func TestAKustomizationGivesTheObjectsThatKubectlKustomizeDoes(t *testing.T) {
	t.Parallel()
	s, server := fleet.Scene(t), open(t)
	commit(s, server, origin.Files{
		"base/kustomization.yaml": "{resources: [web.yaml, role.yaml], configMapGenerator: [{name: config, files: [app.properties]}]}",
		"base/app.properties":     "home=${HOME}\n",
		"base/role.yaml":          flow.Object("rbac.authorization.k8s.io/v1", "ClusterRole", "reader"),
		"base/web.yaml":           strings.Replace(deployment("web", "1"), "image:", "envFrom: [{configMapRef: {name: config}}], image:", 1),
		"tls/kustomization.yaml":  "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, secretGenerator: [{name: tls, literals: [key=value]}]}",
		"prod/kustomization.yml": `resources: [../base]
components: [../tls]
namespace: orders
namePrefix: prod-
labels: [{pairs: {tier: prod}, includeSelectors: true}]
images: [{name: web, newTag: "1.10"}]
patches: [{target: {kind: Deployment}, patch: '[{"op": "replace", "path": "/spec/replicas", "value": 5}]'}]
`,
	})
	want := objectsIn(s, s.Kubectl("kustomize", filepath.Join(server.Worktree(), "prod")))
	if diff := cmp.Diff(want, rendered(s, git(server, "prod", "namespace: shop"))); diff != "" {
		t.Error(diff)
	}
}
