// Package replies_test keeps nave from knowing of its own writes: it loses a chosen reply, or holds a watch back. Each
// test holds a part of the one fleet still, so they run one at a time.
package replies_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/soak/internal/havoc"
	"nave.dev/nave/e2e/soak/internal/proxy"
	"nave.dev/nave/hack/testbed"
)

const spoke = "spoke-1"

var (
	fleet      *havoc.Fleet
	hub, agent *havoc.Process
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	ctx := context.Background()
	nave, err := testbed.BuildNave(ctx)
	if err == nil {
		fleet, err = havoc.Up(ctx, nave, 1)
	}
	if err == nil {
		hub, agent = fleet.Processes[0], fleet.Processes[1]
		m.Run()
		err = fleet.Down(ctx)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// lag holds a link's watches of one resource until end is called, or the test ends.
func lag(s rig.Scene, link *proxy.Link, resource string) (end func()) {
	end = link.Lag(func(watched string) bool { return watched == resource })
	s.T.Cleanup(end)
	return end
}

// loseReply calls cause, and waits until that has led to a write of a resource over a link. It calls meanwhile once the
// write has been carried out, and then drops the reply.
func loseReply(s rig.Scene, link *proxy.Link, resource string, cause, meanwhile func()) {
	s.T.Helper()
	written, dropped := make(chan struct{}, 1), make(chan struct{})
	drop := sync.OnceFunc(func() { close(dropped) })
	await := link.Set(proxy.Trap{
		Match: func(write proxy.Write) bool {
			// The path of a new Assignment has neither its name nor its resource's namespace.
			return write.Resource == resource && !write.DryRun && (strings.Contains(write.Path, s.Namespace) || strings.HasSuffix(write.Path, "/assignments"))
		},
		After: func(proxy.Write) {
			written <- struct{}{}
			<-dropped
		},
	})
	defer await(dropped)
	defer drop()
	cause()
	rig.Eventually(s.T, func() error {
		return rig.Expect(len(written) > 0, "no write of %s has come over %s", resource, link.Name)
	})
	meanwhile()
	// This lets the writer hear of that before it tries again.
	s.AwaitHeartbeats(spoke, 1)
}
