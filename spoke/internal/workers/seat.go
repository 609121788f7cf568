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

// seatPatience is how long a call waits for the first pass over its Session, after a restart.
const seatPatience = 2 * time.Second

// seat is an Active Session's place at its worker. The Desk's lock guards it.
type seat struct {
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

func (d *Desk) seat(session v1alpha1.ResourceID, w *worker, spec assignment.Session, left time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.seats[session] == nil {
		life, end := context.WithCancelCause(context.Background())
		d.seats[session] = &seat{life: life, end: end, attached: w.Annotations[annotationAttached] != ""}
		d.seats[session].expiry = time.AfterFunc(left, func() { d.unseat(session, "the Session has ended: its ttl has passed") })
	}
	d.seats[session].worker, d.seats[session].spec = w, spec
	d.seats[session].expiry.Reset(left)
}

// unseat closes a Session's streams, and tells them why.
func (d *Desk) unseat(session v1alpha1.ResourceID, why string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s := d.seats[session]; s != nil {
		s.expiry.Stop()
		s.end(errors.New(why))
		delete(d.seats, session)
	}
}

func (d *Desk) terminals(session v1alpha1.ResourceID) (attached, open bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.seats[session]
	return s != nil && s.attached, s != nil && s.terminals > 0
}

// Enter lets use run something in a Session's worker, with a context that ends when the Session does, and then has the
// reason as its cause. If terminal is set, that is the Session's terminal, of which one with once has only one.
func (d *Desk) Enter(ctx context.Context, session v1alpha1.ResourceID, terminal bool, use func(context.Context, tenant.Container, assignment.Session) error) error {
	var s *seat
	var taken seat
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, seatPatience, true, func(context.Context) (bool, error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		if s = d.seats[session]; s == nil {
			return false, nil
		}
		if taken = *s; terminal && s.spec.Once && s.attached {
			return false, errors.New("the Session takes one terminal only, and has had it")
		} else if terminal {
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
		defer d.leave(session, s)
	}
	if terminal && taken.spec.Once {
		// An agent that dies with the terminal open has to know afterwards that it was.
		if _, err := d.mark(ctx, taken.worker, metav1.ObjectMeta{UID: taken.worker.UID, Annotations: map[string]string{annotationAttached: "true"}}); err != nil {
			return fmt.Errorf("note the Session's one terminal: %w", err)
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(taken.life, func() { cancel(context.Cause(taken.life)) })()
	if err = use(ctx, containerOf(taken.worker), taken.spec); taken.life.Err() != nil {
		return context.Cause(taken.life)
	}
	return err
}

func (d *Desk) leave(session v1alpha1.ResourceID, s *seat) {
	d.mu.Lock()
	s.terminals--
	d.mu.Unlock()
	d.wake(session, 0)
}
