package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/tunnel"
)

// secrets sends the cluster's copy of each of the App's Secrets that the request names.
func (c *call) secrets(ctx context.Context) error {
	if c.Resource.Kind != assignment.KindApp || c.Resource.Namespace == "" || !c.Runner.Has(c.Resource) {
		return errors.New("it does not run this App")
	}
	copies, err := c.copies(ctx)
	if err != nil {
		return err
	}
	for _, name := range c.Secrets {
		i := slices.IndexFunc(copies, func(secret corev1.Secret) bool { return kinds.IsCopyOf(secret.Name, c.Resource.Name, name) })
		if i < 0 {
			continue
		}
		found := tunnel.Secret{Name: name, Copy: copies[i].Name, Type: string(copies[i].Type), Data: copies[i].Data}
		if err := c.caller.Send(tunnel.Encode(tunnel.Revealed, found)); err != nil {
			return err
		}
	}
	return nil
}

// copies reads the App's Secrets as its tenant, the newest first. If the App has an order, the Secrets of earlier revisions are
// left out.
func (c *call) copies(ctx context.Context) ([]corev1.Secret, error) {
	ordered, err := c.Runner.OrderedSecrets(ctx, c.Resource)
	if err != nil {
		return nil, err
	}
	tenant := c.Tenants.ClientFor(c.Resource.Namespace)
	listed, err := tenant.Objects(corev1.SchemeGroupVersion.WithResource("secrets"), c.Resource.Namespace).
		List(ctx, metav1.ListOptions{LabelSelector: v1alpha1.LabelApp + "=" + c.Resource.Name})
	if err != nil {
		return nil, fmt.Errorf("list the App's Secrets: %w", err)
	}
	var list corev1.SecretList
	if runtime.DefaultUnstructuredConverter.FromUnstructured(listed.UnstructuredContent(), &list) != nil {
		return nil, errors.New("the App's Secrets cannot be decoded")
	}
	copies := slices.DeleteFunc(list.Items, func(secret corev1.Secret) bool {
		return secret.Annotations[v1alpha1.AnnotationOwner] != c.Resource.String() || (ordered != nil && !slices.Contains(ordered, secret.Name))
	})
	slices.SortStableFunc(copies, func(a, b corev1.Secret) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	return copies, nil
}
