package heartbeat

import (
	"errors"
	"testing"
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
