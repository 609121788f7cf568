package cli

import (
	"context"
	"os"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"nave.dev/nave/cli/internal/dashboard"
	"nave.dev/nave/cli/internal/localweb"
	"nave.dev/nave/pkg/kube"
)

func uiCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Open a live dashboard of the fleet in the browser",
		Long: "Serve a live dashboard on a local port, until you press Ctrl-C.\n" +
			"The dashboard uses your credentials. Anyone on this machine who has the printed link can act as you through it.",
		Example: "  nave ui\n  nave ui -A --port 8080 --no-browser",
		Args:    noArguments,
	}
	allNamespaces := addAllNamespaces(cmd.Flags())
	port := cmd.Flags().Uint16("port", 0, "port on 127.0.0.1 (default: any free port)")
	noBrowser := cmd.Flags().Bool("no-browser", false, "only print the link")
	locked := cmd.Flags().Bool("lock-namespace", false, "serve only the namespace that the dashboard starts with")
	cmd.MarkFlagsMutuallyExclusive("lock-namespace", "all-namespaces")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		hub, err := env.connect(cmd.Context(), func(ctx context.Context, config *rest.Config) error {
			if config.Timeout != 0 {
				// rest.Config.Timeout would end every watch, so --request-timeout limits only the wait for an answer.
				*config = *kube.WithPatience(config, config.Timeout)
				config.Timeout = 0
			}
			return kube.RequireHub(ctx, config)
		})
		if err != nil {
			return err
		}
		local, err := localweb.Listen(cmd.Context(), *port)
		if err != nil {
			return err
		}
		link := local.OfferDashboard()
		env.sayf("%s", link)
		env.notef("The dashboard is at that address until you press Ctrl-C. On this machine, whoever has the link acts as you.")
		if !*noBrowser {
			openBrowser(cmd.Context(), env, local, link)
		}
		return dashboard.Serve(cmd.Context(), local, hub, dashboard.Scope{Namespace: hub.Scope(*allNamespaces), Locked: *locked})
	}
	return cmd
}

// openBrowser opens a link if the user is at a terminal. A failure is ignored, because the link has been printed.
func openBrowser(ctx context.Context, env *environment, local *localweb.Server, link string) {
	if out, is := env.Out.(*os.File); !is || !term.IsTerminal(int(out.Fd())) {
		return
	}
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	// The browser has to stay open when this command ends.
	browser := exec.CommandContext(context.WithoutCancel(ctx), opener, local.OfferOnce(link, clock.RealClock{}))
	if browser.Start() == nil {
		_ = browser.Process.Release()
	}
}
