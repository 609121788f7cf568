// Package courier carries Assignments from the spoke's mailbox on the hub into the spoke's own storage, and reports
// back. It knows nothing of kinds.
package courier

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/spoke/internal/link"
	"nave.dev/nave/spoke/internal/local"
	"nave.dev/nave/spoke/internal/meter"
)

const (
	workers = 8
	// tripPause keeps a link that breaks each watch at once from costing a list each time.
	tripPause = 500 * time.Millisecond
)

// Courier serves one spoke.
type Courier struct {
	// Spoke reads from Cache, which holds the spoke's own Assignments and parts. Reader asks its API server.
	Spoke  client.Client
	Reader client.Reader
	Cache  cache.Informers
	Runner *local.Runner
	Meter  *meter.Meter
	// MarkCapacity returns a test of whether the hub has been told of the pods that are on nodes now.
	MarkCapacity func() (reported func() bool)
	Clock        clock.PassiveClock
}

// trip is the courier's work on one unbroken view of the mailbox.
type trip struct {
	Courier
	hub     link.Connection
	mailbox toolscache.Store
	queue   workqueue.TypedRateLimitingInterface[string]
	// searched says that the spoke has been searched for leftovers, on this trip or an earlier one.
	searched *atomic.Bool
	// progress holds the reports that tell of no more than that.
	progress pace.Holds[string]

	mu             sync.Mutex
	notes          map[string]*note
	orphaned       map[string]bool
	orphansChanged chan struct{}
}

// Run is a link.Worker.
func (c Courier) Run(ctx context.Context, hub link.Connection) error {
	var searched atomic.Bool
	for ctx.Err() == nil {
		if err := c.travel(ctx, hub, &searched); err != nil {
			return err
		}
		pace.Sleep(ctx, tripPause)
	}
	return nil
}

// travel makes one trip, which ends with ctx or when the watch of the mailbox breaks.
func (c Courier) travel(ctx context.Context, hub link.Connection, searched *atomic.Bool) error {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	t := &trip{
		Courier: c, hub: hub, searched: searched, queue: pace.FairQueue("", names.TenantOf),
		notes: map[string]*note{}, orphaned: map[string]bool{}, orphansChanged: make(chan struct{}, 1),
	}
	defer t.queue.ShutDown()

	mailbox, err := t.watchMailbox(ctx, stop)
	if err != nil {
		return fmt.Errorf("watch the mailbox: %w", err)
	}
	running.Go(func() { mailbox.RunWithContext(ctx) })
	copies, err := c.Cache.GetInformer(ctx, &v1alpha1.Assignment{})
	if err != nil {
		return fmt.Errorf("watch the stored Assignments: %w", err)
	}
	registration, err := copies.AddEventHandler(kube.OnChange(func(before, after *v1alpha1.Assignment) {
		if before == nil || after == nil || before.Generation != after.Generation {
			t.queue.Add(cmp.Or(after, before).Name)
		}
	}))
	if err != nil {
		return fmt.Errorf("watch the stored Assignments: %w", err)
	}
	defer func() { _ = copies.RemoveEventHandler(registration) }()
	c.Runner.Listen(t.queue.Add)
	c.Meter.Listen(func(id v1alpha1.ResourceID) { t.queue.AddAfter(names.Assignment(id), pace.Hold) })

	if c.Meter.WaitForSync(ctx) == nil && toolscache.WaitForCacheSync(ctx.Done(), mailbox.HasSynced) {
		running.Go(func() { t.tellOfOrphans(ctx) })
		running.Go(func() { t.findLeftovers(ctx) })
		for range workers {
			running.Go(func() { t.work(ctx) })
		}
	}
	<-ctx.Done()
	return nil
}

func (t *trip) work(ctx context.Context) {
	for {
		name, shutdown := t.queue.Get()
		if shutdown {
			return
		}
		if err := t.carry(ctx, name); err == nil {
			t.queue.Forget(name)
		} else if ctx.Err() == nil {
			// One failure is mostly a cache that was behind.
			if t.queue.NumRequeues(name) > 0 {
				log.FromContext(ctx).Error(t.hub.Explain(err), "An Assignment could not be carried", "assignment", name)
			}
			t.queue.AddRateLimited(name)
		}
		t.queue.Done(name)
	}
}

// carry brings one Assignment in, and its report out.
func (t *trip) carry(ctx context.Context, name string) error {
	n := t.noteOn(name)
	held, err := t.held(ctx, name, n)
	if err != nil {
		return err
	}
	received := t.letterFor(name)
	t.noteOrphan(name, received == nil && held != nil && held.Spec.State == v1alpha1.StateRun)
	if received == nil {
		t.dropNote(name)
		return t.discard(ctx, held)
	}
	refusal, err := t.receive(ctx, received, held, n)
	if err != nil {
		return err
	}
	t.Runner.Arrivals.Settle(received.Spec.Resource)
	return t.answer(ctx, received, held, refusal, n)
}

// note is what the courier remembers of one Assignment while a cache may be behind, or a report is held back.
type note struct {
	stored     *v1alpha1.Assignment
	reported   *v1alpha1.Assignment
	reportedAt time.Time
	delay      *delay
	// warned holds the warnings that were last sent to the hub.
	warned []v1alpha1.WarningNotice
}

func (t *trip) noteOn(name string) *note {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.notes[name] == nil {
		t.notes[name] = &note{}
	}
	return t.notes[name]
}

func (t *trip) dropNote(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.notes, name)
	t.progress.Release(name)
}

func named(namespace, name string) *v1alpha1.Assignment {
	return &v1alpha1.Assignment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}
