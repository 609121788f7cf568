package source_test

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"nave.dev/nave/hack/origin"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/source"
)

func archiveOf(files origin.Files) []byte {
	return origin.Chart{Name: "web", Version: "1.0.0", Files: files}.Archive()
}

func render(t *testing.T, archive []byte, job source.Job, secretValues ...json.RawMessage) source.Output {
	t.Helper()
	renderer := source.NewRenderer(source.Chart{Archive: archive, Name: "shop", Namespace: "team"})
	job.SecretValues = secretValues
	defer renderer.Close()
	if job.KubernetesVersion = cmp.Or(job.KubernetesVersion, "v1.33.4-gke.1"); job.Values == nil {
		job.Values = []byte("{}")
	}
	output, err := renderer.Render(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func linesOf(t *testing.T, output source.Output) []byte {
	t.Helper()
	lines, err := assignment.Inflate(output.Objects, 1<<20)
	if err != nil {
		t.Fatalf("want objects, got %+v", output)
	}
	return lines
}

// holding returns a template of a ConfigMap whose one value is an expression's.
func holding(name, expression string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {" + name + ": {{ " + expression + " | quote }}}}\n"
}

func valueOf(t *testing.T, output source.Output, name string) string {
	t.Helper()
	match := regexp.MustCompile(`"` + name + `":"([^"]*)"`).FindSubmatch(linesOf(t, output))
	if match == nil {
		t.Fatalf("no %s in %s", name, linesOf(t, output))
	}
	return string(match[1])
}

func TestEachMadeUpValueIsMadeOnceAndSurvivesAChangeToAnotherTemplate(t *testing.T) {
	t.Parallel()
	files := origin.Files{
		"templates/m.yaml":   holding("twice", `list (randAlphaNum 20) (randAlphaNum 20) | join " "`),
		"templates/sum.yaml": holding("included", `include (print $.Template.BasePath "/m.yaml") . | fromYaml | dig "data" "twice" ""`),
		"templates/all.yaml": `{{ $ca := genCA "ca" 1 }}` + holding("all", `list $ca (genSignedCert "a" nil nil 1 $ca) (genPrivateKey "ecdsa") uuidv4 now (randInt 0 99999) `+
			`(htpasswd "a" "b") (randBytes 9) (shuffle "abcdefgh") (keys (dict "a" 1 "b" 2 "c" 3 "d" 4)) | toJson | sha256sum`),
	}
	first, otherCluster := render(t, archiveOf(files), source.Job{}), render(t, archiveOf(files), source.Job{})
	files["templates/a.yaml"], files["templates/z.yaml"] = holding("a", "randAlphaNum 20"), holding("z", "randAlphaNum 20")
	upgraded := render(t, archiveOf(files), source.Job{Inputs: assignment.ChartInputs{MadeUp: first.MadeUp}})
	for _, name := range []string{"twice", "all"} {
		if was := valueOf(t, first, name); valueOf(t, upgraded, name) != was || valueOf(t, otherCluster, name) == was {
			t.Errorf("%s was %s, is %s, and is %s elsewhere", name, was, valueOf(t, upgraded, name), valueOf(t, otherCluster, name))
		}
	}
	if pair := strings.Fields(valueOf(t, first, "twice")); pair[0] == pair[1] || valueOf(t, first, "included") != valueOf(t, first, "twice") {
		t.Errorf("two calls gave %v, and the included template %s", pair, valueOf(t, first, "included"))
	}
	if slices.Sort(first.Unchecked); !first.Own || strings.Join(first.Unchecked, " ") != "web/templates/all.yaml web/templates/m.yaml" {
		t.Errorf("own: %v, without a lookup: %v", first.Own, first.Unchecked)
	}
	if preview := render(t, archiveOf(files), source.Job{Preview: true}); valueOf(t, preview, "a") != source.Unknown || !preview.Guessed {
		t.Errorf("a preview has %s", linesOf(t, preview))
	}
}

func TestAnExpiredCertificateIsMadeAnew(t *testing.T) {
	t.Parallel()
	archive := archiveOf(origin.Files{"templates/a.yaml": holding("cert", `(genSelfSignedCert "a" nil nil -1).Cert | sha256sum`)})
	first := render(t, archive, source.Job{})
	if second := render(t, archive, source.Job{Inputs: assignment.ChartInputs{MadeUp: first.MadeUp}}); valueOf(t, first, "cert") == valueOf(t, second, "cert") {
		t.Error("the certificate is the same")
	}
}

func TestALookupIsAskedForAndWhatItFindsInASecretStaysConfidential(t *testing.T) {
	t.Parallel()
	archive := archiveOf(origin.Files{"templates/a.yaml": `{{ $old := lookup "v1" "Secret" .Release.Namespace "db" }}` +
		holding("url", `dig "data" "password" (randAlphaNum 20 | b64enc) $old | b64dec | printf "db://%s@db"`) + "---\n" + holding("public", `"${nave.cluster}"`)})
	asked := assignment.Lookup{APIVersion: "v1", Kind: "Secret", Namespace: "team", Name: "db"}
	if first := render(t, archive, source.Job{}); !slices.Equal(first.Unanswered, []assignment.Lookup{asked}) {
		t.Fatalf("it asks for %v", first.Unanswered)
	}
	found := `{"data":{"password":"` + base64.StdEncoding.EncodeToString([]byte(password)) + `"}}`
	for _, answer := range []assignment.Answer{{Lookup: asked}, {Lookup: asked, Found: []byte(found)}} {
		output := render(t, archive, source.Job{Inputs: assignment.ChartInputs{Answers: []assignment.Answer{answer}}})
		public, url, _ := strings.Cut(string(linesOf(t, output)), "\n")
		if strings.Contains(public, "confidential") || !strings.Contains(url, "confidential") || strings.Contains(url, password) != (answer.Found != nil) ||
			len(output.Unanswered)+len(output.Unchecked) > 0 || valueOf(t, output, "public") != "$${nave.cluster}" {
			t.Errorf("with the answer %s: got %s and %+v", answer.Found, linesOf(t, output), output.Unchecked)
		}
	}
}

func TestAChartSeesTheClustersCapabilitiesAndNothingOfThisMachine(t *testing.T) {
	t.Parallel()
	server, schema := serve(t, origin.Options{}), filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(schema, []byte("false"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, reference := range []string{"file://" + schema, server.URL + "/schema.json"} {
		output := render(t, archiveOf(origin.Files{
			"values.schema.json": `{"$ref": "` + reference + `"}`,
			"crds/a.yaml":        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.example.com}}",
			"templates/a.yaml": holding("seen", `list .Capabilities.KubeVersion.Minor (.Capabilities.APIVersions.Has "example.com/v1/A") (.Capabilities.APIVersions.Has "apps/v1") `+
				`(getHostByName "localhost") | join ","`),
		}), source.Job{APIs: []string{"example.com/v1 A B"}})
		if got := valueOf(t, output, "seen"); got != "33,true,false," || output.Own || len(server.Requests("")) > 0 || namesIn(linesOf(t, output)) != "seen as.example.com" {
			t.Errorf("it has seen %s, made %s, and sent %v", got, linesOf(t, output), server.Requests(""))
		}
	}
}

func TestAChartThatFailsSaysWhereAndQuotesNoSecretValue(t *testing.T) {
	t.Parallel()
	values := json.RawMessage(`{"auth":{"password":"` + password + `"}}`)
	for want, files := range map[string]origin.Files{
		"web/templates/a.yaml:2":           {"templates/a.yaml": "\n{{ fail (print .Values.auth.password (b64enc .Values.auth.password)) }}"},
		`"env" not defined`:                {"templates/a.yaml": `{{ env "HOME" }}`},
		"web/templates/a.yaml, document 1": {"templates/a.yaml": "a: [{{ .Values.auth.password }}"},
		"/auth/password":                   {"values.schema.json": `{"properties": {"auth": {"properties": {"password": {"pattern": "^a$"}}}}}`},
		"needs Kubernetes >=1.40":          {"Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0, kubeVersion: '>=1.40'}"},
		"lacks its dependency db":          {"Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: db}]}"},
	} {
		got := render(t, archiveOf(files), source.Job{Values: values}, values).Failure
		if !strings.Contains(got, want) || strings.Contains(got, password) || strings.Contains(got, base64.StdEncoding.EncodeToString([]byte(password))) {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}

func TestWithNoClusterAChartSeesTheVersionsThatClustersServe(t *testing.T) {
	t.Parallel()
	var job source.Job
	job.KubernetesVersion, job.APIs = source.DefaultCapabilities()
	output := render(t, archiveOf(origin.Files{"templates/a.yaml": holding("seen",
		`list (.Capabilities.APIVersions.Has "apiregistration.k8s.io/v1") (.Capabilities.APIVersions.Has "policy/v1") (.Capabilities.APIVersions.Has "policy/v1beta1") | join ","`)}), job)
	if got := valueOf(t, output, "seen"); got != "true,true,false" {
		t.Errorf("it has seen %s", got)
	}
}

func TestOneJobThatIsStoppedFailsNoOtherAndTwoInARowDo(t *testing.T) {
	t.Parallel()
	renderer := source.NewRenderer(source.Chart{Name: "shop", Archive: archiveOf(origin.Files{"templates/a.yaml": holding("a", `repeat (int .Values.n) "a" | len`)})})
	defer renderer.Close()
	const huge = "100000000000"
	var failed []bool
	for _, n := range []string{huge, "1", huge, huge, "1"} {
		output, err := renderer.Render(t.Context(), source.Job{KubernetesVersion: "v1.34.0", Values: []byte(`{"n":` + n + `}`)})
		if err != nil {
			t.Fatal(err)
		}
		failed = append(failed, output.Failure != "")
	}
	if want := []bool{true, false, true, true, true}; !slices.Equal(failed, want) {
		t.Errorf("failed: %v, want %v", failed, want)
	}
}
