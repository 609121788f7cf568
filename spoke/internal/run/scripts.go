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
	// dismissScript asks a worker's first process to exit. nave's default command for workers does so.
	dismissScript = "kill 1\n"
	// dismissDelay puts off the end of a worker, which is work for its node, so that it does not slow the next short steps.
	dismissDelay = 4 * time.Second
)

// Scripts runs scripts in workers, in the background. A restart loses nothing, since running a script again gives the same answer.
type Scripts struct {
	tenants tenant.Tenants
	wake    func(v1alpha1.ResourceID)

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	byPod map[types.UID]*execution
	// dismissed holds when each worker was asked to end, for as long as its run is kept.
	dismissed map[v1alpha1.ResourceID]map[types.UID]time.Time
}

type execution struct {
	run    v1alpha1.ResourceID
	cancel context.CancelFunc
	hearBy time.Time

	printed string
	done    bool
	err     error
}

// NewScripts returns Scripts that call wake, which must not block, with each run that has news.
func NewScripts(tenants tenant.Tenants, wake func(v1alpha1.ResourceID)) *Scripts {
	s := &Scripts{tenants: tenants, wake: wake, byPod: map[types.UID]*execution{}, dismissed: map[v1alpha1.ResourceID]map[types.UID]time.Time{}}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Start implements manager.Runnable. When ctx ends it disconnects from every script. The steps' commands go on running.
func (s *Scripts) Start(ctx context.Context) error {
	<-ctx.Done()
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.running.Wait()
	return nil
}

// start runs a script in a pod, and retries until the script has finished. It does nothing if the pod has one already. It returns
// the hearBy that the pod's script was started with.
func (s *Scripts) start(pod types.UID, run v1alpha1.ResourceID, in tenant.Container, script string, hearBy time.Time) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.byPod[pod]; known != nil {
		return known.hearBy
	} else if s.life.Err() != nil {
		return hearBy
	}
	ctx, cancel := context.WithCancel(s.life)
	started := &execution{run: run, cancel: cancel, hearBy: hearBy}
	s.byPod[pod] = started
	s.running.Go(func() {
		defer cancel()
		for backoff := (pace.Backoff{}); ; {
			printed, err := s.exec(ctx, in, script)
			s.mu.Lock()
			started.printed, started.done, started.err = printed, err == nil, err
			s.mu.Unlock()
			s.wake(run)
			if err == nil || !pace.Sleep(ctx, backoff.Next()) {
				return
			}
		}
	})
	return hearBy
}

// exec passes a script as input, where no audit log sees the values in it.
func (s *Scripts) exec(ctx context.Context, in tenant.Container, script string) (string, error) {
	printed := text.NewHead(2 * assignment.MaxStepOutputs)
	err := s.tenants.Exec(ctx, in, []string{"sh"}, remotecommand.StreamOptions{Stdin: strings.NewReader(script), Stdout: printed, Stderr: io.Discard})
	if err != nil {
		return "", err
	}
	return printed.String(), nil
}

// result returns what the pod's script has printed once it is done. Until then it returns the error of the last try, if any.
func (s *Scripts) result(pod types.UID) (printed string, done bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.byPod[pod]; known != nil {
		return known.printed, known.done, known.err
	}
	return "", false, nil
}

// dismiss asks a worker to exit, once, and returns the time at which it first asked.
func (s *Scripts) dismiss(worker workers.Claimed, run v1alpha1.ResourceID, now time.Time) time.Time {
	pod := worker.UID
	s.mu.Lock()
	defer s.mu.Unlock()
	if since, asked := s.dismissed[run][pod]; asked || s.life.Err() != nil {
		return since
	}
	if s.dismissed[run] == nil {
		s.dismissed[run] = map[types.UID]time.Time{}
	}
	s.dismissed[run][pod] = now
	s.running.Go(func() {
		ctx, cancel := context.WithTimeout(s.life, dismissPatience)
		defer cancel()
		if worker.Needed || pace.Sleep(ctx, dismissDelay) {
			// If it fails, the kubelet is asked instead.
			_, _ = s.exec(ctx, worker.Container, dismissScript)
		}
	})
	return now
}

func (s *Scripts) forget(pod types.UID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.byPod[pod]; known != nil {
		known.cancel()
		delete(s.byPod, pod)
	}
}

func (s *Scripts) forgetAll(run v1alpha1.ResourceID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.dismissed, run)
	for pod, known := range s.byPod {
		if known.run == run {
			known.cancel()
			delete(s.byPod, pod)
		}
	}
}
