package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"golang.org/x/term"
	"k8s.io/client-go/tools/clientcmd"

	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/localproxy"
	"nave.dev/nave/cli/internal/spokeapi"
	"nave.dev/nave/pkg/text"
)

type proxyOptions struct {
	cluster string
	admin   bool
}

func proxyCommand(env *environment) *cobra.Command {
	var o proxyOptions
	cmd := &cobra.Command{
		Use:   "proxy [-- COMMAND]",
		Short: "Use kubectl, Helm or k9s on any spoke, with your login to the hub",
		Long: "Serve the spokes' APIs on a local port, and write a kubeconfig with a context for each spoke.\n" +
			"With a command, run it with KUBECONFIG set, and exit as it does. Without one, serve until you press Ctrl-C.",
		Example: "  nave proxy --cluster eu-1 -- kubectl describe nodes\n  nave proxy -- k9s\n  nave proxy --admin --cluster eu-1 -- helm list -A",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			} else if cmd.ArgsLenAtDash() != 0 {
				return errors.New("put -- before the command, as in `nave proxy --cluster eu-1 -- kubectl get nodes`")
			}
			_, err := exec.LookPath(args[0])
			return err
		},
		RunE: env.onHub(func(ctx context.Context, hub *hubclient.Hub, args []string) error { return o.run(ctx, env, hub, args) }),
	}
	// Without a --, the command's own flags would be reported as unknown.
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&o.cluster, "cluster", "", "cluster of the kubeconfig's current context (default: the first; with --admin, none of several)")
	cmd.Flags().BoolVar(&o.admin, "admin", false, "act as cluster-admin of the spokes, which needs the role nave-fleet-admin")
	return cmd
}

func (o proxyOptions) run(ctx context.Context, env *environment, hub *hubclient.Hub, command []string) error {
	spokes := spokeapi.New(hub, o.admin)
	defer spokes.Close()
	clusters, err := spokes.Clusters(ctx, o.cluster, "")
	if err != nil {
		return err
	} else if len(clusters) == 0 {
		return errNoClusters(hub, "")
	}
	proxy, err := localproxy.Listen(ctx, spokes)
	if err != nil {
		return err
	}
	// Only the user can enter this directory.
	dir, err := os.MkdirTemp("", "nave-proxy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	kubeconfig := filepath.Join(dir, "kubeconfig")
	if err := clientcmd.WriteToFile(proxy.Kubeconfig(clusters, o.current(env, clusters), hub.Namespace), kubeconfig); err != nil {
		return fmt.Errorf("write the kubeconfig: %w", err)
	}
	if len(command) == 0 {
		env.sayf("export KUBECONFIG=%s", shellescape.Quote(kubeconfig))
		env.notef("That kubeconfig reaches %s until you press Ctrl-C. On this machine, whoever can read it acts as you.", text.List(clusters, 10))
		return proxy.Serve(ctx)
	}
	// A command that is interrupted may need the API to clean up, as Helm does.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	var server errgroup.Group
	server.Go(func() error { return proxy.Serve(serving) })
	err = exitAs(runBeside(serving, env, command, variablesFor(env, kubeconfig)...))
	stop()
	return cmp.Or(server.Wait(), err)
}

// variablesFor returns what a command's environment gets in addition.
func variablesFor(env *environment, kubeconfig string) []string {
	// kubectl would otherwise keep a cache for each port that a proxy has ever had.
	variables := []string{"KUBECONFIG=" + kubeconfig, "KUBECACHEDIR=" + filepath.Join(filepath.Dir(kubeconfig), "cache")}
	// In a shell, nave itself should go on reaching the hub. Its setting takes one file only.
	if files := env.flags.ToRawKubeConfigLoader().ConfigAccess().GetLoadingPrecedence(); len(files) == 1 {
		if hubs, err := filepath.Abs(files[0]); err == nil {
			variables = append(variables, "NAVE_KUBECONFIG="+hubs, "NAVE_CONTEXT="+*env.flags.Context)
		}
	}
	return variables
}

// current chooses no cluster for an admin, whose writes must not go to one that merely comes first.
func (o proxyOptions) current(env *environment, clusters []string) string {
	switch {
	case o.cluster != "" || len(clusters) == 1:
		return cmp.Or(o.cluster, clusters[0])
	case o.admin:
		return localproxy.Unchosen
	}
	env.notef("The current context is %s; choose another with --cluster.", clusters[0])
	return clusters[0]
}

func errNoClusters(hub *hubclient.Hub, selector string) error {
	if selector != "" {
		return fmt.Errorf("no cluster that you can reach matches %q", selector)
	}
	return fmt.Errorf("you can reach no cluster: the fleet has none, or the namespace %s has no work on any", hub.Namespace)
}

// runBeside runs a command on this process's streams, passes signals on to it, and returns its exit code as a shell would.
func runBeside(ctx context.Context, env *environment, command []string, variables ...string) (int, error) {
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	child.Stdin, child.Stdout, child.Stderr, child.Env = env.In, env.Out, env.ErrOut, append(os.Environ(), variables...)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	defer signal.Stop(signals)
	if err := child.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case received := <-signals:
			// A terminal sends Ctrl-C to the command as well, and many commands take a second one as an order to abort.
			if received != os.Interrupt || !term.IsTerminal(int(os.Stdin.Fd())) {
				_ = child.Process.Signal(received)
			}
		case err := <-ended:
			exit, exited := errors.AsType[*exec.ExitError](err)
			if !exited {
				return 0, err
			}
			if status, _ := exit.Sys().(syscall.WaitStatus); status.Signaled() {
				return 128 + int(status.Signal()), nil
			}
			return exit.ExitCode(), nil
		}
	}
}
