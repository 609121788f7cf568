package process

import (
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"nave.dev/nave/pkg/kube"
)

// Options holds the settings that the hub and the agent share.
type Options struct {
	kubeconfig     string
	context        string
	leaderElect    bool
	metricsAddress string
	probeAddress   string
	logLevel       string
	profiling      bool
}

// AddFlags declares the settings.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig of the cluster to run against; in a pod, leave it out")
	flags.StringVar(&o.context, "context", "", "context of that kubeconfig")
	flags.BoolVar(&o.leaderElect, "leader-elect", true, "work only while holding a Lease, so that several replicas can run")
	flags.StringVar(&o.metricsAddress, "metrics-bind-address", ":8080", "address of /metrics; 0 turns it off")
	flags.StringVar(&o.probeAddress, "health-probe-bind-address", ":8081", "address of /healthz and /readyz; 0 turns them off")
	flags.BoolVar(&o.profiling, "profiling", false, "serve Go's profiles under /debug/pprof/ at the metrics address")
	flags.StringVar(&o.logLevel, "log-level", "info", "debug, info or error")
}

func (o *Options) config(program string) (*rest.Config, error) {
	if err := bypassProxyForOwnCluster(); err != nil {
		return nil, err
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: o.context}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	kube.Intercept(config, stoppableInformers)
	return kube.Tune(config, program), nil
}
