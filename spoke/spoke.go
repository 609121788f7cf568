// Package spoke is the agent: the process that runs on each spoke, dials the hub, and runs the spoke's share of the work.
package spoke

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/process"
	"nave.dev/nave/spoke/internal/app"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/bundle"
	"nave.dev/nave/spoke/internal/capacity"
	"nave.dev/nave/spoke/internal/courier"
	"nave.dev/nave/spoke/internal/heartbeat"
	"nave.dev/nave/spoke/internal/lineage"
	"nave.dev/nave/spoke/internal/link"
	"nave.dev/nave/spoke/internal/local"
	"nave.dev/nave/spoke/internal/meter"
	"nave.dev/nave/spoke/internal/pods"
	"nave.dev/nave/spoke/internal/relay"
	"nave.dev/nave/spoke/internal/run"
	"nave.dev/nave/spoke/internal/served"
	"nave.dev/nave/spoke/internal/services"
	"nave.dev/nave/spoke/internal/sidecars"
	"nave.dev/nave/spoke/internal/tenant"
	"nave.dev/nave/spoke/internal/trial"
	"nave.dev/nave/spoke/internal/workers"
)

type agent struct {
	process           process.Options
	heartbeatInterval time.Duration
	tokenLifetime     time.Duration
	remoteAccess      access.Level
	prometheus        trial.Prometheus

	// heart outlives a term as leader, so that it can tell the hub why the term ended.
	heart *heartbeat.Heart
}

// Command returns `nave spoke`.
func Command() *cobra.Command {
	a := agent{remoteAccess: access.LevelAdmin}
	cmd := &cobra.Command{
		Use:     "spoke",
		Short:   "Run a spoke's agent",
		Long:    "Run the agent of a cluster that `nave join` has prepared. Its kubeconfig is the spoke's own.",
		Example: "  nave join eu-1 --spoke-kubeconfig eu-1.kubeconfig --no-deploy\n  nave spoke --kubeconfig eu-1.kubeconfig",
		Args:    cobra.ExactArgs(0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	a.process.AddFlags(flags)
	flags.DurationVar(&a.heartbeatInterval, "heartbeat-interval", 10*time.Second, "time between heartbeats; at most a third of the hub's --unknown-after")
	flags.DurationVar(&a.tokenLifetime, "token-lifetime", 90*24*time.Hour, "lifetime to ask for the agent's token, which is renewed after a tenth of it")
	flags.Var(&a.remoteAccess, "remote-access", "the most that users of the hub may do on this cluster: admin, view (read, without Secrets or terminals) or off")
	flags.StringVar((*string)(&a.prometheus), "prometheus-url", "",
		"the Prometheus that answers rollouts' checks, and so any tenant's query; {namespace} in it stands for the resource's (default: none)")
	return cmd
}

func (a *agent) run(ctx context.Context) error {
	if a.heartbeatInterval < 100*time.Millisecond {
		return errors.New("--heartbeat-interval must be at least 100ms")
	}
	if a.tokenLifetime < 10*time.Minute {
		return errors.New("--token-lifetime must be at least 10m, since Kubernetes issues no shorter token")
	}
	if err := a.prometheus.Check(); err != nil {
		return fmt.Errorf("--prometheus-url %w", err)
	}
	a.heart = heartbeat.New(a.heartbeatInterval)
	return process.Run(ctx, a.process, process.Program{
		Name:      "nave-spoke",
		Require:   kube.RequireSpoke,
		Configure: configure,
		Setup:     a.setup,
		Deposed:   a.heart.ReportOutage,
	})
}

func configure(options *manager.Options) {
	options.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.Node{}: {Transform: capacity.TrimNode}}
	local.Caches(options.Cache.ByObject)
	services.Caches(options.Cache.ByObject)
	workers.Caches(options.Cache.ByObject)
}

// setup adds the controllers of one term as leader.
func (a *agent) setup(ctx context.Context, mgr manager.Manager) error {
	podIndex, err := pods.New(mgr)
	if err != nil {
		return err
	}
	hub, err := link.New(mgr, a.tokenLifetime)
	if err != nil {
		return err
	}
	if err := a.heart.Setup(mgr, hub); err != nil {
		return err
	}
	runner, err := local.Setup(ctx, mgr, podIndex)
	if err != nil {
		return err
	}
	exchange, err := services.Setup(mgr, runner.Backends)
	if err != nil {
		return err
	}
	hub.Register("services", exchange.Run)
	runner.Imports = apply.Imports{Provide: exchange.Provide, Yield: exchange.Yield, Inherit: exchange.Inherit}
	registry, err := workers.NewRegistry(ctx, mgr, runner.Wake)
	if err != nil {
		return err
	}
	gauge, err := meter.New(mgr, podIndex, func(id v1alpha1.ResourceID) { runner.Wake(id, meter.SurveyDelay) })
	if err != nil {
		return err
	}
	tenants := tenant.New(mgr)
	scripts := run.NewScripts(tenants, func(id v1alpha1.ResourceID) { runner.Wake(id, 0) })
	runner.Track = gauge.Track
	runner.Kinds = map[string]local.Kind{
		assignment.KindApp:           app.Kind(),
		assignment.KindBundle:        bundle.Kind(),
		assignment.KindClusterBundle: bundle.Kind(),
		assignment.KindMonitor:       gauge.Monitors(),
		assignment.KindWorkerPool:    registry.Pools(),
		assignment.KindSession:       registry.Sessions(),
		assignment.KindWorkflowRun:   run.Reconciler{Tenants: tenants, Workers: registry, Scripts: scripts}.Kind(),
	}

	api, err := relay.NewAPI(mgr.GetConfig())
	if err != nil {
		return err
	}
	hub.Register("relay", relay.Relay{
		Tenants: tenants, Pods: podIndex, Runner: runner, Workers: registry,
		Lineage: lineage.NewTracer(mgr.GetAPIReader(), mgr.GetRESTMapper()), API: api, Level: a.remoteAccess,
	}.Run)
	reporter, err := capacity.NewReporter(mgr, podIndex)
	if err != nil {
		return err
	}
	hub.Register("capacity", reporter.Run)
	hub.Register("served APIs", served.Reporter{Cache: mgr.GetCache(), Reader: mgr.GetAPIReader(), Config: mgr.GetConfig()}.Run)
	hub.Register("courier", courier.Courier{
		Spoke:        mgr.GetClient(),
		Reader:       mgr.GetAPIReader(),
		Cache:        mgr.GetCache(),
		Runner:       runner,
		Meter:        gauge,
		Prometheus:   a.prometheus,
		MarkCapacity: reporter.Mark,
	}.Run)
	return errors.Join(mgr.Add(scripts), mgr.Add(manager.RunnableFunc(tenants.RaiseLevels)), sidecars.Setup(mgr, podIndex, runner.OwnerOf))
}
