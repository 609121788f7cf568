package notify

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/source"
	"nave.dev/nave/pkg/text"
)

const (
	postTimeout = 10 * time.Second
	untilWoken  = time.Duration(math.MaxInt64)
)

// sender serves one Notifier, and is the only writer of its status.
type sender struct {
	key      client.ObjectKey
	uid      types.UID
	live     client.Client
	feed     *feed
	allowed  source.Allowed
	clock    clock.Clock
	wake     pace.Signal
	limiters []*rate.Limiter

	// status is nil before the first pass. It may be ahead of the stored one, so that a failed write repeats no post.
	status *v1alpha1.NotifierStatus
	// address is the URL that failure and retries are about.
	address string
	failure *problem
	retries retries
}

func (s *sender) run(ctx context.Context) {
	if !s.feed.awaitSynced(ctx) {
		return
	}
	var backoff pace.Backoff
	for ctx.Err() == nil {
		wait, err := s.reconcile(ctx)
		if err == nil {
			backoff.Reset()
		} else if wait = backoff.Next(); ctx.Err() == nil && !apierrors.IsNotFound(err) {
			log.FromContext(ctx).Error(err, "A Notifier could not be served, and is tried again")
		}
		timer := s.clock.NewTimer(wait)
		select {
		case <-ctx.Done():
		case <-s.wake:
		case <-timer.C():
		}
		timer.Stop()
	}
}

// reconcile stores the new events and the result of the last post, makes at most one post, and returns how long to wait.
func (s *sender) reconcile(ctx context.Context) (time.Duration, error) {
	// The Notifier is read after the Events, and from no cache, so that no Event is judged by a spec older than itself.
	events := s.feed.heardIn(s.key.Namespace)
	var notifier v1alpha1.Notifier
	if err := s.live.Get(ctx, s.key, &notifier); err != nil {
		return 0, fmt.Errorf("read the Notifier: %w", err)
	}
	if notifier.UID != s.uid {
		return untilWoken, nil
	}
	if s.status == nil {
		s.status, s.failure = notifier.Status.DeepCopy(), failureIn(notifier.Status)
	}
	badSelector, err := s.collect(ctx, &notifier, events)
	if err != nil {
		return 0, err
	}
	hook, badURL, err := s.receiver(ctx, notifier.Spec.SecretName)
	if err != nil {
		return 0, err
	}
	if err := s.store(ctx, &notifier, cmp.Or(badURL, badSelector, s.failure)); err != nil {
		return 0, err
	}
	if hook == nil || len(s.status.Backlog) == 0 {
		return untilWoken, nil
	}
	if wait := s.retries.due.Sub(s.clock.Now()); wait > 0 {
		return wait, nil
	}
	return 0, s.post(ctx, hook)
}

func (s *sender) store(ctx context.Context, notifier *v1alpha1.Notifier, trouble *problem) error {
	summarize(s.status, notifier.Generation, trouble, s.clock.Now())
	if !worthWriting(notifier.Status, *s.status) {
		return nil
	}
	if err := s.live.Status().Patch(ctx, notifier, kube.JSONPatch(kube.Test("/metadata/uid", s.uid), kube.Set("/status", s.status))); err != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	return nil
}

func (s *sender) post(ctx context.Context, hook *source.Hook) error {
	for _, limiter := range s.limiters {
		if err := limiter.Wait(ctx); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	index := s.retries.next(s.status.Backlog)
	answer, err := hook.Post(ctx, text.JSON(payloadOf(s.status.Backlog[index])))
	now := s.clock.Now()
	result := resultOf(answer, err, now)
	fate := s.retries.record(index, len(s.status.Backlog), result, now)
	settle(s.status, index, fate, result, now)
	s.failure = nil
	if fate == kept {
		s.failure = result.problem()
	}
	return nil
}
