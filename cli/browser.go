package cli

import (
	"context"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/term"
	"k8s.io/utils/clock"

	"nave.dev/nave/cli/internal/localweb"
)

// openBrowser does so for a user at a terminal. It may fail, as on a machine with no screen: the link has been printed.
func openBrowser(ctx context.Context, env *environment, local *localweb.Server, link string) {
	if out, is := env.Out.(*os.File); !is || !term.IsTerminal(int(out.Fd())) {
		return
	}
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	// The browser is not to close with this command.
	if browser := exec.CommandContext(context.WithoutCancel(ctx), opener, local.OfferOnce(link, clock.RealClock{})); browser.Start() == nil {
		_ = browser.Process.Release()
	}
}
