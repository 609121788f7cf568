package cli

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/install"
	"nave.dev/nave/pkg/kube"
)

// spokeFlags gives a command access to a spoke, beside its access to the hub.
type spokeFlags struct {
	kubeconfig string
	context    string
}

// spokeAccess is a spoke that the user administers.
type spokeAccess struct {
	client.Client

	id string
}

func (f *spokeFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.kubeconfig, "spoke-kubeconfig", "", "kubeconfig of the spoke, with the rights of cluster-admin")
	flags.StringVar(&f.context, "spoke-context", "", "context of the spoke, in --spoke-kubeconfig or else in the hub's kubeconfig")
}

func (f spokeFlags) given() bool {
	return f.kubeconfig != "" || f.context != ""
}

// open checks the user's rights first, so that a command fails before it has changed the hub.
func (f spokeFlags) open(ctx context.Context, env *environment) (*spokeAccess, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	if rules.ExplicitPath = f.kubeconfig; f.kubeconfig == "" {
		rules.ExplicitPath = *env.flags.KubeConfig
	}
	overrides := &clientcmd.ConfigOverrides{CurrentContext: f.context}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("the spoke's kubeconfig %s has no current context; pass --spoke-context", f.kubeconfig)
	}
	if err != nil {
		return nil, fmt.Errorf("read the spoke's kubeconfig: %w", err)
	}
	spoke, err := env.connect(ctx, kube.Tune(config, "nave"))
	if err != nil {
		return nil, fmt.Errorf("the spoke: %w", err)
	}
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "*", Group: "*", Resource: "*"},
	}}
	if err := spoke.Create(ctx, review); err != nil {
		return nil, fmt.Errorf("check your rights on the spoke: %w", err)
	}
	if !review.Status.Allowed {
		return nil, fmt.Errorf("you need the rights of cluster-admin on the spoke at %s, since its agent has them", config.Host)
	}
	id, err := kube.ClusterID(ctx, spoke)
	return &spokeAccess{Client: spoke, id: id}, err
}

// checkIs keeps a wrong kubeconfig from costing another member its agent.
func (s *spokeAccess) checkIs(ctx context.Context, name string, cluster *v1alpha1.SpokeCluster) error {
	enrolled, err := install.EnrolledAs(ctx, s)
	if err != nil {
		return err
	}
	knownID := cluster != nil && cluster.Status.ClusterID != ""
	switch {
	case enrolled != "" && enrolled != name:
		return fmt.Errorf("the spoke's kubeconfig leads to %s, not to %s; nothing was changed", enrolled, name)
	case knownID && cluster.Status.ClusterID != s.id:
		return fmt.Errorf("the spoke's kubeconfig leads to another cluster than %s; nothing was changed", name)
	case !knownID && enrolled == "":
		return fmt.Errorf("the spoke's kubeconfig leads to a cluster that is not enrolled as %s; nothing was changed", name)
	}
	return nil
}
