// Package membership_test drives joining, liveness and leaving through the nave binary, on real API servers.
//
// Tests that stop the hub's process run one at a time. The others run in parallel, after those.
package membership_test

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/kube"
)

const (
	unknownAfter      = 4 * time.Second
	heartbeatInterval = 400 * time.Millisecond

	// fragileSpoke is kept for the test that stops an API server, after which Kubernetes' controllers lag for a while.
	fragileSpoke = "spoke-3"
)

var (
	fleet *testbed.Fleet
	hub   client.WithWatch

	// idleSpokes holds the clusters that no test is using. Only one test at a time takes from it, so that two that
	// need several cannot starve each other.
	idleSpokes chan string
	taking     sync.Mutex
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	if err := run(context.Background(), m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, m *testing.M) error {
	binary, err := testbed.BuildNave(ctx)
	if err != nil {
		return err
	}
	fleet, err = testbed.Up(ctx, testbed.Options{
		Spokes: 3, Bare: true, Nave: binary, HubArgs: []string{"--unknown-after", unknownAfter.String(), "--log-level", "debug"},
	})
	if err != nil {
		return err
	}
	defer func() { _ = fleet.Down(ctx) }()
	if out, err := fleet.Nave(ctx, "init", "--no-deploy").CombinedOutput(); err != nil {
		return fmt.Errorf("nave init: %w: %s", err, out)
	}
	if err := fleet.Start(ctx, testbed.Hub); err != nil {
		return err
	}
	config, err := fleet.RESTConfig(testbed.Hub)
	if err != nil {
		return err
	}
	if hub, err = newClient(config); err != nil {
		return err
	}
	idleSpokes = make(chan string, len(fleet.Spokes()))
	for _, name := range fleet.Spokes() {
		if name != fragileSpoke {
			idleSpokes <- name
		}
	}
	if m.Run() != 0 {
		hubLog, _ := os.ReadFile(fleet.LogFile(testbed.Hub))
		return fmt.Errorf("the hub's log ends with:\n%s", tail(string(hubLog)))
	}
	return nil
}

func newClient(config *rest.Config) (client.WithWatch, error) {
	return client.NewWithWatch(config, client.Options{Scheme: kube.Scheme})
}
