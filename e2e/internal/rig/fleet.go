// Package rig is what the black-box tests share: a fleet for each package, a namespace for each test, and ways to wait.
package rig

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/kube"
)

// Fleet is a running testbed, with a client for each cluster.
type Fleet struct {
	*testbed.Fleet
	clients map[string]client.WithWatch
}

// Brisk returns the options of a fleet in which the hub gives a silent cluster up within seconds.
func Brisk(spokes int, hubArgs ...string) testbed.Options {
	return testbed.Options{Spokes: spokes, HubArgs: append([]string{"--unknown-after", "6s"}, hubArgs...), SpokeArgs: []string{"--heartbeat-interval", "500ms"}}
}

// Main is a package's TestMain: it starts a fleet into fleet, runs the tests, and removes the fleet.
func Main(m *testing.M, options testbed.Options, fleet *Fleet) {
	log.SetLogger(logr.Discard())
	// A child inherits an ignored signal and not a handled one, so this lets a test hang up on nave under nohup too.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	if err := run(context.Background(), m, options, fleet); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, m *testing.M, options testbed.Options, fleet *Fleet) (err error) {
	if options.Nave, err = testbed.BuildNave(ctx); err != nil {
		return err
	}
	if fleet.Fleet, err = testbed.Up(ctx, options); err != nil {
		return err
	}
	defer func() { _ = fleet.Down(ctx) }()
	if err := fleet.Connect(); err != nil {
		return err
	}
	if m.Run() != 0 {
		return fmt.Errorf("nave's logs end with:\n%s", fleet.logs(ctx))
	}
	return nil
}

// Connect makes the clients of a Fleet that Main has not started.
func (f *Fleet) Connect() error {
	f.clients = map[string]client.WithWatch{}
	for _, name := range f.Clusters() {
		config, err := f.RESTConfig(name)
		if err != nil {
			return err
		}
		if f.clients[name], err = client.NewWithWatch(config, client.Options{Scheme: kube.Scheme}); err != nil {
			return err
		}
		if err := printVersion(name, config); err != nil {
			return err
		}
	}
	return nil
}

// printVersion says which Kubernetes a cluster runs, in the line that hack/test-versions reads.
func printVersion(cluster string, config *rest.Config) error {
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	version, err := server.ServerVersion()
	if err != nil {
		return fmt.Errorf("ask %s for its version: %w", cluster, err)
	}
	_, err = fmt.Fprintf(os.Stderr, "%s runs Kubernetes %s\n", cluster, version.GitVersion)
	return err
}

func (f *Fleet) logs(ctx context.Context) string {
	var all strings.Builder
	for _, name := range f.Clusters() {
		fmt.Fprintf(&all, "--- %s\n%s\n", name, f.LogTail(ctx, name))
	}
	return all.String()
}

// Client returns an admin's client of a cluster.
func (f *Fleet) Client(cluster string) client.WithWatch {
	return f.clients[cluster]
}
