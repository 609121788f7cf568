package overview

import (
	"cmp"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/page"
)

// Session is the state of one Session.
type Session struct {
	Namespace             string `json:"namespace"`
	Name                  string `json:"name"`
	Pool                  string `json:"pool"`
	Cluster               string `json:"cluster,omitempty"`
	v1alpha1.SessionState `json:",inline"`
	Message               string `json:"message"`
}

// SessionOf sums up a Session.
func SessionOf(session *v1alpha1.Session) Session {
	s := Session{
		Namespace: session.Namespace, Name: session.Name, Pool: session.Spec.PoolName, Cluster: session.Status.Cluster,
		SessionState: session.Status.SessionState, Message: messageOf(session.Status.Conditions),
	}
	s.Phase = cmp.Or(s.Phase, v1alpha1.SessionPending)
	return s
}

// Page lays the Session out.
func (s Session) Page() *page.Page {
	p := &page.Page{}
	writeSessions(p, []Session{s}, false)
	return p
}

func writeSessions(p *page.Page, sessions []Session, namespaces bool) {
	tones := map[v1alpha1.SessionPhase]page.Tone{
		v1alpha1.SessionPending: page.Warning, v1alpha1.SessionActive: page.Good, v1alpha1.SessionExpired: page.Faint, v1alpha1.SessionFailed: page.Bad,
	}
	page.Table(p, sessions, []string{"NAMESPACE", "SESSION", "PHASE", "POOL", "CLUSTER", "POD", "EXPIRES", "MESSAGE"}, func(s Session) page.Row {
		namespace := page.Plain.Of(s.Namespace).If(namespaces)
		var expires page.Text
		if s.ExpiresAt != nil && !s.Phase.Ended() {
			expires = page.Plain.Of(s.ExpiresAt.Local().Format(time.DateTime))
		}
		return page.Row{
			namespace, page.Strong.Of(s.Name), tones[s.Phase].Of(string(s.Phase)), page.Plain.Of(s.Pool), page.Plain.Of(s.Cluster),
			page.Plain.Of(s.Pod), expires, page.Plain.Of(s.Message),
		}
	})
}

func (d Detail) writeWorkers(p *page.Page) {
	page.Table(p, d.Workers, []string{"WORKERS ON", "IDLE", "CLAIMED", "WAITING"}, func(w v1alpha1.ClusterWorkers) page.Row {
		return page.Row{page.Strong.Of(w.Cluster), page.Plain.F("%d", w.Idle), page.Plain.F("%d", w.Claimed), page.Plain.F("%d", w.Waiting)}
	})
}
