package link

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/go-multierror"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

var errForeign = errors.New("the Secret " + enrol.CredentialSecret + " was issued to another cluster; run `nave join` for this one")

// stored is what the spoke's two Secrets hold. One that is missing or unusable is nil.
type stored struct {
	offered *enrol.Enrolment
	held    *enrol.Credential
	faults  *multierror.Error
}

// pending reports whether there is an enrolment to exchange for a credential. nave's first version exchanged it for a token of
// another ServiceAccount, so such an enrolment is pending again for as long as its token lasts.
func (s stored) pending(now time.Time) bool {
	if s.offered == nil || s.held == nil || s.held.ID != s.offered.ID {
		return s.offered != nil
	}
	offered, held := s.offered.Token.Claims(), s.held.Token.Claims()
	return held.Account == enrol.FirstAccount && offered.Account != held.Account && now.Before(offered.Expires)
}

// load asks the API server, since the watches may not show the agent's own last write yet.
func (l *Link) load(ctx context.Context) (stored, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var s stored
	var err error
	if l.clusterID == "" {
		l.clusterID, err = kube.ClusterID(ctx, l.spoke)
		if err != nil {
			return s, err
		}
	}
	s.offered, err = read(ctx, l.spoke, enrol.EnrolmentSecret, enrol.ParseEnrolment, &s)
	if err != nil {
		return s, err
	}
	s.held, err = read(ctx, l.spoke, enrol.CredentialSecret, enrol.ParseCredential, &s)
	if err != nil {
		return s, err
	}
	if s.held != nil && s.held.ClusterID != l.clusterID {
		s.held, s.faults = nil, multierror.Append(s.faults, errForeign)
	}
	return s, nil
}

// read fails only if the Secret cannot be read. If its content is unusable, read adds that to s.faults.
func read[T any](ctx context.Context, spoke client.Reader, name string, parse func(*corev1.Secret) (T, error), s *stored) (*T, error) {
	var secret corev1.Secret
	if err := spoke.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: name}, &secret); err != nil {
		return nil, client.IgnoreNotFound(fmt.Errorf("read the Secret %s: %w", name, err))
	}
	parsed, err := parse(&secret)
	if err != nil {
		s.faults = multierror.Append(s.faults, fmt.Errorf("%w; run `nave join` again", err))
		return nil, nil
	}
	return &parsed, nil
}

func (l *Link) save(ctx context.Context, held enrol.Credential) error {
	return kube.Apply(ctx, l.writer, held.Secret(), names.FieldManager)
}
