package notify

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/source"
)

// receiver returns the webhook that a Secret names, or else the problem with it. A new URL is tried without delay.
func (s *sender) receiver(ctx context.Context, secretName string) (*source.Hook, *problem, error) {
	var secret corev1.Secret
	if err := s.live.Get(ctx, client.ObjectKey{Namespace: s.key.Namespace, Name: secretName}, &secret); client.IgnoreNotFound(err) != nil {
		return nil, nil, fmt.Errorf("read the Secret %s: %w", secretName, err)
	}
	address := strings.TrimSpace(string(secret.Data[v1alpha1.NotifierURLKey]))
	if address == "" {
		return nil, &problem{v1alpha1.ReasonSecretMissing, fmt.Sprintf(
			"there is no Secret %s with the key url; make one with `kubectl create secret generic %[1]s -n %s --from-literal=url=URL`", secretName, s.key.Namespace)}, nil
	}
	if address != s.address {
		s.address, s.retries = address, retries{}
	}
	hook, err := source.NewHook(address, s.allowed)
	return hook, problemWithURL(secretName, err), nil
}

func problemWithURL(secretName string, err error) *problem {
	if err == nil {
		return nil
	}
	message := fmt.Sprintf("the URL in the Secret %s %v", secretName, err)
	if errors.Is(err, source.ErrHookNotAllowed) {
		return &problem{v1alpha1.ReasonURLNotAllowed, message + "; ask the hub's admin to add its scheme and host there"}
	}
	return &problem{v1alpha1.ReasonInvalidURL, message}
}
