package enrol

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/names"
)

// Roll is all in a mailbox that a credential depends on.
type Roll struct {
	Cluster  string
	Accounts []string
	// Secrets holds the enrolments' offers and records, and the spare tokens.
	Secrets []corev1.Secret
}

// ReadRoll reads the ServiceAccounts first. From an API server, one of a new enrolment then comes with that enrolment's offer.
func ReadRoll(ctx context.Context, hub client.Reader, cluster string) (Roll, error) {
	accounts, err := Accounts(ctx, hub, cluster)
	if err != nil {
		return Roll{}, err
	}
	var secrets corev1.SecretList
	if err := hub.List(ctx, &secrets, client.InNamespace(names.Mailbox(cluster)), client.MatchingLabels{LabelMailbox: cluster}); err != nil {
		return Roll{}, fmt.Errorf("list the enrolments of %s: %w", cluster, err)
	}
	return Roll{Cluster: cluster, Accounts: accounts, Secrets: secrets.Items}, nil
}

// Settlement is what a heartbeat calls for: the deletions in order, and then the creation.
type Settlement struct {
	Delete []client.Object
	Create client.Object
}

// Empty reports whether there is nothing to do.
func (s Settlement) Empty() bool {
	return len(s.Delete) == 0 && s.Create == nil
}

// heard returns the enrolment that a heartbeat names, the ServiceAccount that was issued with it, and the one that the agent uses.
// The last two differ for an agent of the first release. All are empty if the roll has no such enrolment.
func (r Roll) heard(heartbeat map[string]string) (enrolment, issued, used string) {
	for _, secret := range r.Secrets {
		if isRecord(secret) && secret.Labels[LabelEnrolment] == heartbeat[AnnotationEnrolment] {
			issued, used = issuedWith(secret), FirstAccount
			if issued == heartbeat[AnnotationAccount] {
				used = issued
			}
			return heartbeat[AnnotationEnrolment], issued, used
		}
	}
	return "", "", ""
}

func issuedWith(record corev1.Secret) string {
	return cmp.Or(record.Annotations[AnnotationAccount], FirstAccount)
}

// Taken returns the enrolment that a heartbeat shows to be in use under its own ServiceAccount, or "".
func (r Roll) Taken(heartbeat map[string]string) string {
	if enrolment, issued, used := r.heard(heartbeat); issued == used {
		return enrolment
	}
	return ""
}

// Settle goes by the annotations of the agent's Lease. Once they name the latest enrolment, all earlier credentials end. An
// agent that asks for a spare token gets one.
//
// Every holder of a credential can write the Lease. So the latest enrolment's ServiceAccount is never deleted, and wasTaken tells
// of heartbeats that may have been overwritten since.
func (r Roll) Settle(heartbeat map[string]string, wasTaken func(enrolment string) bool) (settlement Settlement) {
	for _, secret := range r.Secrets {
		if id := secret.Labels[LabelEnrolment]; isRecord(secret) && wasTaken(id) {
			if earlier := r.allBut(id, issuedWith(secret), issuedWith(secret)); len(earlier) > 0 {
				return Settlement{Delete: earlier}
			}
		}
	}
	id, issued, used := r.heard(heartbeat)
	if id == "" {
		return Settlement{}
	}
	settlement.Delete = r.allBut(id, issued, used)
	spare := Spare(r.Cluster, used)
	exists := slices.ContainsFunc(r.Secrets, func(secret corev1.Secret) bool { return secret.Name == spare.Name })
	switch wanted := heartbeat[AnnotationSpare] != "" && slices.Contains(r.Accounts, used); {
	case wanted && !exists:
		settlement.Create = spare
	case exists && !wanted:
		settlement.Delete = append(settlement.Delete, spare)
	}
	return settlement
}

// allBut returns what belongs to other enrolments, if this one is the latest and its ServiceAccount is there. An account's rights go first, since that takes effect at once. The offer goes
// last, since until then no heartbeat can name an earlier enrolment with any effect.
//
// An agent of the first release trades any offer for a token of FirstAccount, and does so just before a join replaces its pod. So
// the offer stays until the ServiceAccount that was issued is in use, and the agent that follows trades it again.
func (r Roll) allBut(enrolment, issued, used string) (objects []client.Object) {
	if !slices.Contains(r.Accounts, used) || slices.ContainsFunc(r.Secrets, func(secret corev1.Secret) bool { return isOffer(secret) && string(secret.UID) != enrolment }) {
		return nil
	}
	for _, account := range r.Accounts {
		if account != issued && account != used {
			gone := slices.Concat(access(r.Cluster, account), []client.Object{Spare(r.Cluster, account)}, renewal(r.Cluster, account))
			slices.Reverse(gone)
			objects = append(objects, gone...)
		}
	}
	var offers []client.Object
	for _, secret := range r.Secrets {
		switch {
		case isOffer(secret) && used == issued:
			offers = append(offers, &secret)
		case isRecord(secret) && secret.Labels[LabelEnrolment] != enrolment:
			objects = append(objects, &secret)
		}
	}
	return append(objects, offers...)
}
