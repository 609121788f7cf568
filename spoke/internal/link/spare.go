package link

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/pace"
)

// spareSearch paces the polling for the spare token, which the hub creates only after a heartbeat has asked for it.
type spareSearch struct {
	// doneFor is the token under which the spare was last seen. Each renewal looks again, since the hub may have a new one.
	doneFor enrol.Token
	backoff pace.Backoff
}

func spareNote(held enrol.Credential) string {
	switch {
	case !held.Capped:
		return ""
	case held.Spare == "":
		return enrol.SpareWanted
	}
	return enrol.SpareHeld
}

// keepSpare copies the mailbox's spare token into the credential, and returns when to look again.
func (l *Link) keepSpare(ctx context.Context, held enrol.Credential) (time.Duration, error) {
	if !held.Capped || (held.Spare != "" && l.spare.doneFor == held.Token) || !held.RenewAfter.After(time.Now()) {
		return longestSleep, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	hub, err := l.connect(held.Enrolment)
	if err != nil {
		return 0, err
	}
	var secret corev1.Secret
	if err := hub.Client.Get(ctx, client.ObjectKeyFromObject(enrol.Spare(held.Cluster, hub.Account())), &secret); client.IgnoreNotFound(err) != nil {
		return 0, fmt.Errorf("read the spare token: %w", hub.Explain(err))
	}
	spare, err := l.tried(ctx, held.Enrolment, enrol.Token(secret.Data[corev1.ServiceAccountTokenKey]))
	if err != nil {
		return 0, fmt.Errorf("try the spare token: %w", hub.Explain(err))
	}
	if spare != held.Spare {
		patch := kube.MergePatch(corev1.Secret{Data: map[string][]byte{enrol.KeySpare: []byte(spare)}})
		if err := l.writer.Patch(ctx, held.Secret(), patch); err != nil {
			return 0, fmt.Errorf("store the spare token: %w", err)
		}
		log.FromContext(ctx).Info("The hub cuts tokens short, so the agent needs a spare one that does not expire", "cluster", held.Cluster, "held", spare != "")
	}
	if spare == "" {
		return l.spare.backoff.Next(), nil
	}
	l.spare = spareSearch{doneFor: held.Token}
	return longestSleep, nil
}

// tried returns the token if the hub accepts it, and otherwise "". Kubernetes does not sign a Secret's token again when its
// signing key changes.
func (l *Link) tried(ctx context.Context, enrolment enrol.Enrolment, token enrol.Token) (enrol.Token, error) {
	if token == "" {
		return "", nil
	}
	enrolment.Token = token
	err := l.try(ctx, enrol.Credential{Enrolment: enrolment})
	if apierrors.IsUnauthorized(err) {
		return "", nil
	}
	return token, err
}
