package source_test

import (
	"regexp"
	"strings"
	"testing"

	"nave.dev/nave/hack/origin"
	"nave.dev/nave/pkg/source"
)

var nameInJSON = regexp.MustCompile(`"name":"([^"]*)"`)

func namesIn(lines []byte) string {
	var found []string
	for _, match := range nameInJSON.FindAllSubmatch(lines, -1) {
		found = append(found, string(match[1]))
	}
	return strings.Join(found, " ")
}

func TestARefIsABranchATagOrACommitOverHTTPSAndSSH(t *testing.T) {
	t.Parallel()
	server := serve(t, origin.Options{TLS: true, Password: password})
	first := commit(t, server, origin.Files{"a.yaml": configMap("first")})
	for _, args := range [][]string{{"tag", "--annotate", "--message=v1", "v1"}, {"tag", "light"}, {"branch", "stable"}} {
		if _, err := server.Git(args...); err != nil {
			t.Fatal(err)
		}
	}
	second := commit(t, server, origin.Files{"a.yaml": configMap("second")})
	ssh, err := server.ServeSSH(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	overSSH := source.Place{Git: true, URL: ssh.URL, Login: source.Login{Key: ssh.Key, KnownHosts: ssh.KnownHosts}, Allowed: anywhere}
	for _, place := range []source.Place{{Git: true, URL: server.GitURL(), Login: loginTo(server), Allowed: anywhere}, overSSH} {
		for ref, want := range map[string]string{"": second, "main": second, "stable": first, "v1": first, "refs/tags/light": first, first: first} {
			place.Ref = ref
			if content := mustFetch(t, place, source.Item{}); content.Version != want || namesIn(content.Objects) != map[string]string{first: "first", second: "second"}[want] {
				t.Errorf("%s at %q: want %s, got %s with %s", place.URL, ref, want, content.Version, content.Objects)
			}
		}
		place.Ref = "mian"
		wantFailure(t, fetch(t, place, source.Item{}), "no branch or tag mian")
	}

	other, _ := server.ServeSSH(t.Context())
	host, _, _ := strings.Cut(string(ssh.KnownHosts), " ")
	_, otherKey, _ := strings.Cut(string(other.KnownHosts), " ")
	for _, known := range []string{host + " " + otherKey, string(other.KnownHosts)} {
		overSSH.Login.KnownHosts = []byte(known)
		wantFailure(t, fetch(t, overSSH, source.Item{}), "host key SHA256:", "known_hosts")
	}
	wantFailure(t, fetch(t, source.Place{Git: true, URL: "file://" + server.Worktree(), Allowed: anywhere}, source.Item{}), "is not a URL")
}

func TestOneVisitReadsEachKindOfFolderAndNamesWhatIsWrongWithTheOthers(t *testing.T) {
	t.Parallel()
	server := serve(t, origin.Options{})
	commit(t, server, origin.Files{
		"plain/a.yaml":       "\ufeff# a comment\r\n---\r\n---\r\n" + configMap("a"),
		"plain/deep/b.json":  `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b"}}`,
		"plain/linked.yml":   origin.Link + "../base/c.yaml",
		"plain/again":        origin.Link + ".",
		"plain/.ci/run.yaml": "steps: []",
		"plain/README.md":    "text",

		"base/c.yaml":                configMap("c"),
		"base/kustomization.yaml":    "resources: [c.yaml]",
		"overlay/kustomization.yaml": "{resources: [../base], namePrefix: prod-}",

		"empty/README.md":           "text",
		"broken/a.yaml":             "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: [" + password,
		"outside/a.yaml":            origin.Link + "../../../etc/hostname",
		"nested/chart/Chart.yaml":   "name: a",
		"remote/kustomization.yaml": "resources: ['" + server.GitURL() + ".git//base']",
		"file/kustomization.yaml":   "resources: ['" + server.URL + "/a.yaml']",
		"up/kustomization.yaml":     "configMapGenerator: [{name: a, files: [/etc/hostname]}]",
		"leaky/kustomization.yaml":  "resources: [a.yaml]",
		"leaky/a.yaml":              "{apiVersion: v1, kind: Secret, stringData: {a: " + password + "}}",
	})
	cases := [][2]string{
		{"plain", "a c | b"}, {"./overlay/", "prod-c | "}, {"/base", "c | "},
		{"missing", "no folder missing"}, {"plain/a.yaml", "is a file"}, {"../..", "no folder"}, {"empty", "holds no objects"},
		{"broken", "broken/a.yaml, document 1"}, {"outside", "leads nowhere"}, {"nested", "nested/chart is a chart"},
		{"remote", "no way to the network"}, {"file", "no way to the network"}, {"up", "/etc/hostname"}, {"leaky", "missing metadata.name"},
	}
	var wanted []source.Wanted
	for _, c := range cases {
		wanted = append(wanted, source.Wanted{Item: source.Item{Path: c[0]}})
	}
	for i, result := range source.Fetch(t.Context(), source.Place{Git: true, URL: server.GitURL(), Allowed: anywhere}, wanted...) {
		if want := cases[i][1]; !strings.Contains(want, "|") {
			wantFailure(t, result, want)
		} else if result.Content == nil || namesIn(result.Content.Objects)+" | "+namesIn(result.Content.Secrets) != want {
			t.Errorf("%s: want %s, got %+v: %s", cases[i][0], want, result.Content, result.Failure)
		}
	}
	if clones, others := server.Requests("git-upload-pack"), server.Requests(".yaml"); len(clones) != 1 || len(others) > 0 {
		t.Errorf("want one clone and nothing else, got %v and %v", clones, others)
	}
}

func TestAChartInGitGetsItsDependenciesAsLockedAndIsTheSameUntilItChanges(t *testing.T) {
	t.Parallel()
	server := serve(t, origin.Options{})
	named := func(name, version string) origin.Chart {
		return origin.Chart{Name: name, Version: version, Files: origin.Files{"templates/a.yaml": configMap("'{{ .Chart.Name }}-{{ .Chart.Version }}'")}}
	}
	for _, published := range []origin.Chart{named("db", "1.0.0"), named("db", "1.1.0"), named("cache", "2.0.0")} {
		server.Publish(published)
	}
	commit(t, server, named("common", "0.1.0").Folder().Under("common"), named("vendored", "3.0.0").Folder().Under("app/charts/vendored"), origin.Files{
		"app/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: db, version: 1.x, repository: '" + server.Repository() + "'}, " +
			"{name: cache, version: 2.x, repository: '" + server.Registry() + "'}, {name: common, version: '*', repository: 'file://../common'}, {name: vendored, version: 3.0.0}]}",
		"app/Chart.lock":  "{dependencies: [{name: db, version: 1.0.0, repository: '" + server.Repository() + "'}]}",
		"app/.helmignore": "docs/",
	})
	place, item := source.Place{Git: true, URL: server.GitURL(), Allowed: anywhere}, source.Item{Path: "app"}
	before := mustFetch(t, place, item)
	if got := namesIn(linesOf(t, render(t, before.Archive, source.Job{}))); got != "cache-2.0.0 common-0.1.0 db-1.0.0 vendored-3.0.0" {
		t.Errorf("the chart makes %s", got)
	}
	commit(t, server, origin.Files{"app/docs/a.md": "text", "README.md": "text"})
	if after := mustFetch(t, place, item); after.Version == before.Version || after.Digest() != before.Digest() {
		t.Errorf("a commit beside the chart has changed %s at %s into %s at %s", before.Digest(), before.Version, after.Digest(), after.Version)
	}
}
