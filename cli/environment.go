package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
)

// requestPatience outlasts the slowest admission webhook.
const requestPatience = 35 * time.Second

// environment is what every command works with. A command returns its error as it is: Run words and prints it.
type environment struct {
	genericiooptions.IOStreams

	flags *genericclioptions.ConfigFlags
}

func newEnvironment(streams genericiooptions.IOStreams) *environment {
	return &environment{IOStreams: streams, flags: &genericclioptions.ConfigFlags{
		KubeConfig:       new(""),
		Context:          new(""),
		Namespace:        new(""),
		Impersonate:      new(""),
		ImpersonateGroup: new([]string{}),
		Timeout:          new(""),
	}}
}

// kubectlFlags declares those for choosing a cluster, a user and a namespace. Those that replace parts of a kubeconfig are
// left out, since --cluster would be read as a spoke's name.
func (e *environment) kubectlFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	flags.StringVar(e.flags.KubeConfig, "kubeconfig", "", "kubeconfig of the hub (default: $KUBECONFIG, or else ~/.kube/config)")
	flags.StringVar(e.flags.Context, "context", "", "context of the hub (default: the kubeconfig's current one)")
	flags.StringVar(e.flags.Impersonate, "as", "", "user to act as")
	flags.StringArrayVar(e.flags.ImpersonateGroup, "as-group", nil, "group to act as; may be repeated")
	flags.StringVar(e.flags.Timeout, "request-timeout", "", "give up on a single request after this `duration`, such as 5s")
	flags.StringVarP(e.flags.Namespace, "namespace", "n", "", "namespace on the hub (default: the context's)")
	return flags
}

func addAllNamespaces(flags *pflag.FlagSet, everywhere *bool) {
	flags.BoolVarP(everywhere, "all-namespaces", "A", false, "cover every namespace, and ClusterBundles")
}

// namespace returns -n, or else the namespace of the kubeconfig's context.
func (e *environment) namespace() (string, error) {
	namespace, _, err := e.flags.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	return namespace, nil
}

// scope returns the namespace to list, which with -A is "", for all of them.
func (e *environment) scope(everywhere bool) (string, error) {
	if everywhere {
		return "", nil
	}
	return e.namespace()
}

// config returns the way to the hub, without trying it.
func (e *environment) config() (*rest.Config, error) {
	config, err := e.flags.ToRawKubeConfigLoader().ClientConfig()
	// With no cluster chosen, kubectl's loader falls back on a local port that Kubernetes has long ceased to serve.
	if err == nil && config.Host == clientcmd.ClusterDefaults.Server {
		err = clientcmd.ErrEmptyConfig
	}
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	return kube.Tune(config, "nave"), nil
}

// hub returns a client of the hub. It fails within seconds if that cannot be reached, or has no nave.
func (e *environment) hub(ctx context.Context) (client.WithWatch, error) {
	config, err := e.config()
	if err != nil {
		return nil, err
	}
	if err := kube.RequireHub(ctx, config); err != nil {
		return nil, err
	}
	return e.client(config)
}

// connect returns a client of a cluster that need not have nave.
func (e *environment) connect(ctx context.Context, config *rest.Config) (client.WithWatch, error) {
	if _, err := kube.Probe(ctx, config); err != nil {
		return nil, err
	}
	return e.client(config)
}

func (e *environment) client(config *rest.Config) (client.WithWatch, error) {
	// With no logger set, controller-runtime prints a stack trace after 30 s.
	log.SetLogger(logr.Discard())
	config = kube.WithPatience(config, requestPatience)
	config.WarningHandler = e
	return client.NewWithWatch(config, client.Options{Scheme: kube.Scheme})
}

// HandleWarningHeader shows a server's warnings, as kubectl does.
func (e *environment) HandleWarningHeader(_ int, _, text string) {
	e.notef("warning: %s", text)
}

// remark prints the notes and the warnings that came of reading manifests.
func (e *environment) remark(notes, warnings []string) {
	for _, note := range notes {
		e.notef("note: %s", note)
	}
	for _, warning := range warnings {
		e.notef("warning: %s", warning)
	}
}

// sayf prints one line of a command's result, escaped.
func (e *environment) sayf(format string, args ...any) {
	_, _ = fmt.Fprintln(e.Out, text.Escape(fmt.Sprintf(format, args...)))
}

// notef prints one line of progress or advice, escaped, apart from the result.
func (e *environment) notef(format string, args ...any) {
	_, _ = fmt.Fprintln(e.ErrOut, text.Escape(fmt.Sprintf(format, args...)))
}
