package link

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/pace"
)

// steadyAfter is how long a task has to run for its next failure to count as the first.
const steadyAfter = time.Minute

// Task does one job that needs the hub, until ctx ends. If it fails, it is started again after a delay.
type Task func(ctx context.Context, hub Connection) error

// taskGroup is the tasks of one enrolment.
type taskGroup struct {
	hub     Connection
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func startTasks(ctx context.Context, hub Connection, tasks map[string]Task) *taskGroup {
	ctx, cancel := context.WithCancel(ctx)
	c := &taskGroup{hub: hub, cancel: cancel}
	for name, task := range tasks {
		ctx := log.IntoContext(ctx, log.FromContext(ctx).WithValues("cluster", hub.Cluster, "task", name))
		c.running.Go(func() { c.keepRunning(ctx, task) })
	}
	return c
}

// serves reports whether the tasks run under this enrolment already, apart from its token.
func (c *taskGroup) serves(enrolment enrol.Enrolment) bool {
	return c.hub.Enrolment == enrolment.ID && c.hub.Cluster == enrolment.Cluster && c.hub.address == enrolment.Hub
}

func (c *taskGroup) stop() {
	c.cancel()
	c.running.Wait()
}

func (c *taskGroup) keepRunning(ctx context.Context, task Task) {
	var backoff pace.Backoff
	var problem Problem
	for {
		started := time.Now()
		err := task(ctx, c.hub)
		if err == nil || ctx.Err() != nil {
			return
		}
		if time.Since(started) > steadyAfter {
			backoff, problem = pace.Backoff{}, Problem{}
		}
		problem.Log(ctx, "A task failed, and will be started again", c.hub.Explain(err))
		if !pace.Sleep(ctx, backoff.Next()) {
			return
		}
	}
}
