package sessions

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/localweb"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/tunnel"
)

// RightToAttach returns the right that CheckAccess tries.
func RightToAttach(namespace string) hubclient.Right {
	return hubclient.Right{Verb: "create", Resource: "serviceaccounts", Subresource: "token", Namespace: namespace, Name: tunnel.ExecAccount}
}

// End deletes a Session, but no later Session of the same name.
func End(ctx context.Context, hub *hubclient.Hub, session *v1alpha1.Session) error {
	if err := hub.Delete(ctx, session, client.Preconditions{UID: &session.UID}); err != nil {
		return fmt.Errorf("end the Session: %w", err)
	}
	return nil
}

// about is what a terminal's page shows of its Session.
type about struct {
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
	// Refusal says why the user may not end the Session.
	Refusal string `json:"refusal,omitempty"`
}

// OfferTerminals adds the calls that a terminal's page makes at a path's pattern: to attach, to learn when the Session
// expires, and to end it. named returns the Session that a request is for.
func OfferTerminals(local *localweb.Server, hub *hubclient.Hub, gateway remote.Gateway, pattern string, named func(*http.Request) (*v1alpha1.Session, error)) {
	handle := func(pattern string, do func(http.ResponseWriter, *http.Request, *v1alpha1.Session) error) {
		local.HandleCall(pattern, func(w http.ResponseWriter, r *http.Request) {
			session, err := named(r)
			if err == nil {
				err = do(w, r, session)
			}
			if err != nil {
				http.Error(w, kube.Explain(err), http.StatusUnprocessableEntity)
			}
		})
	}
	handle("GET "+pattern, func(w http.ResponseWriter, r *http.Request, session *v1alpha1.Session) error {
		localweb.Relay(w, r, Attacher(hub, gateway, session))
		return nil
	})
	handle("POST "+pattern+"/about", func(w http.ResponseWriter, r *http.Request, session *v1alpha1.Session) error {
		answer, err := describe(r.Context(), hub, session)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		return json.NewEncoder(w).Encode(answer)
	})
	handle("POST "+pattern+"/end", func(_ http.ResponseWriter, r *http.Request, session *v1alpha1.Session) error {
		return End(r.Context(), hub, session)
	})
}

func describe(ctx context.Context, hub *hubclient.Hub, session *v1alpha1.Session) (about, error) {
	id := hubclient.ID(assignment.KindSession, session.Namespace, session.Name)
	var stored v1alpha1.Session
	if err := hub.Read(ctx, id, &stored); err != nil {
		return about{}, err
	}
	if stored.UID != session.UID {
		return about{}, fmt.Errorf("the Session %s has ended, and another has its name", session.Name)
	}
	refusal, err := hub.Refusal(ctx, hubclient.RightTo("delete", id))
	return about{ExpiresAt: stored.Status.ExpiresAt, Refusal: refusal}, err
}
