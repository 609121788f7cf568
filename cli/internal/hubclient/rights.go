package hubclient

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"

	"nave.dev/nave/api/v1alpha1"
)

// Right is one request that a user may or may not make.
type Right = authorizationv1.ResourceAttributes

// RightTo returns the right to use a verb on one of nave's resources, or on its whole kind if id has no name.
func RightTo(verb string, id v1alpha1.ResourceID) Right {
	return Right{Verb: verb, Group: v1alpha1.GroupVersion.Group, Resource: strings.ToLower(id.Kind) + "s", Namespace: id.Namespace, Name: id.Name}
}

// Refusal words the first of the rights that the user lacks. It is empty if the user has them all.
func (h *Hub) Refusal(ctx context.Context, rights ...Right) (string, error) {
	for _, right := range rights {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
		if err := h.Create(ctx, review); err != nil {
			return "", fmt.Errorf("check your rights: %w", err)
		}
		if !review.Status.Allowed {
			return "you may not " + describe(right), nil
		}
	}
	return "", nil
}

func describe(right Right) string {
	words := right.Verb + " " + right.Resource
	if right.Subresource != "" {
		words += "/" + right.Subresource + " for " + right.Name
	}
	if right.Namespace != "" {
		words += " in the namespace " + right.Namespace
	}
	return words
}
