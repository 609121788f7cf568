package membership

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/install"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// LeaveRequest describes a cluster that is to leave.
type LeaveRequest struct {
	Name string
	// Spoke is set to remove the agent too.
	Spoke *Spoke
	// Drain, if set, runs after the checks and before the cluster is removed. If it fails, the cluster stays.
	Drain func() error
	// Now revokes the agent's access without waiting for it to release its objects.
	Now bool
}

// Leave deletes a SpokeCluster and revokes its agent's access to the hub.
func Leave(ctx context.Context, hub *hubclient.Hub, r LeaveRequest) error {
	cluster, err := findCluster(ctx, hub, r.Name)
	switch {
	case err != nil:
	case r.Drain != nil && cluster == nil:
		err = hubclient.NoSuchCluster(r.Name)
	case r.Spoke != nil:
		err = r.Spoke.checkIs(ctx, r.Name, cluster)
	}
	if err != nil {
		return err
	}
	if r.Drain != nil {
		if err := r.Drain(); err != nil {
			return fmt.Errorf("%s has not left: %w", r.Name, err)
		}
	}
	if err := r.removeFromHub(ctx, hub, cluster); err != nil || r.Spoke == nil {
		return err
	}
	if err := install.RemoveAgent(ctx, r.Spoke); err != nil {
		return fmt.Errorf("%s has left, but its agent remains: %w", r.Name, err)
	}
	return nil
}

// findCluster returns nil if the hub has no such SpokeCluster.
func findCluster(ctx context.Context, hub client.Reader, name string) (*v1alpha1.SpokeCluster, error) {
	cluster := &v1alpha1.SpokeCluster{}
	if err := hub.Get(ctx, client.ObjectKey{Name: name}, cluster); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return cluster, nil
}

// removeFromHub also closes a mailbox that has no SpokeCluster, as is left behind when somebody removes the finalizer.
func (r LeaveRequest) removeFromHub(ctx context.Context, hub *hubclient.Hub, cluster *v1alpha1.SpokeCluster) error {
	if cluster == nil {
		var namespace corev1.Namespace
		switch err := hub.Get(ctx, client.ObjectKey{Name: names.Mailbox(r.Name)}, &namespace); {
		case client.IgnoreNotFound(err) != nil:
			return err
		case namespace.Labels[enrol.LabelMailbox] == r.Name:
			return enrol.CloseMailbox(ctx, hub, r.Name)
		case r.Spoke == nil:
			return hubclient.NoSuchCluster(r.Name)
		}
		return nil
	}
	if err := kube.Delete(ctx, hub, cluster, client.Preconditions{UID: &cluster.UID}); err != nil {
		return err
	}
	if r.Now {
		return enrol.Dismiss(ctx, hub, cluster)
	}
	return finishLeaving(ctx, hub, cluster)
}

// finishLeaving does what the hub would do about a deleted SpokeCluster, because the hub's process may not be running.
func finishLeaving(ctx context.Context, hub *hubclient.Hub, leaving *v1alpha1.SpokeCluster) error {
	announce := sync.OnceFunc(func() {
		hub.Notef("Waiting up to %s for %s to release its work.", enrol.ReleaseTimeout, leaving.Name)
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
