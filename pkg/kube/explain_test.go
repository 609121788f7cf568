package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-multierror"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

func TestExplain(t *testing.T) {
	request := func(cause error) error { return &url.Error{Op: "Get", URL: "https://hub:6443/apis?x=1", Err: cause} }
	refused := request(&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED})
	for want, err := range map[string]error{
		"list: cannot reach https://hub:6443: connection refused":      fmt.Errorf("list: %w", refused),
		"cannot reach https://hub:6443: no such host":                  request(&net.DNSError{Err: "no such host", Name: "hub"}),
		"cannot reach https://hub:6443: no answer in time":             request(context.DeadlineExceeded),
		"both: one; cannot reach https://hub:6443: connection refused": fmt.Errorf("both: %w", multierror.Append(errors.New("one"), refused)),
		"two lines": errors.New("two\n\tlines"),
		"no cluster is chosen; pass --kubeconfig or --context, or set KUBECONFIG": fmt.Errorf("read: %w", clientcmd.ErrEmptyConfig),
	} {
		if got := Explain(err); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPatienceCutsNoStreamShort(t *testing.T) {
	const limit = 300 * time.Millisecond
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = http.NewResponseController(w).Flush()
		time.Sleep(2 * limit)
		_, _ = io.WriteString(w, "late")
	}))
	defer server.Close()
	client, err := rest.HTTPClientFor(WithPatience(&rest.Config{}, limit))
	if err != nil {
		t.Fatal(err)
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || string(body) != "late" {
		t.Errorf("got %q, %v", body, err)
	}
}
