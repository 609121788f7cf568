package cli

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/cli/internal/resource"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
)

// requestTimeout is longer than the slowest admission webhook may take.
const requestTimeout = 35 * time.Second

// environment gives a command its standard streams and its way to the hub.
type environment struct {
	genericiooptions.IOStreams

	flags *genericclioptions.ConfigFlags
	// screen is for the commands that redraw their output as things change.
	screen *page.Screen
	// notes lets several goroutines call notef.
	notes sync.Mutex
}

func newEnvironment(streams genericiooptions.IOStreams) *environment {
	return &environment{IOStreams: streams, flags: &genericclioptions.ConfigFlags{}, screen: page.NewScreen(streams.Out)}
}

// kubectlFlags declares kubectl's flags for choosing a cluster, a user and a namespace. It leaves out the flags that
// override parts of a kubeconfig, because in nave --cluster names a spoke.
func (e *environment) kubectlFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	e.flags.KubeConfig = flags.String("kubeconfig", "", "kubeconfig of the hub (default: $KUBECONFIG, or else ~/.kube/config)")
	e.flags.Context = flags.String("context", "", "kubeconfig context of the hub (default: the current context)")
	e.flags.Impersonate = flags.String("as", "", "user to impersonate")
	e.flags.ImpersonateGroup = flags.StringArray("as-group", nil, "group to impersonate; may be repeated")
	e.flags.Timeout = flags.String("request-timeout", "", "give up on a single request after this `duration`, such as 5s")
	e.flags.Namespace = flags.StringP("namespace", "n", "", "namespace on the hub (default: the context's namespace)")
	return flags
}

func addAllNamespaces(flags *pflag.FlagSet) *bool {
	return flags.BoolP("all-namespaces", "A", false, "cover every namespace, and ClusterBundles")
}

// config reads the kubeconfig, and contacts no cluster.
func (e *environment) config() (*rest.Config, error) {
	config, err := e.flags.ToRawKubeConfigLoader().ClientConfig()
	// With no cluster chosen, kubectl's loader falls back on localhost:8080, which Kubernetes stopped serving long ago.
	if err == nil && config.Host == clientcmd.ClusterDefaults.Server {
		err = clientcmd.ErrEmptyConfig
	}
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	return kube.Tune(config, "nave"), nil
}

// connect returns a client of the kubeconfig's cluster, after prepare has checked or adjusted the config.
func (e *environment) connect(ctx context.Context, prepare func(context.Context, *rest.Config) error) (*hubclient.Hub, error) {
	config, err := e.config()
	if err != nil {
		return nil, err
	}
	namespace, _, err := e.flags.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	if err := prepare(ctx, config); err != nil {
		return nil, err
	}
	hub, err := e.client(config)
	return &hubclient.Hub{WithWatch: hub, Config: config, Namespace: namespace, Notef: e.notef}, err
}

// requireCluster fails within seconds if a cluster cannot be reached. The cluster need not have nave.
func requireCluster(ctx context.Context, config *rest.Config) error {
	_, err := kube.Probe(ctx, config)
	return err
}

// hub connects to the hub. It fails within seconds if the cluster cannot be reached, or has no nave.
func (e *environment) hub(ctx context.Context) (*hubclient.Hub, error) {
	return e.connect(ctx, kube.RequireHub)
}

// onHub returns a RunE that first connects to the hub. Check flags in PreRunE, so that a mistake is reported at once.
func (e *environment) onHub(run func(ctx context.Context, hub *hubclient.Hub, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		hub, err := e.hub(cmd.Context())
		if err != nil {
			return err
		}
		return run(cmd.Context(), hub, args)
	}
}

func (e *environment) client(config *rest.Config) (client.WithWatch, error) {
	// With no logger set, controller-runtime prints a stack trace after 30 s.
	log.SetLogger(logr.Discard())
	config = kube.WithPatience(config, requestTimeout)
	config.WarningHandler = e
	return client.NewWithWatch(config, client.Options{Scheme: kube.Scheme})
}

// HandleWarningHeader shows a server's warnings, as kubectl does.
func (e *environment) HandleWarningHeader(_ int, _, text string) {
	e.notef("warning: %s", text)
}

// sayf prints one line of a command's result on standard output, escaped.
func (e *environment) sayf(format string, args ...any) {
	_, _ = fmt.Fprintln(e.Out, text.Escape(fmt.Sprintf(format, args...)))
}

// notef prints one line of progress or advice on standard error, escaped. A later redraw does not erase the line.
func (e *environment) notef(format string, args ...any) {
	e.notes.Lock()
	defer e.notes.Unlock()
	e.screen.Keep()
	_, _ = fmt.Fprintln(e.ErrOut, text.Escape(fmt.Sprintf(format, args...)))
}

// noteAll calls notef for each line, with a prefix.
func (e *environment) noteAll(prefix string, lines []string) {
	for _, line := range lines {
		e.notef("%s%s", prefix, line)
	}
}

// report prints the outcome of an operation, and passes its error on.
func (e *environment) report(outcome resource.Outcome, err error) error {
	e.noteAll("", outcome.Notes)
	for _, line := range outcome.Lines {
		e.sayf("%s", line)
	}
	e.noteAll("", outcome.Advice)
	return err
}
