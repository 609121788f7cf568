package dispatch

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/assignment"
)

// sentParts names the parts that this process has stored for one resource, or may have. The cache may get them only
// after the resource has gone, when nothing would sweep them any more.
type sentParts struct {
	mu    sync.Mutex
	parts []metav1.PartialObjectMetadata
}

func samePart(part client.Object) func(metav1.PartialObjectMetadata) bool {
	return func(other metav1.PartialObjectMetadata) bool {
		return other.Namespace == part.GetNamespace() && other.Name == part.GetName()
	}
}

func (s *sentParts) add(part *corev1.Secret) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.parts = append(slices.DeleteFunc(s.parts, samePart(part)),
		metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: part.Namespace, Name: part.Name, Labels: part.Labels}})
}

func (s *sentParts) forget(part client.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.parts = slices.DeleteFunc(s.parts, samePart(part))
}

// complete adds those that have a label to what the cache has listed.
func (s *sentParts) complete(listed []metav1.PartialObjectMetadata, label string) []metav1.PartialObjectMetadata {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, part := range s.parts {
		if part.Labels[label] != "" && !slices.ContainsFunc(listed, samePart(&part)) {
			listed = append(listed, part)
		}
	}
	return listed
}

// partNoter is the client of one pass.
type partNoter struct {
	client.Client
	sent *sentParts
}

// Create implements client.Writer.
func (n partNoter) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	secret, isSecret := object.(*corev1.Secret)
	isPart := isSecret && secret.Type == assignment.SecretType
	err := n.Client.Create(ctx, object, options...)
	if isPart && !refused(err) {
		n.sent.add(secret)
	}
	return err
}
