package workers

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/tenant"
)

// activePatience is how long a call waits for the first pass over its Session, after the agent has restarted.
const activePatience = 2 * time.Second

// activeSession is a Session that has its worker, and can be entered. The Registry's lock guards it.
type activeSession struct {
	worker *worker
	spec   assignment.Session
	// attached says that a terminal has been opened, and terminals counts those that are open.
	attached  bool
	terminals int

	life context.Context
	end  context.CancelCauseFunc
	// expiry closes the streams even if no pass can be made.
	expiry *time.Timer
}

func (r *Registry) activate(session v1alpha1.ResourceID, w *worker, spec assignment.Session, left time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sessions[session] == nil {
		life, end := context.WithCancelCause(context.Background())
		r.sessions[session] = &activeSession{life: life, end: end, attached: w.Annotations[assignment.AnnotationAttached] != ""}
		r.sessions[session].expiry = time.AfterFunc(left, func() { r.deactivate(session, "the Session has ended: its ttl has passed") })
	}
	r.sessions[session].worker, r.sessions[session].spec = w, spec
	r.sessions[session].expiry.Reset(left)
}

// deactivate closes a Session's streams, and tells them why.
func (r *Registry) deactivate(session v1alpha1.ResourceID, why string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.sessions[session]; s != nil {
		s.expiry.Stop()
		s.end(errors.New(why))
		delete(r.sessions, session)
	}
}

func (r *Registry) terminals(session v1alpha1.ResourceID) (attached, open bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.sessions[session]
	return s != nil && s.attached, s != nil && s.terminals > 0
}

// Enter calls use with a Session's worker. The context ends when the Session does, with the reason as its cause. terminal says
// that the call is an interactive terminal, of which a Session with `once: true` allows only one.
func (r *Registry) Enter(ctx context.Context, session v1alpha1.ResourceID, terminal bool, use func(context.Context, tenant.Container, assignment.Session) error) error {
	var s *activeSession
	var snapshot activeSession
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, activePatience, true, func(context.Context) (bool, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		s = r.sessions[session]
		if s == nil {
			return false, nil
		}
		if terminal && s.spec.Once && s.attached {
			return false, errors.New("the Session allows one terminal only, and that terminal has already been opened")
		}
		snapshot = *s
		if terminal {
			s.attached, s.terminals = true, s.terminals+1
		}
		return true, nil
	})
	if wait.Interrupted(err) {
		return errors.New("the Session is not active")
	} else if err != nil {
		return err
	}
	if terminal {
		defer r.leave(session, s)
	}
	if terminal && snapshot.spec.Once {
		// If the agent dies while the terminal is open, the next agent has to know that the terminal has been used.
		if _, err := r.mark(ctx, snapshot.worker, metav1.ObjectMeta{UID: snapshot.worker.UID, Annotations: map[string]string{assignment.AnnotationAttached: "true"}}); err != nil {
			return fmt.Errorf("mark the Session's terminal as used: %w", err)
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(snapshot.life, func() { cancel(context.Cause(snapshot.life)) })()
	err = use(ctx, containerOf(snapshot.worker), snapshot.spec)
	if snapshot.life.Err() != nil {
		return context.Cause(snapshot.life)
	}
	return err
}

func (r *Registry) leave(session v1alpha1.ResourceID, s *activeSession) {
	r.mu.Lock()
	s.terminals--
	r.mu.Unlock()
	r.wake(session, 0)
}
