package bundler

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/names"
)

// doc returns a document of the given apiVersion and kind, fields of metadata, and further lines.
func doc(apiVersionAndKind, metadata string, lines ...string) string {
	apiVersion, kind, _ := strings.Cut(apiVersionAndKind, " ")
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {%s}\n%s\n", apiVersion, kind, metadata, strings.Join(lines, "\n"))
}

func fromText(request Request, text string) (Result, error) {
	request.Name, request.Sources, request.Stdin = "shop", []string{"-"}, strings.NewReader(text)
	return Build(request)
}

func mustBuild(t *testing.T, request Request, text string) Result {
	t.Helper()
	result, err := fromText(request, text)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// contents returns what the hub finds in a result.
func contents(t *testing.T, result Result) []manifest.Object {
	t.Helper()
	last := len(result.Documents) - 1
	streams, err := manifest.JoinParts(result.Documents[:last])
	if err != nil {
		t.Fatal(err)
	}
	inline, _, _ := unstructured.NestedSlice(result.Documents[last].Object, "spec", "manifests")
	list, err := json.Marshal(map[string]any{"kind": "List", "items": inline})
	if err != nil {
		t.Fatal(err)
	}
	var reader manifest.Reader
	var objects []manifest.Object
	for _, stream := range append([]manifest.Stream{{Data: list}}, streams...) {
		read, err := reader.Read(stream.Origin, bytes.NewReader(stream.Data))
		if err != nil {
			t.Fatal(err)
		}
		for _, object := range read {
			if object.IsSecret() != stream.Secret {
				t.Errorf("%s is in the wrong kind of part", object.Describe())
			}
		}
		objects = append(objects, read...)
	}
	return objects
}

func namesIn(t *testing.T, result Result) []string {
	t.Helper()
	var found []string
	for _, object := range contents(t, result) {
		found = append(found, strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/"))
	}
	return found
}

func wantError(t *testing.T, err error, fragment string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), fragment) {
		t.Errorf("got the error %v, want one with %q", err, fragment)
	}
}

func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return base64.StdEncoding.EncodeToString(data)
}

func TestNamespaces(t *testing.T) {
	bare, inA, inB := doc("v1 ConfigMap", "name: bare"), doc("v1 ConfigMap", "name: x, namespace: a"), doc("v1 ConfigMap", "name: x, namespace: b")
	role, secret := doc("rbac.authorization.k8s.io/v1 ClusterRole", "name: role, namespace: a"), doc("v1 Secret", "name: key")
	for name, c := range map[string]struct {
		request              Request
		input                string
		bundle, part, refuse string
		objects              []string
	}{
		"none is named, so kubectl decides": {input: bare, objects: []string{"bare", "key"}},
		"the objects' own":                  {input: bare + inA, bundle: "a", part: "a", objects: []string{"bare", "a/x", "key"}},
		"the flag":                          {request: Request{Namespace: "c"}, input: bare, bundle: "c", part: "c", objects: []string{"bare", "key"}},
		"against the flag":                  {request: Request{Namespace: "c"}, input: inA, refuse: "document 1: ConfigMap x: its namespace is a"},
		"two":                               {input: inA + inB, refuse: "2 namespaces (a, b)"},
		"a reserved one":                    {request: Request{Namespace: "kube-system"}, input: bare, refuse: "closed to tenants"},
		"a cluster-scoped kind":             {input: role, refuse: "--cluster-scoped"},
		"a ClusterBundle": {
			request: Request{ClusterScoped: true}, input: bare + inA + inB + role,
			part: "nave-system", objects: []string{"default/bare", "a/x", "b/x", "role", "default/key"},
		},
		"a ClusterBundle with the flag": {
			request: Request{ClusterScoped: true, Namespace: "c"}, input: inA, part: "c", objects: []string{"a/x", "c/key"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := fromText(c.request, c.input+secret)
			if c.refuse != "" {
				wantError(t, err, c.refuse)
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if part, bundle := result.Documents[0].GetNamespace(), result.Documents[1].GetNamespace(); part != c.part || bundle != c.bundle {
				t.Errorf("the part is in %q and the bundle in %q, want %q and %q", part, bundle, c.part, c.bundle)
			}
			if diff := cmp.Diff(c.objects, namesIn(t, result)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLargeContentArrivesWholeInDocumentsThatKubectlApplies(t *testing.T) {
	input := doc("v1 ConfigMap", "name: markup", "data: {page: '"+strings.Repeat("<", 100<<10)+"'}")
	for i := range 8 {
		input += doc("v1 ConfigMap", fmt.Sprint("name: c", i), "binaryData: {blob: "+noise(byte(i), 70<<10)+"}")
	}
	input += doc("v1 Secret", "name: huge", "data: {blob: "+noise(9, 1<<20)+"}") + doc("v1 Secret", "name: small", "data: {a: YQ==}")
	result := mustBuild(t, Request{}, input)

	want, err := new(manifest.Reader).Read("input", strings.NewReader(input))
	if err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(want, contents(t, result), func(a, b manifest.Object) bool { return cmp.Equal(a.Object, b.Object) }) {
		t.Error("the content changed")
	}
	last := len(result.Documents) - 1
	references, _, _ := unstructured.NestedSlice(result.Documents[last].Object, "spec", "manifestsFrom")
	for i, part := range result.Documents[:last] {
		if encoded, _ := part.MarshalJSON(); len(encoded) > 250<<10 {
			t.Errorf("%s takes %d bytes", part.GetName(), len(encoded))
		}
		if part.Object["immutable"] != true || part.GetLabels()[v1alpha1.LabelPartOf] != names.OwnerID(v1alpha1.ResourceID{Kind: "Bundle", Name: "shop"}) {
			t.Errorf("%s is not marked as an immutable part", part.GetName())
		}
		if diff := cmp.Diff(map[string]any{"kind": part.GetKind(), "name": part.GetName()}, references[i]); diff != "" {
			t.Error(diff)
		}
	}
	if !cmp.Equal(result, mustBuild(t, Request{}, input)) {
		t.Error("a second run gave another result")
	}
}

func TestWhatGoesInline(t *testing.T) {
	for name, c := range map[string]struct {
		input string
		kinds []string
	}{
		"small content":        {doc("v1 ConfigMap", "name: a"), []string{"Bundle"}},
		"never a Secret":       {doc("v1 Secret", "name: a"), []string{"Secret", "Bundle"}},
		"no meaningful null":   {doc("x.io/v1 Thing", "name: a", "spec: {a: null}"), []string{"ConfigMap", "Bundle"}},
		"nor what escapes big": {doc("v1 ConfigMap", "name: a", "data: {a: '"+strings.Repeat("&", 50<<10)+"'}"), []string{"ConfigMap", "Bundle"}},
	} {
		var kinds []string
		for _, document := range mustBuild(t, Request{}, c.input).Documents {
			kinds = append(kinds, document.GetKind())
		}
		if !slices.Equal(kinds, c.kinds) {
			t.Errorf("%s: got %v, want %v", name, kinds, c.kinds)
		}
	}
}

func TestNamesFollowContent(t *testing.T) {
	build := func(value string) (part, job string) {
		result := mustBuild(t, Request{}, doc("batch/v1 Job", "generateName: migrate-", "spec: {x: "+value+"}")+
			doc("v1 Secret", "name: key", "stringData: {a: "+value+"}"))
		return result.Documents[0].GetName(), namesIn(t, result)[0]
	}
	part, job := build("one")
	if samePart, sameJob := build("one"); samePart != part || sameJob != job || !strings.HasPrefix(job, "migrate-") {
		t.Errorf("the same content was named %s and %s, then %s and %s", part, job, samePart, sameJob)
	}
	if otherPart, otherJob := build("two"); otherPart == part || otherJob == job {
		t.Errorf("other content was named %s and %s too", otherPart, otherJob)
	}
}

func TestDumpsLoseWhatControllersMake(t *testing.T) {
	owned := func(name, kind, owner string) string {
		return fmt.Sprintf("name: %s, uid: u, ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, controller: true}]", name, kind, owner)
	}
	result := mustBuild(t, Request{}, doc("apps/v1 Deployment", "name: web, uid: u")+
		doc("apps/v1 ReplicaSet", owned("web-1", "Deployment", "web"))+
		doc("v1 Pod", owned("web-1-a", "ReplicaSet", "web-1"))+
		doc("v1 Pod", owned("stray", "ReplicaSet", "absent"))+
		doc("v1 ConfigMap", "name: kube-root-ca.crt, uid: u")+
		doc("v1 ServiceAccount", "name: default, uid: u")+
		doc("v1 Event", "name: event, uid: u")+
		doc("v1 Secret", "name: dumped-token, uid: u", "type: kubernetes.io/service-account-token")+
		doc("v1 Service", "name: selecting, uid: u", "spec: {selector: {a: b}}")+
		doc("v1 Endpoints", "name: selecting, uid: u")+
		doc("v1 Endpoints", "name: manual, uid: u")+
		doc("v1 Secret", "name: written-token", "type: kubernetes.io/service-account-token"))
	if diff := cmp.Diff([]string{"web", "stray", "selecting", "manual", "written-token"}, namesIn(t, result)); diff != "" {
		t.Error(diff)
	}
	if notes := strings.Join(result.Notes, "\n"); strings.Count(notes, "left out") != 7 || !strings.Contains(notes, "Pod stray: bundled on its own") {
		t.Errorf("the notes are:\n%s", notes)
	}
}

func TestADumpLosesWhatOpenShiftMadeForItsCluster(t *testing.T) {
	const asks = "annotations: {service.beta.openshift.io/inject-cabundle: 'true'}"
	result := mustBuild(t, Request{}, doc("v1 ConfigMap", "name: openshift-service-ca.crt, uid: u")+
		doc("v1 ConfigMap", "name: istio-ca-root-cert, uid: u")+
		doc("v1 Secret", "name: pull, uid: u, annotations: {openshift.io/internal-registry-auth-token.service-account: default}")+
		doc("v1 Secret", "name: serving, uid: u, annotations: {service.beta.openshift.io/originating-service-name: web}")+
		doc("rbac.authorization.k8s.io/v1 RoleBinding", "name: 'system:image-builders', uid: u")+
		doc("v1 ServiceAccount", "name: builder, uid: u")+
		doc("v1 ServiceAccount", "name: deployer, uid: u")+
		doc("v1 Service", "name: web, uid: u, annotations: {service.beta.openshift.io/serving-cert-signed-by: of-one-cluster}")+
		doc("v1 ConfigMap", "name: injected, uid: u, "+asks, "data: {service-ca.crt: of-one-cluster}")+
		doc("v1 ConfigMap", "name: written, "+asks, "data: {service-ca.crt: of-the-user}"))
	if diff := cmp.Diff([]string{"deployer", "web", "injected", "written"}, namesIn(t, result)); diff != "" {
		t.Error(diff)
	}
	if printed := fmt.Sprint(result.Documents[0].Object); strings.Contains(printed, "of-one-cluster") || !strings.Contains(printed, "of-the-user") {
		t.Errorf("the bundle is %s", printed)
	}
}

func TestSources(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, text := range map[string]string{
		"app/b.yml":                  doc("v1 ConfigMap", "name: b"),
		"app/a/deep.YAML":            doc("v1 ConfigMap", "name: a"),
		"app/c.json":                 `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}`,
		"app/empty.yaml":             "# nothing yet",
		"app/README.md":              "prose",
		"app/.github/ci.yaml":        "on: push",
		"chart/Chart.yaml":           "name: chart",
		"overlay/kustomization.yaml": "resources: []",
		"hook.yaml":                  doc("v1 Pod", "name: p, annotations: {helm.sh/hook: test}"),
	} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	result, err := Build(Request{Name: "shop", Sources: []string{"app"}})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"a", "b", "c"}, namesIn(t, result)); diff != "" {
		t.Error(diff)
	}
	for sources, refusal := range map[string]string{
		"app -":          "standard input holds no objects",
		"app/empty.yaml": "holds no objects",
		"app app":        "given twice",
		"app app/b.yml":  "duplicate of app/b.yml, document 1",
		"chart":          "helm template",
		"overlay":        "kubectl kustomize overlay",
		"absent":         "absent: no such file",
		"hook.yaml":      "every object was left out",
	} {
		_, err := Build(Request{Name: "shop", Sources: strings.Fields(sources), Stdin: strings.NewReader("")})
		wantError(t, err, refusal)
	}
}
