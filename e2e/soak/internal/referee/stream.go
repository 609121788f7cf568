package referee

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/util/wait"
)

// stream is the watch of one cluster.
type stream struct {
	cluster string
	etcd    *clientv3.Client
	// seen is the last revision that has been dealt with in full.
	seen atomic.Int64
}

func (s *stream) head(ctx context.Context) (int64, error) {
	answer, err := s.etcd.Get(ctx, "/", clientv3.WithCountOnly())
	if err != nil {
		return 0, fmt.Errorf("ask the etcd of %s for its revision: %w", s.cluster, err)
	}
	return answer.Header.Revision, nil
}

// follow watches every key, so that each revision has an event.
func (s *stream) follow(ctx context.Context, see func(*clientv3.Event) error) error {
	for answer := range s.etcd.Watch(ctx, "", clientv3.WithPrefix(), clientv3.WithPrevKV(), clientv3.WithRev(s.seen.Load()+1)) {
		if err := answer.Err(); err != nil {
			return fmt.Errorf("watch %s: %w", s.cluster, err)
		}
		for _, event := range answer.Events {
			if err := see(event); err != nil {
				return fmt.Errorf("read %s on %s: %w", event.Kv.Key, s.cluster, err)
			}
		}
		if count := len(answer.Events); count > 0 {
			s.seen.Store(answer.Events[count-1].Kv.ModRevision)
		}
	}
	return fmt.Errorf("the watch of %s has ended", s.cluster)
}

func (s *stream) catchUp(ctx context.Context) error {
	head, err := s.head(ctx)
	if err != nil {
		return err
	}
	return wait.PollUntilContextCancel(ctx, time.Millisecond, true, func(context.Context) (bool, error) { return s.seen.Load() >= head, nil })
}
