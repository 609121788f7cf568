package mailbox

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/internal/credential"
	"nave.dev/nave/internal/kube"
	"nave.dev/nave/internal/names"
)

// enrolmentLifetime bounds a token that is printed and never used.
const enrolmentLifetime = 24 * time.Hour

// Grant is a token of a mailbox's agent.
type Grant struct {
	Token credential.Token

	// Expires is the server's decision, and may be sooner than was asked.
	Expires time.Time
}

// Anchor returns the empty Secret that a cluster's enrolment token is bound to. Deleting it ends the token.
func Anchor(cluster string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: labelled(cluster, names.Mailbox(cluster), credential.EnrolmentSecret)}
}

// LabelEnrolment marks, with an enrolment's ID, the empty Secret that the agent's own tokens of that enrolment are bound to.
const LabelEnrolment = "nave.dev/enrolment"

func credentialAnchor(cluster, enrolment string) *corev1.Secret {
	anchor := &corev1.Secret{ObjectMeta: labelled(cluster, names.Mailbox(cluster), credential.Secret+"-"+enrolment)}
	anchor.Labels[LabelEnrolment] = enrolment
	return anchor
}

// Enrol issues an enrolment, and says when it expires. One that was issued earlier and not used ends.
func Enrol(ctx context.Context, hub client.Client, cluster string, address credential.Hub) (credential.Enrolment, time.Time, error) {
	anchor := Anchor(cluster)
	if err := kube.Delete(ctx, hub, anchor); err != nil {
		return credential.Enrolment{}, time.Time{}, err
	}
	if err := hub.Create(ctx, anchor); err != nil {
		return credential.Enrolment{}, time.Time{}, fmt.Errorf("create %s: %w", kube.Describe(anchor), err)
	}
	// This comes second: the hub spares it because it knows of the enrolment.
	if err := hub.Create(ctx, credentialAnchor(cluster, string(anchor.UID))); err != nil {
		return credential.Enrolment{}, time.Time{}, fmt.Errorf("create the anchor of the agent's tokens: %w", err)
	}
	bound := &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: anchor.Name, UID: anchor.UID}
	grant, err := requestToken(ctx, hub, cluster, enrolmentLifetime, bound)
	if err != nil {
		return credential.Enrolment{}, time.Time{}, err
	}
	return credential.Enrolment{ID: string(anchor.UID), Cluster: cluster, Hub: address, Token: grant.Token}, grant.Expires, nil
}

// RequestToken asks for a token that lasts until it expires, a later enrolment takes over, or the mailbox closes.
func RequestToken(ctx context.Context, hub client.Client, enrolment credential.Enrolment, lifetime time.Duration) (Grant, error) {
	bound := &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: credentialAnchor(enrolment.Cluster, enrolment.ID).Name}
	return requestToken(ctx, hub, enrolment.Cluster, lifetime, bound)
}

func requestToken(
	ctx context.Context, hub client.Client, cluster string, lifetime time.Duration, bound *authenticationv1.BoundObjectReference,
) (Grant, error) {
	agent := &corev1.ServiceAccount{ObjectMeta: labelled(cluster, names.Mailbox(cluster), Agent)}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: new(int64(lifetime / time.Second)),
		BoundObjectRef:    bound,
	}}
	if err := hub.SubResource("token").Create(ctx, agent, request); err != nil {
		return Grant{}, fmt.Errorf("request a token for %s: %w", cluster, err)
	}
	return Grant{Token: credential.Token(request.Status.Token), Expires: request.Status.ExpirationTimestamp.Time}, nil
}
