package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
)

const (
	// quietWait is how long a worker may take before the user is told what it waits for.
	quietWait = time.Second
	// leftoverLife is how long a Session stays that this command has made and could not delete.
	leftoverLife = 5 * time.Minute
)

// findPool returns the pool that was named, or the namespace's only one.
func (s *shell) findPool(ctx context.Context) (string, error) {
	if s.pool != "" {
		return s.pool, nil
	}
	pools := &collection{kind: assignment.KindWorkerPool, namespace: s.namespace}
	if err := pools.load(ctx, s.hub); err != nil {
		return "", err
	}
	var all []string
	for _, pool := range pools.sorted() {
		all = append(all, pool.GetName())
	}
	switch len(all) {
	case 0:
		return "", fmt.Errorf("the namespace %s has no WorkerPool; apply one, such as config/samples/shell.yaml", s.namespace)
	case 1:
		return all[0], nil
	}
	return "", fmt.Errorf("name a Session, or choose one of %s with --pool", text.List(all, 10))
}

// makeSession makes one that ends by itself if this process is killed. For a terminal here, the command stays out of
// it: whoever may read Sessions need not see its arguments.
func (s *shell) makeSession(ctx context.Context) (*v1alpha1.Session, error) {
	session := &v1alpha1.Session{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, GenerateName: s.pool + "-shell-"},
		Spec:       v1alpha1.SessionSpec{PoolName: s.pool, Once: !s.web && !s.share, TTLAfterFinished: &metav1.Duration{Duration: leftoverLife}},
	}
	if !session.Spec.Once {
		session.Spec.Command = slices.Clone(s.command)
	}
	if s.ttl != 0 {
		session.Spec.TTL = &metav1.Duration{Duration: s.ttl}
	}
	if s.cluster != "" {
		session.Spec.Placement = &v1alpha1.SinglePlacement{Match: v1alpha1.Match{Clusters: []string{s.cluster}}}
	}
	// An interrupt must not come between the Session's creation and this process's knowing its name.
	if err := s.hub.Create(context.WithoutCancel(ctx), session); err != nil {
		return nil, fmt.Errorf("make a Session: %w", err)
	}
	s.name = session.Name
	return session, nil
}

func (s *shell) deleteSession(ctx context.Context, session *v1alpha1.Session) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if err := s.hub.Delete(ctx, session, client.Preconditions{UID: &session.UID}); client.IgnoreNotFound(err) != nil {
		s.env.notef("warning: the Session %s is left to end by itself: %s", session.Name, kube.Explain(err))
	}
}

// awaitActive fails as soon as waiting is of no use.
func (s *shell) awaitActive(ctx context.Context) (session *v1alpha1.Session, err error) {
	one := &collection{kind: assignment.KindSession, namespace: s.namespace, name: s.name}
	var telling *time.Timer
	hush := func() {
		if telling != nil {
			telling.Stop()
		}
	}
	defer hush()
	watcher := observer{hub: s.hub, collections: []*collection{one}, warn: s.env.notef, eager: true}
	watcher.look = func() (bool, error) {
		if session, err = only[v1alpha1.Session](one); err != nil {
			return false, err
		}
		state := overview.SessionOf(session)
		switch {
		case state.Phase == v1alpha1.SessionActive:
			return true, nil
		case state.Phase.Ended():
			return false, fmt.Errorf("the Session %s has ended: %s", s.name, state.Message)
		case meta.IsStatusConditionTrue(session.Status.Conditions, v1alpha1.ConditionStalled):
			return false, fmt.Errorf("the Session %s cannot start: %s", s.name, state.Message)
		}
		hush()
		telling = time.AfterFunc(quietWait, func() { s.env.notef("The Session %s is Pending: %s", s.name, state.Message) })
		return false, nil
	}
	err = watcher.run(ctx)
	return session, err
}
