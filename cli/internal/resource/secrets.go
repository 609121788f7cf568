package resource

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

// noCopy is the entry in the annotation nave.dev/recovered for a Secret that the cluster turned out not to have.
const noCopy = "none"

// RecoverSecrets copies the values of an App's generated Secrets from a cluster to the hub. With discard, it only notes
// on the hub that the cluster's values may be replaced.
func (h Handle) RecoverSecrets(ctx context.Context, cluster string, discard bool) (outcome Outcome, err error) {
	r, err := h.get(ctx)
	if err != nil {
		return outcome, err
	}
	app, isApp := r.Object().(*v1alpha1.App)
	switch {
	case !isApp || len(app.Spec.GeneratedSecrets) == 0:
		return outcome, fmt.Errorf("%s has no generatedSecrets, so there is nothing to recover", h)
	case cluster == "":
		return outcome, fmt.Errorf("pass --cluster with the cluster to read the values from; `nave status %s` names one", h.Arguments())
	}
	copies, err := h.readSecrets(ctx, cluster)
	if err != nil {
		return outcome, fmt.Errorf("read the Secrets of %s: %w; nothing was changed", h, err)
	}
	for _, generated := range app.Spec.GeneratedSecrets {
		var done string
		err := kube.RetryOnConflict(busyBackoff, func() (err error) {
			done, err = h.storeSecret(ctx, generated.Name, copies[generated.Name], cluster, discard)
			return err
		})
		if err != nil {
			return outcome, fmt.Errorf("write the Secret %s on the hub: %w", generated.Name, err)
		}
		outcome.Lines = append(outcome.Lines, fmt.Sprintf("Secret %s: %s.", generated.Name, done))
	}
	// Without this wait, a `nave rollout status` right afterwards would still report the resource as Stalled.
	before := secretsStall(r)
	_, err = h.awaitHub(ctx, func(r kinds.Resource) (bool, error) { return before == "" || secretsStall(r) != before, nil })
	if err == nil {
		outcome.Advice = []string{"Follow the rollout with `nave rollout status " + h.Arguments() + "`."}
	}
	return outcome, err
}

// secretsStall returns the message of a resource that is Stalled because of its generated Secrets, or else "".
func secretsStall(r kinds.Resource) string {
	if stalled := meta.FindStatusCondition(r.Status().Conditions, v1alpha1.ConditionStalled); stalled != nil && stalled.Reason == revision.ReasonSecretsHeld {
		return stalled.Message
	}
	return ""
}

// readSecrets returns the cluster's copies, by the name of the hub's Secret.
func (h Handle) readSecrets(ctx context.Context, cluster string) (map[string]tunnel.Secret, error) {
	if err := h.Hub.CheckCluster(ctx, cluster); err != nil {
		return nil, err
	}
	gateway, err := remote.ConnectToExec(ctx, h.Hub, h.ID.Namespace)
	if err != nil {
		return nil, err
	}
	copies := map[string]tunnel.Secret{}
	request := tunnel.Request{Verb: tunnel.Secrets, Resource: h.ID, Cluster: cluster}
	return copies, remote.Gather(ctx, gateway, request, tunnel.Revealed, func(secret tunnel.Secret) error {
		copies[secret.Name] = secret
		return nil
	}, func(tunnel.Gap) {})
}

// storeSecret writes one Secret on the hub. onCluster is the zero Secret if the cluster has no copy.
func (h Handle) storeSecret(ctx context.Context, name string, onCluster tunnel.Secret, cluster string, discard bool) (outcome string, err error) {
	secret := &corev1.Secret{}
	if err := h.Hub.Get(ctx, client.ObjectKey{Namespace: h.ID.Namespace, Name: name}, secret); apierrors.IsNotFound(err) {
		secret.ObjectMeta = metav1.ObjectMeta{Namespace: h.ID.Namespace, Name: name, Labels: map[string]string{assignment.LabelGeneratedFor: names.OwnerID(h.ID)}}
		secret.Type = corev1.SecretType(onCluster.Type)
	} else if err != nil {
		return "", err
	}
	data := map[string][]byte{}
	maps.Copy(data, secret.Data)
	maps.Copy(data, onCluster.Data)
	switch {
	case onCluster.Copy == "":
		onCluster.Copy, outcome = noCopy, cluster+" has no copy, so the hub generates the missing values"
	case discard:
		outcome = "the values on " + cluster + " are given up"
	case maps.EqualFunc(data, secret.Data, bytes.Equal):
		outcome = "the hub has the values of " + cluster + " already"
	default:
		secret.Data, outcome = data, "the hub now has the values of "+cluster
	}
	if recovered := revision.Recovered(secret); !slices.Contains(recovered, onCluster.Copy) {
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, v1alpha1.AnnotationRecovered, strings.Join(append(recovered, onCluster.Copy), ","))
	}
	if secret.ResourceVersion == "" {
		return outcome, h.Hub.Create(ctx, secret)
	}
	return outcome, h.Hub.Update(ctx, secret)
}
