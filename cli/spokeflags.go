package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"nave.dev/nave/cli/internal/membership"
	"nave.dev/nave/pkg/kube"
)

// spokeFlags gives a command access to a spoke, in addition to the hub.
type spokeFlags struct {
	kubeconfig, context string
}

func (f *spokeFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.kubeconfig, "spoke-kubeconfig", "", "kubeconfig of the spoke, with the rights of cluster-admin")
	flags.StringVar(&f.context, "spoke-context", "", "context of the spoke, in --spoke-kubeconfig or else in the hub's kubeconfig")
}

func (f spokeFlags) given() bool {
	return f != spokeFlags{}
}

// open returns nil if neither flag is given.
func (f spokeFlags) open(ctx context.Context, env *environment) (*membership.Spoke, error) {
	if !f.given() {
		return nil, nil
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = cmp.Or(f.kubeconfig, *env.flags.KubeConfig)
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("the spoke's kubeconfig %s has no current context; pass --spoke-context", f.kubeconfig)
	} else if err != nil {
		return nil, fmt.Errorf("read the spoke's kubeconfig: %w", err)
	}
	config = kube.Tune(config, "nave")
	spoke, err := env.client(config)
	if err := cmp.Or(requireCluster(ctx, config), err); err != nil {
		return nil, fmt.Errorf("the spoke: %w", err)
	}
	return membership.OpenSpoke(ctx, spoke, config.Host)
}
