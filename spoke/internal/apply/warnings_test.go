package apply

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/pkg/assignment"
)

func TestOnlyTheWarningsOfAWriteThatWasTakenAreKeptAndEachOnce(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Warning", "299 - "+strconv.Quote(r.URL.Path))
		if r.URL.Path == "/refused" {
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
	}))
	defer server.Close()
	var heard warnings
	ctx := context.WithValue(t.Context(), warningsKey{}, &heard)
	for _, line := range []string{"GET /read", "PATCH /trial?dryRun=All", "PATCH /refused", "PATCH /taken", "PUT /taken"} {
		method, path, _ := strings.Cut(line, " ")
		request, err := http.NewRequestWithContext(ctx, method, server.URL+path, http.NoBody)
		if err != nil {
			t.Fatal(err)
		}
		response, err := WarningTransport{Next: server.Client().Transport}.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
	}
	if !slices.Equal(heard, warnings{"/taken"}) {
		t.Errorf("got %q", heard)
	}
}

func TestAWarningAboutAConfidentialObjectIsNotQuoted(t *testing.T) {
	object := &Object{Unstructured: &unstructured.Unstructured{}}
	object.SetAnnotations(map[string]string{assignment.AnnotationConfidential: "true"})
	if got := (warnings{"hunter2 is short"}).about(object); strings.Contains(got, "hunter2") {
		t.Errorf("got %q", got)
	}
}
