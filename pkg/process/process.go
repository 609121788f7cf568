// Package process runs the hub or an agent: logs, endpoints, leader election and shutdown.
//
// A term is one unbroken period as leader, and has a manager of its own. A process loses its Lease whenever its API
// server is away for some seconds. It then stops that manager, and stands for election again with empty caches.
// controller-runtime's own election cannot do that: after a lost Lease it does not wait for the controllers to stop,
// and the process has to exit.
package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// stopTimeout leaves time to give up the Lease within a pod's grace period of 30 s.
const stopTimeout = 20 * time.Second

// Program is what differs between the hub and the agent.
type Program struct {
	// Name is the program's user agent, and the name of its election's Lease.
	Name string

	// Require fails if the cluster is not one that the program can run on.
	Require func(context.Context, *rest.Config) error

	// Configure, if set, adjusts the options of each term's manager.
	Configure func(*manager.Options)

	// Setup adds the controllers to each term's manager. It may be called many times in one process. A client of
	// another cluster has to take the WrapTransport of the manager's config, which stops a deposed leader's requests.
	Setup func(context.Context, manager.Manager) error

	// Deposed, if set, runs from the loss of the Lease until the start of the next term.
	Deposed func(context.Context)
}

// Run runs the program until ctx ends, and then returns nil once everything has stopped.
func Run(ctx context.Context, options Options, program Program) error {
	logger, err := newLogger(os.Stderr, options.logLevel)
	if err != nil {
		return err
	}
	cluster, err := options.config(program.Name)
	if err != nil {
		return err
	}
	work, err := prepare(ctx, cluster, options, program)
	if err != nil {
		return err
	}
	endpoints, err := listen(ctx, options)
	if err != nil {
		return err
	}
	log.SetLogger(logger)
	klog.SetLogger(logger)
	logger.Info("Starting", "program", program.Name, "version", names.Version, "server", cluster.Host)

	group, ctx := errgroup.WithContext(log.IntoContext(ctx, logger))
	for _, endpoint := range endpoints {
		group.Go(func() error { return endpoint.Start(ctx) })
	}
	group.Go(func() error { return work(ctx) })
	return group.Wait()
}

// prepare checks the cluster, so that a mistake is one error and not a log, and returns the program's main loop.
func prepare(ctx context.Context, cluster *rest.Config, options Options, program Program) (func(context.Context) error, error) {
	if err := program.Require(ctx, cluster); err != nil {
		return nil, err
	}
	if !options.leaderElect {
		return func(ctx context.Context) error { return program.serveTerm(ctx, cluster) }, nil
	}
	candidate, err := newCandidate(ctx, cluster, program.Name)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) error { return candidate.run(ctx, program.serveTerm, program.Deposed) }, nil
}

// serveTerm fails if the controllers do not stop, since only the end of the process then keeps them from writing.
func (p Program) serveTerm(ctx context.Context, cluster *rest.Config) error {
	stopped := make(chan error, 1)
	go func() { stopped <- p.manage(ctx, cluster) }()
	select {
	case err := <-stopped:
		if ctx.Err() == nil {
			return err
		}
		return nil
	case <-ctx.Done():
	}
	select {
	case <-stopped:
		return nil
	case <-time.After(stopTimeout):
		return errors.New("the controllers did not stop in time")
	}
}

func (p Program) manage(ctx context.Context, cluster *rest.Config) error {
	options := manager.Options{
		Scheme:         kube.Scheme,
		MapperProvider: newMapper,
		Cache:          cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Metrics:        metricsserver.Options{BindAddress: off},
		// Every term uses the same controller names.
		Controller: config.Controller{SkipNameValidation: new(true)},
		// No limit here, so that a manager that has returned has stopped. serveTerm sets the limit.
		GracefulShutdownTimeout: new(time.Duration(-1)),
	}
	if p.Configure != nil {
		p.Configure(&options)
	}
	mgr, err := manager.New(cluster, options)
	if err != nil {
		return fmt.Errorf("prepare the controllers: %w", err)
	}
	if err := p.Setup(ctx, mgr); err != nil {
		return fmt.Errorf("prepare the controllers: %w", err)
	}
	return mgr.Start(ctx)
}
