package process

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// A leader gives up retryPeriod + renewDeadline after its last renewal, which is before anyone else may take over.
// A standby reads the Lease every 1 to 2.2 retryPeriods, and so replaces a dead leader within 19 s.
// Each retryPeriod costs a write.
const (
	leaseDuration = 10 * time.Second
	renewDeadline = 7 * time.Second
	retryPeriod   = 2 * time.Second
)

// term is a leader's work. It may reach its cluster only through the given config, which has the fence.
type term func(context.Context, *rest.Config) error

type candidate struct {
	cluster *rest.Config
	lock    *resourcelock.LeaseLock
}

func newCandidate(ctx context.Context, cluster *rest.Config, name string) (*candidate, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("name this candidate for leader: %w", err)
	}
	// One stuck request must not use up the whole deadline.
	leases, err := coordinationv1.NewForConfig(kube.WithPatience(cluster, renewDeadline/2))
	if err != nil {
		return nil, err
	}
	lock := &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: names.SystemNamespace, Name: name},
		Client:     leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())},
	}
	if _, _, err := lock.Get(ctx); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("stand for leader: %w", err)
	}
	return &candidate{cluster: cluster, lock: lock}, nil
}

// run serves one term after another, until ctx ends or a term fails.
func (c *candidate) run(ctx context.Context, serve term, deposed func(context.Context)) error {
	endWait := func() {}
	for {
		err := c.campaign(ctx, func(ctx context.Context, cluster *rest.Config) error {
			endWait()
			return serve(ctx, cluster)
		})
		endWait()
		if err != nil {
			// The Lease is left to expire, since the term's controllers may still be running.
			return err
		}
		if ctx.Err() != nil {
			c.resign(ctx)
			return nil //nolint:nilerr // The end of ctx is a clean shutdown.
		}
		log.FromContext(ctx).Info("No longer the leader; standing for election again")
		if deposed != nil {
			endWait = inBackground(context.WithValue(ctx, betweenTerms{}, true), deposed)
		}
	}
}

// campaign waits to be elected and serves one term. On shutdown it goes on renewing until the term has wound down.
func (c *candidate) campaign(ctx context.Context, serve term) error {
	fenceOpen, depose := context.WithCancel(ctx)
	defer depose()
	guard, cluster := &fence{Interface: c.lock, depose: depose}, rest.CopyConfig(c.cluster)
	kube.Intercept(cluster, guard.roundTrip)
	elected := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Name:          c.lock.LeaseMeta.Name,
		Lock:          guard,
		LeaseDuration: leaseDuration,
		RenewDeadline: renewDeadline,
		RetryPeriod:   retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) { elected <- leading },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}
	defer inBackground(context.WithoutCancel(ctx), elector.Run)()
	select {
	case <-ctx.Done():
		return nil
	case leading := <-elected:
		leading, cancel := context.WithCancel(leading)
		defer cancel()
		defer context.AfterFunc(fenceOpen, cancel)()
		return serve(leading, cluster)
	}
}

// resign lets a standby take over at once. client-go's ReleaseOnCancel would also free the Lease after a failed
// renewal, before the controllers have been told to stop.
func (c *candidate) resign(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewDeadline/2)
	defer cancel()
	lease, _, err := c.lock.Get(ctx)
	if err == nil && lease.HolderIdentity == c.lock.Identity() {
		lease.HolderIdentity, lease.LeaseDurationSeconds = "", 1
		err = c.lock.Update(ctx, *lease)
	}
	if client.IgnoreNotFound(err) != nil {
		log.FromContext(ctx).Error(err, "Cannot give up the leader's Lease, which will expire instead")
	}
}

// inBackground starts run, and returns a function that cancels it and waits for it.
func inBackground(ctx context.Context, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
