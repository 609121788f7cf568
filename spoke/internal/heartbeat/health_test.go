package heartbeat

import (
	"context"
	"errors"
	"fmt"
	"net/http"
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
		if h.record([]byte(step.body), step.err); h.fault() != step.want {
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
			h.probe(t.Context(), spoke.RESTClient())
		}
		if (h.fault() != "") != isFault {
			t.Errorf("after %q the fault is %q", err, h.fault())
		}
	}
}
