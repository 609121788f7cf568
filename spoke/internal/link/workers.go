package link

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/pace"
)

// steadyAfter is how long a worker has to run for its next failure to count as the first.
const steadyAfter = time.Minute

// Worker does one job that needs the hub, until ctx ends. If it fails, it is started again after a delay.
type Worker func(ctx context.Context, hub Connection) error

// crew is the workers of one enrolment.
type crew struct {
	hub     Connection
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func startCrew(ctx context.Context, clock clock.Clock, hub Connection, workers map[string]Worker) *crew {
	ctx, cancel := context.WithCancel(ctx)
	c := &crew{hub: hub, cancel: cancel}
	for name, worker := range workers {
		ctx := log.IntoContext(ctx, log.FromContext(ctx).WithValues("cluster", hub.Cluster, "worker", name))
		c.running.Go(func() { c.keepRunning(ctx, clock, worker) })
	}
	return c
}

// serves reports whether the enrolment differs from the crew's in its token at most.
func (c *crew) serves(enrolment enrol.Enrolment) bool {
	return c.hub.Enrolment == enrolment.ID && c.hub.Cluster == enrolment.Cluster && c.hub.address == enrolment.Hub
}

func (c *crew) stop() {
	c.cancel()
	c.running.Wait()
}

func (c *crew) keepRunning(ctx context.Context, clock clock.Clock, worker Worker) {
	var backoff pace.Backoff
	var problem Problem
	for {
		started := clock.Now()
		err := worker(ctx, c.hub)
		if err == nil || ctx.Err() != nil {
			return
		}
		if clock.Since(started) > steadyAfter {
			backoff, problem = pace.Backoff{}, Problem{}
		}
		problem.Log(ctx, "A worker failed, and will be started again", c.hub.Explain(err))
		select {
		case <-ctx.Done():
			return
		case <-clock.After(backoff.Next()):
		}
	}
}
