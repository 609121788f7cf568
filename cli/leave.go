package cli

import (
	"context"
	"fmt"
	"sync"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/install"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

type leaveOptions struct {
	spoke   spokeFlags
	drain   bool
	now     bool
	timeout timeout
}

func leaveCommand(env *environment) *cobra.Command {
	var options leaveOptions
	cmd := &cobra.Command{
		Use:   "leave NAME",
		Short: "Take a cluster out of the fleet, and leave its work running",
		Long: "Delete a cluster's SpokeCluster and revoke its access to the hub. What runs there keeps running,\n" +
			"unless --drain moves it first. With access to the spoke, remove its agent too.",
		Example:           "  nave leave eu-1\n  nave leave eu-1 --drain --spoke-kubeconfig eu-1.kubeconfig",
		Args:              oneName,
		ValidArgsFunction: firstArgument(live(env, clusterNames)),
		RunE:              func(cmd *cobra.Command, args []string) error { return options.run(cmd.Context(), env, args[0]) },
	}
	options.spoke.add(cmd.Flags())
	cmd.Flags().BoolVar(&options.drain, "drain", false, "move its work to other clusters first, and stay if any of it cannot move")
	cmd.Flags().BoolVar(&options.now, "now", false, "revoke its access without waiting for its agent to release the work")
	options.timeout.add(cmd.Flags(), "the drain")
	return cmd
}

func (o leaveOptions) run(ctx context.Context, env *environment, name string) error {
	if err := o.timeout.check(o.drain, "--drain"); err != nil {
		return err
	}
	hub, err := env.hub(ctx)
	if err != nil {
		return err
	}
	cluster, err := findCluster(ctx, hub, name)
	if err != nil {
		return err
	}
	if o.drain && cluster == nil {
		return noSuchCluster(name)
	}
	if o.spoke.given() {
		return o.leaveWithAgent(ctx, env, hub, name, cluster)
	}
	if err := o.drainFirst(ctx, env, hub, cluster); err != nil {
		return err
	}
	found, err := o.dismiss(ctx, env, hub, name, cluster)
	if err != nil {
		return err
	}
	if !found {
		return noSuchCluster(name)
	}
	env.sayf("%s has left: its access is revoked, and %s.", name, o.fateOfWork())
	env.sayf("To remove its agent, run `nave leave %s --spoke-kubeconfig FILE`.", name)
	return nil
}

func (o leaveOptions) leaveWithAgent(
	ctx context.Context, env *environment, hub client.WithWatch, name string, cluster *v1alpha1.SpokeCluster,
) error {
	spoke, err := o.spoke.open(ctx, env)
	if err != nil {
		return err
	}
	if err := spoke.checkIs(ctx, name, cluster); err != nil {
		return err
	}
	if err := o.drainFirst(ctx, env, hub, cluster); err != nil {
		return err
	}
	if _, err := o.dismiss(ctx, env, hub, name, cluster); err != nil {
		return err
	}
	if err := install.RemoveAgent(ctx, spoke); err != nil {
		return fmt.Errorf("%s has left, but its agent remains: %w", name, err)
	}
	env.sayf("%s has left: its access is revoked, its agent is removed, and %s.", name, o.fateOfWork())
	return nil
}

func (o leaveOptions) drainFirst(ctx context.Context, env *environment, hub client.WithWatch, cluster *v1alpha1.SpokeCluster) error {
	if !o.drain {
		return nil
	}
	if err := (drainOptions{wait: true, timeout: o.timeout}).run(ctx, env, hub, cluster.Name); err != nil {
		return fmt.Errorf("%s has not left: %w", cluster.Name, err)
	}
	return nil
}

func (o leaveOptions) fateOfWork() string {
	if o.drain {
		return "its work has moved, but for any add-ons"
	}
	return "its work keeps running"
}

// dismiss does the hub's side of leaving, and reports whether the hub had anything of the cluster. With no
// SpokeCluster it closes a mailbox that was left behind, as when somebody removed the finalizer.
func (o leaveOptions) dismiss(ctx context.Context, env *environment, hub client.Client, name string, cluster *v1alpha1.SpokeCluster) (bool, error) {
	if cluster == nil {
		var namespace corev1.Namespace
		if err := hub.Get(ctx, client.ObjectKey{Name: names.Mailbox(name)}, &namespace); err != nil {
			return false, client.IgnoreNotFound(err)
		}
		if namespace.Labels[enrol.LabelMailbox] != name {
			return false, nil
		}
		return true, enrol.CloseMailbox(ctx, hub, name)
	}
	if err := kube.Delete(ctx, hub, cluster, client.Preconditions{UID: &cluster.UID}); err != nil {
		return true, err
	}
	if o.now {
		return true, enrol.Dismiss(ctx, hub, cluster)
	}
	return true, finishLeaving(ctx, env, hub, cluster)
}

// finishLeaving takes the hub's own steps for a deleted SpokeCluster, since no hub process may be running.
func finishLeaving(ctx context.Context, env *environment, hub client.Client, leaving *v1alpha1.SpokeCluster) error {
	announce := sync.OnceFunc(func() {
		env.notef("Waiting up to %s for %s to release its work.", enrol.ReleaseTimeout, leaving.Name)
	})
	err := wait.PollUntilContextTimeout(ctx, pollInterval, enrol.ReleaseTimeout, true, func(context.Context) (bool, error) {
		cluster, err := findCluster(ctx, hub, leaving.Name)
		if err != nil || cluster == nil || cluster.UID != leaving.UID {
			return true, err
		}
		releasing, err := enrol.Releasing(ctx, hub, cluster)
		if releasing {
			announce()
		}
		return !releasing, err
	})
	if err != nil && !wait.Interrupted(err) {
		return err
	}
	return enrol.Dismiss(ctx, hub, leaving)
}
