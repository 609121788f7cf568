package link

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/pkg/pace"
)

// steadyAfter is how long a task has to run for its next failure to count as the first.
const steadyAfter = time.Minute

// Task does one job that needs the hub, until ctx ends. If it fails, it is started again after a delay.
type Task func(ctx context.Context, hub Connection) error

// startTasks runs the tasks of one enrolment. stop ends them, and waits for them.
func startTasks(ctx context.Context, hub Connection, tasks map[string]Task) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for name, task := range tasks {
		ctx := log.IntoContext(ctx, log.FromContext(ctx).WithValues("cluster", hub.Cluster, "task", name))
		running.Go(func() { keepRunning(ctx, hub, task) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func keepRunning(ctx context.Context, hub Connection, task Task) {
	var backoff pace.Backoff
	var problem Problem
	for {
		started := time.Now()
		err := task(ctx, hub)
		if err == nil || ctx.Err() != nil {
			return
		}
		if time.Since(started) > steadyAfter {
			backoff, problem = pace.Backoff{}, Problem{}
		}
		problem.Log(ctx, "A task failed, and will be started again", hub.Explain(err))
		if !pace.Sleep(ctx, backoff.Next()) {
			return
		}
	}
}
