// Package hub is the process that runs on the hub: it keeps the fleet's membership, dispatches work to it, and is the
// gateway to that work.
package hub

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/hub/internal/dispatch"
	"nave.dev/nave/hub/internal/gateway"
	"nave.dev/nave/hub/internal/membership"
	"nave.dev/nave/hub/internal/notify"
	"nave.dev/nave/hub/internal/profiles"
	"nave.dev/nave/hub/internal/services"
	"nave.dev/nave/hub/internal/telemetry"
	"nave.dev/nave/hub/internal/workflows"
	"nave.dev/nave/pkg/install"
	"nave.dev/nave/pkg/process"
	"nave.dev/nave/pkg/source"
	"nave.dev/nave/pkg/tunnel"
)

type settings struct {
	process      process.Options
	unknownAfter time.Duration
	gateway      gateway.Options
}

// Command returns `nave hub`.
func Command() *cobra.Command {
	var s settings
	cmd := &cobra.Command{
		Use:     "hub",
		Short:   "Run the hub's controllers",
		Example: "  nave init --no-deploy\n  nave hub --kubeconfig hub.kubeconfig",
		Args:    cobra.ExactArgs(0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return s.run(cmd.Context()) },
	}
	s.process.AddFlags(cmd.Flags())
	cmd.Flags().DurationVar(&s.unknownAfter, "unknown-after", 40*time.Second,
		"silence after which a cluster is Unknown; at least three of the agents' heartbeat intervals")
	cmd.Flags().StringVar(&s.gateway.Address, "gateway-bind-address", ":8443",
		"address of the gateway for pods, logs and terminals, which serves TLS unless that is a loopback address; 0 turns it off")
	cmd.Flags().StringVar(&s.gateway.URL, "gateway-url", "", "URL at which you have published the gateway; shared links need one")
	cmd.Flags().StringSliceVar(&s.gateway.AllowedURLs, "allowed-urls", nil,
		"URL `prefixes` that tenants' sources and all Notifiers may name, such as https://git.example.com/shop,oci://ghcr.io/shop,https://hooks.slack.com/services (default: none)")
	return cmd
}

func (s settings) run(ctx context.Context) error {
	if s.unknownAfter < time.Second {
		return errors.New("--unknown-after must be at least 1s")
	}
	if s.gateway.URL != "" && s.gateway.Address == gateway.Off {
		return errors.New("--gateway-url has no use with --gateway-bind-address 0; leave one out")
	}
	if err := tunnel.CheckURL(s.gateway.URL); s.gateway.URL != "" && err != nil {
		return fmt.Errorf("--gateway-url %w", err)
	}
	if err := source.CheckPrefixes(s.gateway.AllowedURLs); err != nil {
		return fmt.Errorf("--allowed-urls: %w", err)
	}
	return process.Run(ctx, s.process, process.Program{Name: "nave-hub", Require: install.RequireCRDs, Configure: dispatch.Configure, Setup: s.setup})
}

// setup adds the controllers of one term as leader.
func (s settings) setup(ctx context.Context, mgr manager.Manager) error {
	liveness, err := membership.Setup(ctx, mgr, s.unknownAfter)
	if err != nil {
		return err
	}
	lookups, err := gateway.Setup(ctx, mgr, s.gateway, liveness.Silence)
	if err != nil {
		return err
	}
	if err := services.Setup(ctx, mgr, liveness); err != nil {
		return err
	}
	allowed := source.Allowed{Prefixes: s.gateway.AllowedURLs}
	dispatcher, err := dispatch.Setup(ctx, mgr, liveness, lookups.Ask, allowed)
	if err != nil {
		return err
	}
	return errors.Join(workflows.Setup(ctx, mgr, dispatcher), notify.Setup(mgr, dispatcher, allowed), telemetry.Setup(mgr), profiles.Setup(mgr))
}
