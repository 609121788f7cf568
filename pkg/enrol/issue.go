package enrol

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// enrolmentLifetime bounds a token that is printed and never used.
const enrolmentLifetime = 24 * time.Hour

// LabelEnrolment holds an enrolment's ID, on its registration.
const LabelEnrolment = "nave.dev/enrolment"

// An enrolment has two empty Secrets in the mailbox: an offer and a registration. Tokens are bound to them, so deleting one
// revokes its tokens.

// offer returns the Secret that the token from `nave join` is bound to. Its UID becomes the enrolment's ID. Its name cannot
// be guessed, so somebody with an earlier credential cannot learn the ID.
func offer(cluster string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: labelled(cluster, names.Mailbox(cluster), EnrolmentSecret+"-"+strings.ToLower(rand.Text()))}
}

func isOffer(secret corev1.Secret) bool {
	return strings.HasPrefix(secret.Name, EnrolmentSecret)
}

// registration returns the Secret that the agent's own tokens are bound to. It names the enrolment's ServiceAccount.
func registration(cluster, enrolment, account string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: labelled(cluster, names.Mailbox(cluster), CredentialSecret+"-"+enrolment)}
	secret.Labels[LabelEnrolment] = enrolment
	secret.Annotations = map[string]string{AnnotationAccount: account}
	return secret
}

func isRegistration(secret corev1.Secret) bool {
	return secret.Labels[LabelEnrolment] != ""
}

// Issue makes an enrolment, and says when it expires. It revokes any earlier enrolment that was never used. The agent's
// current credential keeps working until the agent has traded the new enrolment for a new credential.
func Issue(ctx context.Context, hub client.Client, cluster string, address Hub) (Enrolment, time.Time, error) {
	// The offer comes first: while it exists, the hub does not mistake the other new objects for leftovers.
	offered := offer(cluster)
	if err := hub.Create(ctx, offered); err != nil {
		return Enrolment{}, time.Time{}, fmt.Errorf("make an enrolment for %s: %w", cluster, err)
	}
	account, err := admit(ctx, hub, cluster, offered)
	if err != nil {
		return Enrolment{}, time.Time{}, err
	}
	grant, err := requestToken(ctx, hub, serviceAccount(cluster, account), enrolmentLifetime, offered)
	if err != nil {
		return Enrolment{}, time.Time{}, err
	}
	return Enrolment{ID: string(offered.UID), Cluster: cluster, Hub: address, Token: grant.Token}, grant.Expires, nil
}

// admit deletes the other offers, and creates this enrolment's registration and ServiceAccount.
func admit(ctx context.Context, hub client.Client, cluster string, offered *corev1.Secret) (account string, err error) {
	enrolments, err := ReadEnrolments(ctx, hub, cluster)
	if err != nil {
		return "", err
	}
	for _, secret := range enrolments.Secrets {
		if isOffer(secret) && secret.UID != offered.UID {
			if err := kube.Delete(ctx, hub, &secret); err != nil {
				return "", err
			}
		}
	}
	account = FirstAccount + "-" + strings.ToLower(rand.Text()[:10])
	if err := hub.Create(ctx, registration(cluster, string(offered.UID), account)); err != nil {
		return "", fmt.Errorf("register the enrolment of %s: %w", cluster, err)
	}
	// An agent of the first version acts as FirstAccount, whichever ServiceAccount its enrolment names.
	return account, apply(ctx, hub, slices.Concat(access(cluster, FirstAccount), access(cluster, account), renewal(cluster, account)))
}

// Grant is a token of a mailbox's agent.
type Grant struct {
	Token Token

	// Expires is the server's decision, and may be sooner than was asked.
	Expires time.Time
}

// RequestToken asks for a token of the same ServiceAccount as the enrolment's token. It lasts until it expires, a later
// enrolment takes over, or the mailbox closes.
func RequestToken(ctx context.Context, hub client.Client, enrolment Enrolment, lifetime time.Duration) (Grant, error) {
	account := AccountOf(enrolment.Token)
	return requestToken(ctx, hub, serviceAccount(enrolment.Cluster, account), lifetime, registration(enrolment.Cluster, enrolment.ID, account))
}

// AccountOf returns the ServiceAccount that an agent's token stands for. A damaged token counts as FirstAccount's, so that
// the agent still sends it and reports the hub's refusal.
func AccountOf(token Token) string {
	if account := token.Claims().Account; IsAccount(account) {
		return account
	}
	return FirstAccount
}

func requestToken(ctx context.Context, hub client.Client, account *corev1.ServiceAccount, lifetime time.Duration, bound *corev1.Secret) (Grant, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: new(int64(lifetime / time.Second)),
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: bound.Name, UID: bound.UID},
	}}
	if err := hub.SubResource("token").Create(ctx, account, request); err != nil {
		return Grant{}, fmt.Errorf("request a token for %s: %w", account.Labels[LabelMailbox], err)
	}
	return Grant{Token: Token(request.Status.Token), Expires: request.Status.ExpirationTimestamp.Time}, nil
}
