package havoc

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"nave.dev/nave/e2e/soak/internal/proxy"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/text"
)

// keepInterval also paces a process that exits at once, as it does while its API server is out of reach.
const keepInterval = 250 * time.Millisecond

// Process is the hub or an agent.
type Process struct {
	Cluster string
	// Own leads to the API server of its own cluster. Only an agent has ToHub.
	Own, ToHub *proxy.Link

	fleet *testbed.Fleet
	links []*proxy.Link
	args  []string

	mu        sync.Mutex
	downUntil time.Time
	starts    int
	metrics   string
	failure   error
}

func (p *Process) String() string {
	if p.Cluster == testbed.Hub {
		return "the hub"
	}
	return "the agent of " + p.Cluster
}

func (p *Process) keepRunning(ctx context.Context) {
	for {
		p.revive(ctx)
		if !pace.Sleep(ctx, keepInterval) {
			return
		}
	}
}

func (p *Process) revive(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().Before(p.downUntil) || p.fleet.NaveRuns(p.Cluster) {
		return
	}
	// Should somebody take this port first, the process exits and gets another.
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err == nil {
		p.metrics, p.starts = listener.Addr().String(), p.starts+1
		_ = listener.Close()
		err = p.fleet.StartWith(p.Cluster, append(p.args, "--metrics-bind-address", p.metrics)...)
	}
	if err != nil && ctx.Err() == nil {
		p.failure = err
	}
}

// Kill sends SIGKILL, and keeps the process away for some time. It reports whether there was one to kill.
func (p *Process) Kill(ctx context.Context, away time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.fleet.NaveRuns(p.Cluster) {
		return false
	}
	if err := p.fleet.Stop(context.WithoutCancel(ctx), p.Cluster); err != nil {
		p.failure = err
	}
	p.downUntil = time.Now().Add(away)
	return true
}

// Check returns an error if the process could not be started or killed, or if any of its lives has panicked.
func (p *Process) Check() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failure != nil {
		return fmt.Errorf("%s: %w", p, p.failure)
	}
	log, err := os.ReadFile(p.fleet.LogFile(p.Cluster))
	for _, sign := range []string{"panic: ", "fatal error: ", "Observed a panic"} {
		if at := bytes.Index(log, []byte(sign)); at >= 0 {
			return fmt.Errorf("%s has panicked: %s", p, text.Clip(string(log[at:]), 2000))
		}
	}
	return err
}
