package run

import (
	"context"
	"io"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/remotecommand"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/tenant"
	"nave.dev/nave/spoke/internal/workers"
)

const (
	// dismissScript asks a worker's first process to end, which nave's own does.
	dismissScript = "kill 1\n"
	// dismissDelay keeps the end of a worker, which is work for its node, out of the way of the next short steps.
	dismissDelay = 4 * time.Second
)

// Tasks runs scripts in workers while passes go on. It holds nothing that a script cannot tell again.
type Tasks struct {
	tenants tenant.Tenants
	wake    func(v1alpha1.ResourceID)

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	byPod map[types.UID]*task
	// dismissed holds when each worker was asked to end, for as long as its run is kept.
	dismissed map[v1alpha1.ResourceID]map[types.UID]time.Time
}

type task struct {
	run    v1alpha1.ResourceID
	cancel context.CancelFunc
	hearBy time.Time

	printed string
	done    bool
	err     error
}

// NewTasks returns Tasks that call wake, which must not block, with each run that has news.
func NewTasks(tenants tenant.Tenants, wake func(v1alpha1.ResourceID)) *Tasks {
	t := &Tasks{tenants: tenants, wake: wake, byPod: map[types.UID]*task{}, dismissed: map[v1alpha1.ResourceID]map[types.UID]time.Time{}}
	t.life, t.end = context.WithCancel(context.Background())
	return t
}

// Start implements manager.Runnable. It ends every task when ctx ends; their commands go on.
func (t *Tasks) Start(ctx context.Context) error {
	<-ctx.Done()
	t.mu.Lock()
	t.end()
	t.mu.Unlock()
	t.running.Wait()
	return nil
}

// start runs a script until it has run to its end, unless the pod has a task already. It returns the hearBy that
// the pod's task was started with.
func (t *Tasks) start(pod types.UID, run v1alpha1.ResourceID, in tenant.Container, script string, hearBy time.Time) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.byPod[pod]; known != nil {
		return known.hearBy
	} else if t.life.Err() != nil {
		return hearBy
	}
	ctx, cancel := context.WithCancel(t.life)
	started := &task{run: run, cancel: cancel, hearBy: hearBy}
	t.byPod[pod] = started
	t.running.Go(func() {
		defer cancel()
		for backoff := (pace.Backoff{}); ; {
			printed, err := t.exec(ctx, in, script)
			t.mu.Lock()
			started.printed, started.done, started.err = printed, err == nil, err
			t.mu.Unlock()
			if t.wake(run); err == nil || !pace.Sleep(ctx, backoff.Next()) {
				return
			}
		}
	})
	return hearBy
}

// exec passes a script as input, where no audit log sees the values in it.
func (t *Tasks) exec(ctx context.Context, in tenant.Container, script string) (string, error) {
	printed := text.NewHead(2 * assignment.MaxStepOutputs)
	err := t.tenants.Exec(ctx, in, []string{"sh"}, remotecommand.StreamOptions{Stdin: strings.NewReader(script), Stdout: printed, Stderr: io.Discard})
	if err != nil {
		return "", err
	}
	return printed.String(), nil
}

// result returns what the pod's script has printed once it is done, or else why its last try failed, if it has.
func (t *Tasks) result(pod types.UID) (printed string, done bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.byPod[pod]; known != nil {
		return known.printed, known.done, known.err
	}
	return "", false, nil
}

// dismiss asks a worker to end, once, and returns when it did.
func (t *Tasks) dismiss(worker workers.Held, run v1alpha1.ResourceID, now time.Time) time.Time {
	pod := worker.UID
	t.mu.Lock()
	defer t.mu.Unlock()
	if since, asked := t.dismissed[run][pod]; asked || t.life.Err() != nil {
		return since
	}
	if t.dismissed[run] == nil {
		t.dismissed[run] = map[types.UID]time.Time{}
	}
	t.dismissed[run][pod] = now
	t.running.Go(func() {
		ctx, cancel := context.WithTimeout(t.life, dismissPatience)
		defer cancel()
		if worker.Missed || pace.Sleep(ctx, dismissDelay) {
			// If it fails, the kubelet is asked instead.
			_, _ = t.exec(ctx, worker.Container, dismissScript)
		}
	})
	return now
}

func (t *Tasks) forget(pod types.UID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.byPod[pod]; known != nil {
		known.cancel()
		delete(t.byPod, pod)
	}
}

func (t *Tasks) forgetAll(run v1alpha1.ResourceID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.dismissed, run)
	for pod, known := range t.byPod {
		if known.run == run {
			known.cancel()
			delete(t.byPod, pod)
		}
	}
}
