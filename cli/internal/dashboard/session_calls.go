package dashboard

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/sessions"
)

// openCall names a WorkerPool, and optionally a cluster.
type openCall struct {
	objectKey
	Cluster string `json:"cluster"`
}

// sessionCall has a UID, so that it cannot affect a later Session of the same name.
type sessionCall struct {
	objectKey
	UID types.UID `json:"uid"`
}

// openSession creates a Session and returns its name. The page learns from its updates when the Session is Active.
func (s *server) openSession(ctx context.Context, call openCall) (string, error) {
	if err := s.checkKey(call.objectKey, true); err != nil {
		return "", err
	}
	if _, err := sessions.CheckAccess(ctx, s.hub, call.Namespace); err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// If the dashboard has ended, nothing would delete the Session.
	if err := ctx.Err(); err != nil {
		return "", err
	}
	session, err := sessions.Create(ctx, s.hub, sessions.Request{Namespace: call.Namespace, Pool: call.Name, Cluster: call.Cluster})
	if err != nil {
		return "", err
	}
	s.created = append(s.created, session)
	return session.Name, nil
}

func (s *server) sessionOf(call sessionCall) (*v1alpha1.Session, error) {
	err := s.checkKey(call.objectKey, true)
	if err == nil && (call.UID == "" || strings.Trim(string(call.UID), "-0123456789abcdef") != "") {
		err = fmt.Errorf("uid: %q is not a UID", call.UID)
	}
	return &v1alpha1.Session{ObjectMeta: metav1.ObjectMeta{Namespace: call.Namespace, Name: call.Name, UID: call.UID}}, err
}

func (s *server) endSession(ctx context.Context, call sessionCall) (string, error) {
	session, err := s.sessionOf(call)
	if err != nil {
		return "", err
	}
	if err := sessions.End(ctx, s.hub, session); err != nil {
		return "", err
	}
	return "The Session " + call.Name + " has been deleted.", nil
}

func (s *server) sessionAt(r *http.Request) (*v1alpha1.Session, error) {
	return s.sessionOf(sessionCall{objectKey{r.PathValue("namespace"), r.PathValue("name")}, types.UID(r.PathValue("uid"))})
}

func (s *server) cleanUpSessions(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var deletions sync.WaitGroup
	for _, session := range s.created {
		deletions.Go(func() { sessions.CleanUp(ctx, s.hub, session) })
	}
	deletions.Wait()
}
