package notify

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/source"
)

// Posts per second. Slack takes one a second for each webhook, and short bursts. Together with postTimeout, the rate of a
// namespace bounds the connections that one tenant can hold open.
const (
	notifierRate, notifierBurst   = 1, 5
	namespaceRate, namespaceBurst = 10, 20
)

// roster starts, wakes and stops the senders.
type roster struct {
	live    client.Client
	core    rest.Interface
	allowed source.Allowed
	running sync.WaitGroup

	mu      sync.Mutex
	tenants map[string]*tenant
	// feed is nil while there is no Notifier, so that such a hub watches no Events.
	feed     *feed
	stopFeed context.CancelFunc
	stopped  bool
}

// tenant is a namespace that has Notifiers.
type tenant struct {
	limiter *rate.Limiter
	members map[string]*member
}

// member is the roster's handle on one sender.
type member struct {
	secretName string
	wake       pace.Signal
	stop       context.CancelFunc
}

func (r *roster) notifierChanged(ctx context.Context, before, after *v1alpha1.Notifier) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.stopped:
	case before == nil:
		r.add(ctx, after)
	case after == nil:
		r.remove(before)
	case before.UID != after.UID:
		r.remove(before)
		r.add(ctx, after)
	case before.Generation != after.Generation:
		changed := r.tenants[after.Namespace].members[after.Name]
		changed.secretName = after.Spec.SecretName
		changed.wake.Send()
	}
}

func (r *roster) add(ctx context.Context, notifier *v1alpha1.Notifier) {
	if r.feed == nil {
		events := newFeed(r.core)
		feedCtx, stop := context.WithCancel(ctx)
		r.feed, r.stopFeed = events, stop
		r.running.Go(func() { events.run(feedCtx, r.eventAdded) })
	}
	if r.tenants[notifier.Namespace] == nil {
		r.tenants[notifier.Namespace] = &tenant{limiter: rate.NewLimiter(namespaceRate, namespaceBurst), members: map[string]*member{}}
	}
	home, key := r.tenants[notifier.Namespace], client.ObjectKeyFromObject(notifier)
	s := &sender{
		key: key, uid: notifier.UID, live: r.live, feed: r.feed, allowed: r.allowed, clock: clock.RealClock{}, wake: pace.NewSignal(),
		limiters: []*rate.Limiter{rate.NewLimiter(notifierRate, notifierBurst), home.limiter},
	}
	ctx, stop := context.WithCancel(log.IntoContext(ctx, log.FromContext(ctx).WithValues("notifier", key.String())))
	home.members[notifier.Name] = &member{secretName: notifier.Spec.SecretName, wake: s.wake, stop: stop}
	r.running.Go(func() { s.run(ctx) })
}

func (r *roster) remove(notifier *v1alpha1.Notifier) {
	members := r.tenants[notifier.Namespace].members
	members[notifier.Name].stop()
	delete(members, notifier.Name)
	if len(members) == 0 {
		delete(r.tenants, notifier.Namespace)
	}
	if len(r.tenants) == 0 {
		r.stopFeed()
		r.feed = nil
	}
}

func (r *roster) eventAdded(audience string) {
	r.wake(audience, func(*member) bool { return true })
}

func (r *roster) secretChanged(before, after *metav1.PartialObjectMetadata) {
	secret := cmp.Or(after, before)
	r.wake(secret.Namespace, func(m *member) bool { return m.secretName == secret.Name })
}

func (r *roster) wake(namespace string, concerned func(*member) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if home := r.tenants[namespace]; home != nil {
		for _, m := range home.members {
			if concerned(m) {
				m.wake.Send()
			}
		}
	}
}

// awaitStopped returns once the goroutines have followed the end of the term's context.
func (r *roster) awaitStopped() {
	r.mu.Lock()
	r.stopped = true
	r.mu.Unlock()
	r.running.Wait()
}
