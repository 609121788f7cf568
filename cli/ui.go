package cli

import (
	"context"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/dashboard"
	"nave.dev/nave/cli/internal/localweb"
	"nave.dev/nave/pkg/kube"
)

type uiOptions struct {
	everywhere, noBrowser bool
	port                  uint16
}

func uiCommand(env *environment) *cobra.Command {
	var options uiOptions
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Open a live dashboard of the fleet in the browser",
		Long: "Serve a live dashboard on a local port, until you press Ctrl-C.\n" +
			"It sees and does what you may, with your credentials, for whoever has the link that is printed.",
		Example: "  nave ui\n  nave ui -A --port 8080 --no-browser",
		Args:    noArguments,
		RunE:    func(cmd *cobra.Command, _ []string) error { return options.run(cmd.Context(), env) },
	}
	flags := cmd.Flags()
	addAllNamespaces(flags, &options.everywhere)
	flags.Uint16Var(&options.port, "port", 0, "port on 127.0.0.1 (default: a free one)")
	flags.BoolVar(&options.noBrowser, "no-browser", false, "only print the link")
	return cmd
}

func (o *uiOptions) run(ctx context.Context, env *environment) (err error) {
	server := &dashboard.Server{}
	if server.Namespace, err = env.scope(o.everywhere); err != nil {
		return err
	}
	if server.Config, err = env.config(); err != nil {
		return err
	}
	if server.Config.Timeout != 0 {
		// As it is, --request-timeout would cut every watch short.
		server.Config = kube.WithPatience(server.Config, server.Config.Timeout)
		server.Config.Timeout = 0
	}
	if err := kube.RequireHub(ctx, server.Config); err != nil {
		return err
	}
	if server.Hub, err = env.client(server.Config); err != nil {
		return err
	}
	if server.Local, err = localweb.Listen(ctx, o.port); err != nil {
		return err
	}
	rolloutCalls{env: env, server: server}.register()
	offerUsage(server)
	terminals := &terminalCalls{env: env, server: server}
	terminals.register()
	defer terminals.endAll(ctx)

	link := server.Local.OfferDashboard()
	env.sayf("%s", link)
	env.notef("The dashboard is at that address until you press Ctrl-C. On this machine, whoever has the link acts as you.")
	if !o.noBrowser {
		openBrowser(ctx, env, server.Local, link)
	}
	return server.Run(ctx)
}
