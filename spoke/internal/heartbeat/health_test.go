package heartbeat

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

func TestAFaultNeedsTwoFailuresAndKeepsItsWording(t *testing.T) {
	failed := errors.New("status 500")
	var h health
	for i, step := range []struct {
		body string
		err  error
		want string
	}{
		{"", failed, ""},
		{"ok", nil, ""},
		{"", failed, ""},
		{"[+]ping ok\n[-]etcd failed: reason withheld\n[-]shutdown failed: reason withheld", failed, "it fails its checks of etcd, shutdown"},
		{"", errors.New("another cause"), "it fails its checks of etcd, shutdown"},
		{"ok", nil, ""},
	} {
		h.observe([]byte(step.body), step.err)
		if h.fault() != step.want {
			t.Errorf("step %d: the fault is %q, want %q", i, h.fault(), step.want)
		}
	}
}

type failing struct{ err error }

func (f failing) RoundTrip(*http.Request) (*http.Response, error) { return nil, f.err }

func TestAProbeThatThisProcessHeldBackIsNoFault(t *testing.T) {
	for err, isFault := range map[error]bool{
		fmt.Errorf("no longer the leader: %w", context.Canceled): false,
		context.DeadlineExceeded:                                 true,
	} {
		spoke := discovery.NewDiscoveryClientForConfigOrDie(&rest.Config{Host: "127.0.0.1", Transport: failing{err}})
		var h health
		for range failuresForFault {
			h.probe(t.Context(), spoke.RESTClient(), spoke.RESTClient())
		}
		if (h.fault() != "") != isFault {
			t.Errorf("after %q the fault is %q", err, h.fault())
		}
	}
}

// balancer stands for several API servers at one address. Each new connection goes to the next, and stays with it.
func balancer(t *testing.T, ready ...bool) *rest.Config {
	var mu sync.Mutex
	byConnection := map[string]bool{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if _, known := byConnection[r.RemoteAddr]; !known {
			byConnection[r.RemoteAddr] = ready[len(byConnection)%len(ready)]
		}
		if !byConnection[r.RemoteAddr] {
			http.Error(w, "[-]informer-sync failed: reason withheld", http.StatusInternalServerError)
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
}

func TestOneReadyServerAmongSeveralIsNoFault(t *testing.T) {
	for want, ready := range map[string][]bool{"": {false, false, true}, "it fails its checks of informer-sync": {false}} {
		config := balancer(t, ready...)
		afresh, err := connectingAfresh(config)
		if err != nil {
			t.Fatal(err)
		}
		var h health
		spoke := discovery.NewDiscoveryClientForConfigOrDie(config)
		for range failuresForFault {
			h.probe(t.Context(), spoke.RESTClient(), afresh.RESTClient())
		}
		if h.fault() != want {
			t.Errorf("with the servers %v the fault is %q, want %q", ready, h.fault(), want)
		}
	}
}
