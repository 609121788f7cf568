package link

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
)

// shortestRenewal keeps an agent whose clock is ahead of the hub's from renewing its token all the time.
const shortestRenewal = 30 * time.Second

// capTolerance is by how much a token's lifetime may fall short of the requested one, as by rounding, and not count as capped.
const capTolerance = time.Minute

// enrol exchanges an enrolment for a credential, unless that would give one cluster two names, or two clusters one name.
func (l *Link) enrol(ctx context.Context, offered enrol.Enrolment, held *enrol.Credential) error {
	if held != nil && held.Cluster != offered.Cluster {
		if err := l.checkEnded(ctx, *held, offered.Hub); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	hub, err := l.connect(offered)
	if err != nil {
		return err
	}
	cluster, err := hub.SpokeCluster(ctx)
	if kube.Refused(err) {
		return fmt.Errorf("its token has been used, replaced or revoked, or has expired; run `nave join %s` again", offered.Cluster)
	}
	if err != nil {
		return err
	}
	if err := enrol.BindName(ctx, hub.Client, cluster, l.clusterID); err != nil {
		return err
	}
	return l.obtain(ctx, hub, enrol.Credential{Enrolment: offered, ClusterID: l.clusterID})
}

// checkEnded fails while the stored credential may still work. A hub that does not answer counts as gone only if the new enrolment
// is with another hub.
func (l *Link) checkEnded(ctx context.Context, held enrol.Credential, next enrol.Hub) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := l.try(ctx, held)
	switch {
	case err == nil:
		return fmt.Errorf("this cluster has already joined as %s; run `nave leave %[1]s` first", held.Cluster)
	case kube.Refused(err) || apierrors.IsNotFound(err) || !sameHub(held.Hub, next):
		return nil
	}
	return err
}

// sameHub goes by the authority too, since one hub may have several addresses.
func sameHub(a, b enrol.Hub) bool {
	if a.CA != "" && b.CA != "" {
		return enrol.ParseAuthorities(a.CA).Overlap(enrol.ParseAuthorities(b.CA))
	}
	return a.URL == b.URL
}

func (l *Link) renew(ctx context.Context, held enrol.Credential) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := l.present(held, func(hub Connection) error { return l.obtain(ctx, hub, held) })
	switch {
	case err == nil:
		return nil
	case apierrors.IsUnauthorized(err) && held.Spare == "" && !held.Expires.IsZero() && time.Now().After(held.Expires):
		return fmt.Errorf("the agent's token expired at %s; run `nave join %s` again", held.Expires.Format(time.RFC3339), held.Cluster)
	}
	return fmt.Errorf("renew the agent's token: %w", explain(held.Cluster, err))
}

// obtain requests a new token and stores it. Only the next sync uses it, so no heartbeat ends the enrolment before the token is
// safely stored.
func (l *Link) obtain(ctx context.Context, hub Connection, held enrol.Credential) error {
	grant, err := enrol.RequestToken(ctx, hub.Client, hub.held.Load().Enrolment, l.lifetime)
	if err != nil {
		return err
	}
	held.Token, held.Expires, held.RenewAfter = grant.Token, grant.Expires, renewalTime(time.Now(), grant.Expires, l.lifetime)
	held.Capped = grant.Token.Claims().Lifetime() < l.lifetime-capTolerance
	if !held.Capped {
		held.Spare = ""
	}
	if err := l.save(ctx, held); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Obtained a token", "cluster", held.Cluster, "expires", held.Expires, "renewAfter", held.RenewAfter)
	return nil
}

// renewalTime is a tenth into the lifetime that was granted, so that the agent may be offline for the other nine.
func renewalTime(now, expires time.Time, asked time.Duration) time.Time {
	return now.Add(max(min(expires.Sub(now), asked)/10, shortestRenewal))
}
