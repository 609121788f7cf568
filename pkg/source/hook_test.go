package source_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"nave.dev/nave/pkg/source"
)

func TestAHookPostsOnlyWhereAllowedAndNeverQuotesItsURL(t *testing.T) {
	const token = "s3cret"
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch path.Base(r.URL.Path) {
		case "ok":
			if string(body) != "{}" || r.Header.Get("Content-Type") != "application/json" || r.Referer() != "" {
				t.Errorf("got %s %q with %v", r.Method, body, r.Header)
			}
		case "moved":
			http.Redirect(w, r, "ok", http.StatusTemporaryRedirect)
		case "found":
			http.Redirect(w, r, "ok", http.StatusFound)
		case "loop":
			http.Redirect(w, r, "loop", http.StatusPermanentRedirect)
		case "away":
			http.Redirect(w, r, "/closed/"+token, http.StatusTemporaryRedirect)
		case "garbled":
			connection, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprintf(connection, "%s\r\n\r\n", token)
			connection.Close()
		case "hang":
			<-r.Context().Done()
		default:
			t.Errorf("a request has reached %s", r.URL)
		}
	})
	plain, untrusted := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	defer plain.Close()
	defer untrusted.Close()
	allowed, base := source.Allowed{Prefixes: []string{plain.URL + "/open", untrusted.URL}}, plain.URL+"/open/"+token
	for address, want := range map[string]string{
		base + "/ok":                   "200",
		base + "/moved":                "200",
		base + "/found":                "302",
		base + "/loop":                 "308",
		base + "/away":                 "redirects to a URL that is not under",
		base + "/garbled":              "no HTTP answer",
		base + "/hang":                 "in time",
		base + "/../../closed":         "--allowed-urls",
		base + "/%zz":                  "malformed",
		plain.URL + "/closed/" + token: "--allowed-urls",
		untrusted.URL + "/" + token:    "certificate",

		strings.Replace(base, "http", "oci", 1):       "https://",
		strings.Replace(base, "//", "//ann:pass@", 1): "has a login",
	} {
		patience := time.Minute
		if path.Base(address) == "hang" {
			patience = 50 * time.Millisecond
		}
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		var answer source.HookAnswer
		hook, err := source.NewHook(address, allowed)
		if err == nil {
			answer, err = hook.Post(ctx, []byte("{}"))
		}
		cancel()
		if got := fmt.Sprint(answer.Code, err); !strings.Contains(got, want) || strings.Contains(got, token) || strings.Contains(got, "127.0.0.1") {
			t.Errorf("%s: want %q, got %s", address, want, got)
		}
	}
}
