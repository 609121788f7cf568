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

// Enrolments holds the objects of a mailbox that the agent's credentials depend on.
type Enrolments struct {
	Cluster  string
	Accounts []string
	// Secrets holds the enrolments' offers and registrations, and the spare tokens.
	Secrets []corev1.Secret
}

// ReadEnrolments reads the ServiceAccounts before the Secrets. Issue creates the offer first, so a read from the API server that
// finds a new ServiceAccount also finds its offer.
func ReadEnrolments(ctx context.Context, hub client.Reader, cluster string) (Enrolments, error) {
	accounts, err := Accounts(ctx, hub, cluster)
	if err != nil {
		return Enrolments{}, err
	}
	var secrets corev1.SecretList
	if err := hub.List(ctx, &secrets, client.InNamespace(names.Mailbox(cluster)), client.MatchingLabels{LabelMailbox: cluster}); err != nil {
		return Enrolments{}, fmt.Errorf("list the enrolments of %s: %w", cluster, err)
	}
	return Enrolments{Cluster: cluster, Accounts: accounts, Secrets: secrets.Items}, nil
}

// Settlement is what a heartbeat calls for: the deletions, first to last, and then the creation.
type Settlement struct {
	Delete []client.Object
	Create client.Object
}

// Empty reports whether there is nothing to do.
func (s Settlement) Empty() bool {
	return len(s.Delete) == 0 && s.Create == nil
}

// heard returns the enrolment that a heartbeat names, the ServiceAccount that was issued with it, and the ServiceAccount
// that the agent uses. The last two differ for an agent of the first version. All are empty if the enrolment is unknown.
func (e Enrolments) heard(heartbeat map[string]string) (enrolment, issued, used string) {
	for _, secret := range e.Secrets {
		if isRegistration(secret) && secret.Labels[LabelEnrolment] == heartbeat[AnnotationEnrolment] {
			issued, used = issuedWith(secret), FirstAccount
			if issued == heartbeat[AnnotationAccount] {
				used = issued
			}
			return heartbeat[AnnotationEnrolment], issued, used
		}
	}
	return "", "", ""
}

func issuedWith(registration corev1.Secret) string {
	return cmp.Or(registration.Annotations[AnnotationAccount], FirstAccount)
}

// Taken returns the enrolment that a heartbeat shows to be in use under its own ServiceAccount, or "".
func (e Enrolments) Taken(heartbeat map[string]string) string {
	if enrolment, issued, used := e.heard(heartbeat); issued == used {
		return enrolment
	}
	return ""
}

// Settle reads the annotations of the agent's Lease. Once they name the latest enrolment, all earlier credentials are
// revoked. An agent that asks for a spare token gets one.
//
// Anyone with an earlier credential can also write the Lease. So the latest enrolment's ServiceAccount is never deleted, and
// wasTaken reports on heartbeats that may have been overwritten since.
func (e Enrolments) Settle(heartbeat map[string]string, wasTaken func(enrolment string) bool) (settlement Settlement) {
	for _, secret := range e.Secrets {
		if id := secret.Labels[LabelEnrolment]; isRegistration(secret) && wasTaken(id) {
			if earlier := e.allBut(id, issuedWith(secret), issuedWith(secret)); len(earlier) > 0 {
				return Settlement{Delete: earlier}
			}
		}
	}
	id, issued, used := e.heard(heartbeat)
	if id == "" {
		return Settlement{}
	}
	settlement.Delete = e.allBut(id, issued, used)
	spare := Spare(e.Cluster, used)
	exists := slices.ContainsFunc(e.Secrets, func(secret corev1.Secret) bool { return secret.Name == spare.Name })
	switch wanted := heartbeat[AnnotationSpare] != "" && slices.Contains(e.Accounts, used); {
	case wanted && !exists:
		settlement.Create = spare
	case exists && !wanted:
		settlement.Delete = append(settlement.Delete, spare)
	}
	return settlement
}

// allBut returns the objects of all other enrolments, if this enrolment is the latest and its ServiceAccount exists. They
// are sorted for deleting. An account's rights come first, since deleting those takes effect at once. The offer comes last:
// while it exists, a heartbeat that names an earlier enrolment has no effect.
//
// An agent of the first version trades any offer for a token of FirstAccount, and may do so just before a join replaces its
// pod. So the offer stays until the issued ServiceAccount is in use, and the next agent can trade it again.
func (e Enrolments) allBut(enrolment, issued, used string) (objects []client.Object) {
	if !slices.Contains(e.Accounts, used) || slices.ContainsFunc(e.Secrets, func(secret corev1.Secret) bool { return isOffer(secret) && string(secret.UID) != enrolment }) {
		return nil
	}
	for _, account := range e.Accounts {
		if account != issued && account != used {
			gone := slices.Concat(access(e.Cluster, account), []client.Object{Spare(e.Cluster, account)}, renewal(e.Cluster, account))
			slices.Reverse(gone)
			objects = append(objects, gone...)
		}
	}
	var offers []client.Object
	for _, secret := range e.Secrets {
		switch {
		case isOffer(secret) && used == issued:
			offers = append(offers, &secret)
		case isRegistration(secret) && secret.Labels[LabelEnrolment] != enrolment:
			objects = append(objects, &secret)
		}
	}
	return append(objects, offers...)
}
