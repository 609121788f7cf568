package source_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"nave.dev/nave/hack/origin"
	"nave.dev/nave/pkg/source"
)

func TestMain(m *testing.M) {
	source.ServeIfChild()
	m.Run()
}

const password = "s3cr3t-pw"

var anywhere = source.Allowed{All: true}

func serve(t *testing.T, options origin.Options) *origin.Server {
	t.Helper()
	server, err := origin.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func commit(t *testing.T, server *origin.Server, files ...origin.Files) string {
	t.Helper()
	hash, err := server.Commit(files...)
	if err != nil {
		t.Fatal(err)
	}
	return hash
}

func configMap(name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n"
}

func chart(version string) origin.Chart {
	return origin.Chart{Name: "web", Version: version, Files: origin.Files{"templates/a.yaml": configMap("web")}}
}

func loginTo(server *origin.Server) source.Login {
	return source.Login{Username: origin.User, Password: password, Authority: server.Authority()}
}

func fetch(t *testing.T, place source.Place, item source.Item) source.Result {
	t.Helper()
	return source.Fetch(t.Context(), place, source.Wanted{Item: item})[0]
}

func mustFetch(t *testing.T, place source.Place, item source.Item) *source.Content {
	t.Helper()
	result := fetch(t, place, item)
	if result.Content == nil {
		t.Fatalf("fetch %+v of %s: %s", item, place.URL, result.Failure)
	}
	return result.Content
}

func wantFailure(t *testing.T, result source.Result, words ...string) {
	t.Helper()
	if result.Content != nil || strings.Contains(result.Failure, password) ||
		slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(result.Failure, word) }) {
		t.Errorf("want a failure with %q, got %q", words, result.Failure)
	}
}

func TestTheNewestVersionInARangeIsFetchedAndOnlyOnce(t *testing.T) {
	t.Parallel()
	server := serve(t, origin.Options{TLS: true, Password: password})
	for _, version := range []string{"1.2.0", "1.10.0", "1.11.0-rc.1", "2.0.0+b.1"} {
		server.Publish(chart(version))
	}
	for _, repository := range []string{server.Repository(), server.Repository() + "/", server.Registry()} {
		place := source.Place{URL: repository, Login: loginTo(server), Allowed: source.Allowed{Prefixes: []string{repository}}}
		for asked, want := range map[string]string{"": "2.0.0+b.1", "1.x": "1.10.0", "1.2.0": "1.2.0", "~1.11.0-0": "1.11.0-rc.1", "2.0.0+b.1": "2.0.0+b.1"} {
			item := source.Item{Chart: "web", Version: asked}
			first := fetch(t, place, item)
			if first.Content == nil || first.Content.Version != want || !bytes.Equal(first.Content.Archive, chart(want).Archive()) {
				t.Fatalf("%s at %q: want %s, got %+v: %s", repository, asked, want, first.Stamp, first.Failure)
			}
			if again := source.Fetch(t.Context(), place, source.Wanted{Item: item, Known: first.Stamp})[0]; again != (source.Result{Stamp: first.Stamp}) {
				t.Errorf("%s at %q, a second time: got %+v", repository, asked, again)
			}
		}
		wantFailure(t, fetch(t, place, source.Item{Chart: "web", Version: "3.x"}), "no version of web is 3.x", "2.0.0+b.1")
		wantFailure(t, fetch(t, place, source.Item{Chart: "wbe"}), "wbe")
		place.Login.Password += "!"
		wantFailure(t, fetch(t, place, source.Item{Chart: "web"}), "source.secretName")
		place.Login = source.Login{}
		wantFailure(t, fetch(t, place, source.Item{Chart: "web"}), "certificate")
	}
}

func TestAnArchiveThatIsNotWhatTheIndexSaysIsRefused(t *testing.T) {
	t.Parallel()
	server := serve(t, origin.Options{})
	server.Publish(chart("1.0.0"))
	server.PublishArchive("page", "1.0.0", []byte("<html>"))
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "web-1.0.0.tgz") {
			_, _ = w.Write(chart("6.6.6").Archive())
			return true
		}
		return false
	})
	place := source.Place{URL: server.Repository(), Allowed: anywhere}
	wantFailure(t, fetch(t, place, source.Item{Chart: "web"}), "does not have the digest")
	wantFailure(t, fetch(t, place, source.Item{Chart: "page"}), "no chart's archive")
}

func TestAPrefixCoversWholeSegmentsOnItsOwnSchemeHostAndPort(t *testing.T) {
	allowed := source.Allowed{Prefixes: []string{"https://git.example.com/shop", "git@git.example.com:shop/", "oci://ghcr.io/shop"}}
	for address, want := range map[string]bool{
		"https://git.example.com/shop": true, "https://GIT.example.com:443/shop/a.git/info/refs?service=x": true,
		"ssh://deploy@git.example.com/shop/a.git": true, "oci://ghcr.io/shop/web": true,
		"https://git.example.com/shopping": false, "https://git.example.com/": false, "http://git.example.com/shop": false,
		"https://git.example.com:8443/shop": false, "https://git.example.com.example.org/shop": false, "https://ghcr.io/shop": false,
		"https://git.example.com@example.org/shop": false, "https://git.example.com/shop/../bank": false,
		"https://git.example.com/shop/%2e%2e/bank": false, "https://git.example.com/shop/%252e%252e/bank": false, `https://git.example.com/shop/a%5c..%5c..%5cbank`: false,
	} {
		parsed, _ := url.Parse(address)
		if err := allowed.Check(parsed); (err == nil) != want || (err != nil && !strings.Contains(err.Error(), "--allowed-urls")) {
			t.Errorf("%s: want allowed=%v, got %v", address, want, err)
		}
	}
	place := source.Place{Git: true, URL: "git@git.example.com:6379:a.git", Allowed: source.Allowed{Prefixes: []string{"ssh://git.example.com"}}}
	if err := place.Check(source.Item{}); err == nil || !strings.Contains(err.Error(), "--allowed-urls") {
		t.Errorf("a port in the short form: got %v", err)
	}
	for _, prefix := range []string{"git.example.com", "file:///", "https://*.example.com", "https://a:" + password + "@example.com"} {
		if err := source.CheckPrefixes([]string{prefix}); err == nil || strings.Contains(err.Error(), password) {
			t.Errorf("the prefix %s: got %v", prefix, err)
		}
	}
}

// Each case has an allowed server send the fetch on to another.
func TestNoServerLeadsAFetchBeyondTheAllowedURLsOrItsLoginToAnotherHost(t *testing.T) {
	t.Parallel()
	for name, leads := range map[string]func(home, other *origin.Server) (source.Place, source.Item){
		"a redirect": func(home, other *origin.Server) (source.Place, source.Item) {
			home.Intercept(redirectTo(other))
			return source.Place{URL: home.Repository()}, source.Item{Chart: "web"}
		},
		"a redirect of Git": func(home, other *origin.Server) (source.Place, source.Item) {
			home.Intercept(redirectTo(other))
			return source.Place{Git: true, URL: home.GitURL()}, source.Item{}
		},
		"a redirect of a registry": func(home, other *origin.Server) (source.Place, source.Item) {
			home.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
				return strings.Contains(r.URL.Path, "/blobs/") && redirectTo(other)(w, r)
			})
			return source.Place{URL: home.Registry()}, source.Item{Chart: "web"}
		},
		"an entry of the index": func(home, other *origin.Server) (source.Place, source.Item) {
			home.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
				_, _ = fmt.Fprintf(w, "entries: {web: [{version: 1.0.0, urls: ['%s/web-1.0.0.tgz?token=%s']}]}", other.Repository(), password)
				return true
			})
			return source.Place{URL: home.Repository()}, source.Item{Chart: "web"}
		},
		"a dependency": func(home, other *origin.Server) (source.Place, source.Item) {
			commit(t, home, origin.Files{"Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0, dependencies: [{name: web, version: 1.x, repository: '" + other.Repository() + "'}]}"})
			return source.Place{Git: true, URL: home.GitURL()}, source.Item{}
		},
	} {
		home, other := serve(t, origin.Options{TLS: true, Password: password}), serve(t, origin.Options{TLS: true})
		home.Publish(chart("1.0.0"))
		other.Publish(chart("1.0.0"))
		commit(t, other, origin.Files{"a.yaml": configMap("a")})
		place, item := leads(home, other)
		place.Login, place.Allowed = loginTo(home), source.Allowed{Prefixes: []string{place.URL}}
		wantFailure(t, fetch(t, place, item), other.Host(), "--allowed-urls")
		if requests := other.Requests(""); len(requests) > 0 {
			t.Errorf("%s has led to %v", name, requests)
		}
		place.Allowed.Prefixes = append(place.Allowed.Prefixes, other.URL)
		mustFetch(t, place, item)
		if requests := other.Requests(""); slices.ContainsFunc(requests, func(r origin.Request) bool { return r.LoggedIn }) {
			t.Errorf("%s has taken the login along: %v", name, requests)
		}
	}
}

func redirectTo(other *origin.Server) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, other.URL+r.URL.RequestURI(), http.StatusFound)
		return true
	}
}

func TestATokensRealmHasToBeAllowedAndGetsTheLoginOnlyIfTheSecretNamesIt(t *testing.T) {
	t.Parallel()
	home, issuer := serve(t, origin.Options{TLS: true}), serve(t, origin.Options{TLS: true})
	home.Publish(chart("1.0.0"))
	tokenHost := strings.Replace(issuer.Host(), "127.0.0.1", "localhost", 1)
	home.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") == "Bearer t0ken" {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+tokenHost+`/token"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	issuer.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if _, given, _ := r.BasicAuth(); given != password {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = w.Write([]byte(`{"token":"t0ken"}`))
		return true
	})
	place, item := source.Place{URL: home.Registry(), Login: loginTo(home), Allowed: source.Allowed{Prefixes: []string{home.Registry()}}}, source.Item{Chart: "web"}
	wantFailure(t, fetch(t, place, item), tokenHost+"/token is not under")
	place.Allowed.Prefixes = append(place.Allowed.Prefixes, "https://"+tokenHost+"/token")
	wantFailure(t, fetch(t, place, item), "tokenHost")
	place.Login.TokenHost = tokenHost
	mustFetch(t, place, item)
}

func TestALoginNeverTravelsInClear(t *testing.T) {
	t.Parallel()
	plain, secure := serve(t, origin.Options{Password: password}), serve(t, origin.Options{TLS: true})
	plain.Publish(chart("1.0.0"))
	secure.Intercept(redirectTo(plain))
	login := loginTo(secure)
	wantFailure(t, fetch(t, source.Place{URL: plain.Registry(), Login: login, Allowed: anywhere}, source.Item{Chart: "web"}), "never travels in clear")
	wantFailure(t, fetch(t, source.Place{URL: secure.Repository(), Login: login, Allowed: anywhere}, source.Item{Chart: "web"}), "401")
	if requests := plain.Requests(""); len(requests) == 0 || slices.ContainsFunc(requests, func(r origin.Request) bool { return r.LoggedIn }) {
		t.Errorf("the server without TLS has had %v", requests)
	}
}

func TestASecretIsReadForItsURLAndAnErrorQuotesNoneOfIt(t *testing.T) {
	docker := `{"auths":{"https://ghcr.io/v1/":{"username":"robot","password":"` + password + `"}}}`
	for _, c := range []struct {
		address string
		data    map[string]string
		want    string
	}{
		{"https://example.com", map[string]string{"username": "robot", "password": password + "\r\n"}, ""},
		{"oci://ghcr.io/shop", map[string]string{".dockerconfigjson": docker}, ""},
		{"oci://quay.io/shop", map[string]string{".dockerconfigjson": docker}, "no entry for quay.io"},
		{"oci://ghcr.io/shop", map[string]string{".dockerconfigjson": password}, "cannot be read"},
		{"https://example.com", map[string]string{"token": password}, "username and password"},
		{"http://127.0.0.1", map[string]string{"username": "robot", "password": password}, "never travels in clear"},
		{"git@example.com:shop/a.git", map[string]string{"ssh-privatekey": password}, "known_hosts"},
	} {
		data := map[string][]byte{}
		for key, value := range c.data {
			data[key] = []byte(value)
		}
		login, err := source.ReadLogin(data, c.address)
		if got := fmt.Sprint(err); (err == nil) != (c.want == "") || !strings.Contains(got, c.want) || strings.Contains(got, password) || (err == nil && login.Password != password) {
			t.Errorf("%s with %v: want %q, got %+v, %v", c.address, c.data, c.want, login, err)
		}
	}
}
