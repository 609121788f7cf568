package operations_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/names"
)

// pair is two replicas of one program.
type pair struct {
	first, second *rig.Command
	// election is where its Lease is.
	election rig.Scene
	program  string
}

func startPair(s rig.Scene, cluster, command string, flags ...string) pair {
	s.T.Helper()
	s.Stop(cluster)
	start := func(awaited string) *rig.Command {
		replica := s.StartNaveWith(func(c *rig.Command) error {
			c.Args = append([]string{c.Path, command, "--kubeconfig", fleet.Kubeconfig(cluster), "--metrics-bind-address=0", "--health-probe-bind-address=0"}, flags...)
			c.Stdout, c.Stderr = c, c
			return c.Start()
		})
		replica.AwaitLine(awaited)
		return replica
	}
	p := pair{first: start("Successfully acquired"), second: start("Attempting to acquire"), election: s.On(cluster).In(names.SystemNamespace), program: "nave-" + command}
	s.T.Cleanup(func() {
		rig.Must(s.T, p.election.Client().Delete(context.WithoutCancel(s.T.Context()), p.lease()))
	})
	return p
}

func (p pair) lease() *coordinationv1.Lease {
	return rig.Get[coordinationv1.Lease](p.election, p.program)
}

func TestADeposedLeaderWritesNothingAndAKilledOneIsReplaced(t *testing.T) {
	s := fleet.Scene(t)
	pairs := []pair{startPair(s, testbed.Hub, "hub", "--gateway-bind-address=127.0.0.1:0"), startPair(s, eu, "spoke", "--heartbeat-interval=2s")}
	s.Apply(web(flow.On(eu), "a:1"))
	s.AwaitReady("app/shop")

	// Just after a heartbeat, no write is on its way that the freeze could hold up.
	s.AwaitHeartbeats(eu, 1)
	for _, p := range pairs {
		rig.Must(t, p.first.Process.Signal(syscall.SIGSTOP))
	}
	s.Apply(web(flow.On(eu), "a:2"))
	s.AwaitReady("app/shop")
	rig.Eventually(t, func() error {
		pods, _ := s.TryNave("", "pods")
		return rig.Mentions(pods, "shop-web")
	})

	// With their successors dead, whatever is written is the deposed leaders' doing, and there is work for both.
	for _, p := range pairs {
		rig.Must(t, p.second.Process.Kill())
		p.second.AwaitExit()
	}
	killed := time.Now()
	s.Apply(web(flow.On(eu), "a:3"))
	s.On(eu).Kubectl("delete", "deployment", "shop-web")
	onHub, onSpoke := s.Writes(), s.On(eu).Writes()
	for _, p := range pairs {
		rig.Must(t, p.first.Process.Signal(syscall.SIGCONT))
	}
	for _, p := range pairs {
		p.first.AwaitLine("No longer the leader")
	}
	s.AwaitHeartbeats(us, 2)
	for _, write := range slices.Concat(onHub(), onSpoke()) {
		ofOtherAgent := write.ObjectRef.Namespace == names.Mailbox(us) || write.ObjectRef.Name == us
		refusedRenewal := strings.HasPrefix(write.RequestURI, "/apis/coordination.k8s.io/v1/namespaces/nave-system/") && write.ResponseStatus.Code == http.StatusConflict
		rig.Must(t, rig.Expect(ofOtherAgent || refusedRenewal, "a deposed leader wrote %+v", write))
	}

	s.AwaitReady("app/shop")
	rig.Await(s.On(eu), "shop-web", rig.Image("a:3"))
	for _, p := range pairs {
		t.Logf("%s had a new leader %s after the kill", p.program, p.lease().Spec.AcquireTime.Sub(killed))
	}
}
