// Package courier copies Assignments from the spoke's mailbox on the hub to the spoke's own API server, and writes the reports
// back. It treats all kinds of resource alike.
package courier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	toolscache "k8s.io/client-go/tools/cache"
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
	"nave.dev/nave/spoke/internal/trial"
)

// concurrency is how many Assignments are synced at once.
const concurrency = 8

// Courier serves one spoke.
type Courier struct {
	// Spoke reads from Cache, which holds the spoke's own Assignments and parts. Reader asks its API server.
	Spoke  client.Client
	Reader client.Reader
	Cache  cache.Informers
	Runner *local.Runner
	Meter  *meter.Meter
	// Prometheus answers the checks of rollouts.
	Prometheus trial.Prometheus
	// MarkCapacity returns a function that reports whether the hub's view of the capacity includes the pods that are on nodes now.
	MarkCapacity func() (reported func() bool)
}

// lasting is the courier's state that outlasts a watch of the mailbox.
type lasting struct {
	// searched says that the spoke has been searched for leftovers.
	searched atomic.Bool
	// trials are here so that a broken connection starts no soak again.
	trials *trial.Trials
	// withParts has the name of each Assignment for which the courier has stored parts.
	withParts sync.Map
}

// mailboxSync is the courier's state during one unbroken watch of the mailbox.
type mailboxSync struct {
	Courier
	*lasting
	hub     link.Connection
	mailbox toolscache.Store
	queue   pace.Queue[string]
	// large lets each tenant have one large payload fetched at a time.
	large *pace.Turns[string, string]
	// hubRules is nil until an order has brought new content.
	hubRules atomic.Pointer[hubRules]
	// delayed holds the Progressing reports that have not been sent yet.
	delayed pace.Holds[string]
	// reported has the courier's writes to the mailbox.
	reported kube.OwnWrites[string, *v1alpha1.Assignment]

	mu             sync.Mutex
	reportStates   map[string]*reportState
	orphaned       map[string]bool
	orphansChanged pace.Signal
}

// Run is a link.Task.
func (c Courier) Run(ctx context.Context, hub link.Connection) error {
	kept := &lasting{trials: trial.New(ctx, c.Prometheus)}
	defer kept.trials.Close()
	for ctx.Err() == nil {
		if err := c.syncMailbox(ctx, hub, kept); err != nil {
			return err
		}
		pace.Sleep(ctx, link.RewatchPause)
	}
	return nil
}

// syncMailbox works until ctx ends or the watch of the mailbox breaks.
func (c Courier) syncMailbox(ctx context.Context, hub link.Connection, kept *lasting) error {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	m := &mailboxSync{
		Courier: c, hub: hub, lasting: kept, queue: pace.FairQueue("", names.TenantOf),
		reportStates: map[string]*reportState{}, orphaned: map[string]bool{}, orphansChanged: pace.NewSignal(),
	}
	defer m.queue.ShutDown()
	m.large = pace.NewTurns[string](1, names.TenantOf, m.queue.Add)

	mailbox, err := m.watchMailbox(ctx, stop)
	if err != nil {
		return fmt.Errorf("watch the mailbox: %w", err)
	}
	running.Go(func() { mailbox.RunWithContext(ctx) })
	copies, err := c.Cache.GetInformer(ctx, &v1alpha1.Assignment{})
	if err != nil {
		return fmt.Errorf("watch the stored Assignments: %w", err)
	}
	registration, err := copies.AddEventHandler(kube.OnChange(func(before, after *v1alpha1.Assignment) {
		if local.OrderChanged(before, after) {
			m.queue.Add(cmp.Or(after, before).Name)
		}
	}))
	if err != nil {
		return fmt.Errorf("watch the stored Assignments: %w", err)
	}
	defer func() { _ = copies.RemoveEventHandler(registration) }()
	c.Runner.Listen(m.queue.Add)
	c.Meter.Listen(func(id v1alpha1.ResourceID) { m.queue.AddAfter(names.Assignment(id), pace.Hold) })

	if c.Meter.WaitForSync(ctx) == nil && toolscache.WaitForCacheSync(ctx.Done(), mailbox.HasSynced) {
		running.Go(func() { m.tellOfOrphans(ctx) })
		running.Go(func() { m.tellOfOwnHold(ctx) })
		running.Go(func() { m.findLeftovers(ctx) })
		pace.Work(ctx, m.queue, concurrency, m.syncOne, func(name string, err error) {
			log.FromContext(ctx).Error(hub.Explain(err), "An Assignment could not be stored or reported on", "assignment", name)
		})
	}
	<-ctx.Done()
	return nil
}

// syncOne has one Assignment's order stored on the spoke, and sends its report to the hub.
func (m *mailboxSync) syncOne(ctx context.Context, name string) error {
	defer m.large.End(name)
	received := m.inMailbox(name)
	if m.Runner.Retract(name, received.object()); m.Runner.Storing(name) {
		// The Runner brings the next sync.
		return nil
	}
	stored, err := m.Runner.Stored(ctx, name)
	if err != nil {
		return err
	}
	m.noteOrphan(name, received == nil && stored != nil && stored.Spec.State == v1alpha1.StateRun)
	if received == nil {
		m.forget(name)
		return m.discard(ctx, stored)
	}
	refusal, err := m.receive(ctx, received, stored)
	if errors.Is(err, pace.ErrNotItsTurn) {
		return nil
	} else if err != nil {
		return err
	}
	if !m.Runner.Storing(name) {
		m.Runner.Arrived(received.Spec.Resource)
	}
	return m.answer(ctx, received, stored, refusal)
}

// reportState is what the courier remembers about the reports on one Assignment.
type reportState struct {
	reportedAt time.Time
	delay      *delay
	// warned holds the warnings that were last sent to the hub.
	warned []v1alpha1.WarningNotice
}

func (m *mailboxSync) reportStateOf(name string) *reportState {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.reportStates[name] == nil {
		m.reportStates[name] = &reportState{}
	}
	return m.reportStates[name]
}

func (m *mailboxSync) forget(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.reportStates, name)
	m.reported.Forget(name)
	m.delayed.End(name)
	m.trials.End(name)
}
