// Package courier carries Assignments from the spoke's mailbox on the hub into the spoke's own storage, and reports
// back. It knows nothing of kinds.
package courier

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/changes"
	"nave.dev/nave/internal/names"
	"nave.dev/nave/internal/retry"
	"nave.dev/nave/spoke/internal/link"
	"nave.dev/nave/spoke/internal/local"
	"nave.dev/nave/spoke/internal/meter"
)

const workers = 8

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

// trip is the courier's work under one enrolment.
type trip struct {
	Courier
	hub     link.Connection
	mailbox toolscache.Store
	queue   workqueue.TypedRateLimitingInterface[string]

	mu    sync.Mutex
	notes map[string]*note
}

// Run is a link.Worker.
func (c Courier) Run(ctx context.Context, hub link.Connection) error {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	t := &trip{Courier: c, hub: hub, notes: map[string]*note{}, queue: workqueue.NewTypedRateLimitingQueue(retry.Limiter[string]())}
	defer t.queue.ShutDown()

	mailbox, err := t.watchMailbox(ctx)
	if err != nil {
		return fmt.Errorf("watch the mailbox: %w", err)
	}
	running.Go(func() { mailbox.RunWithContext(ctx) })
	copies, err := c.Cache.GetInformer(ctx, &v1alpha1.Assignment{})
	if err != nil {
		return fmt.Errorf("watch the stored Assignments: %w", err)
	}
	registration, err := copies.AddEventHandler(changes.Handler(func(before, after *v1alpha1.Assignment) {
		if before == nil || after == nil || before.Generation != after.Generation {
			t.queue.Add(cmp.Or(after, before).Name)
		}
	}))
	if err != nil {
		return fmt.Errorf("watch the stored Assignments: %w", err)
	}
	defer func() { _ = copies.RemoveEventHandler(registration) }()
	c.Runner.Listen(t.queue.Add)
	c.Meter.Listen(func(id v1alpha1.ResourceID) { t.queue.AddAfter(names.Assignment(id), holdProgress) })

	if c.Meter.WaitForSync(ctx) == nil && toolscache.WaitForCacheSync(ctx.Done(), mailbox.HasSynced) {
		for range workers {
			running.Go(func() { t.work(ctx) })
		}
	}
	<-ctx.Done()
	return nil
}

// watchMailbox watches without Go's types, which would drop the fields of a newer hub unseen.
func (t *trip) watchMailbox(ctx context.Context) (toolscache.SharedIndexInformer, error) {
	hub, err := dynamic.NewForConfig(t.hub.Config)
	if err != nil {
		return nil, err
	}
	informer := dynamicinformer.NewFilteredDynamicInformer(hub, v1alpha1.GroupVersion.WithResource("assignments"),
		names.Mailbox(t.hub.Cluster), 0, nil, nil).Informer()
	t.mailbox = informer.GetStore()
	if err := informer.SetTransform(func(item any) (any, error) {
		if object, ok := item.(*unstructured.Unstructured); ok {
			return open(object), nil
		}
		return item, nil
	}); err != nil {
		return nil, err
	}
	// The heartbeat says when the hub is out of reach, once and with advice.
	if err := informer.SetWatchErrorHandler(func(_ *toolscache.Reflector, err error) {
		log.FromContext(ctx).V(1).Info("The watch of the mailbox broke", "cause", err.Error())
	}); err != nil {
		return nil, err
	}
	_, err = informer.AddEventHandler(changes.Handler(func(before, after *letter) { t.queue.Add(cmp.Or(after, before).Name) }))
	return informer, err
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
	item, _, _ := t.mailbox.GetByKey(toolscache.NewObjectName(names.Mailbox(t.hub.Cluster), name).String())
	received, _ := item.(*letter)
	if received == nil {
		t.dropNote(name)
		return t.discard(ctx, held)
	}
	refusal, err := t.receive(ctx, received, held, n)
	if err != nil {
		return err
	}
	return t.answer(ctx, received, refusal, n)
}

// note is what the courier remembers of one Assignment while a cache may be behind, or a report is held back.
type note struct {
	stored     *v1alpha1.Assignment
	reported   *v1alpha1.Assignment
	reportedAt time.Time
	delay      *delay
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
}

func named(namespace, name string) *v1alpha1.Assignment {
	return &v1alpha1.Assignment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}
