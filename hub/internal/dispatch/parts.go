package dispatch

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
)

// sentParts has the parts that this process has stored for one resource, or may have. The cache may get them only after the
// resource has gone, when nothing would sweep them any more.
type sentParts = kube.OwnWrites[client.ObjectKey, *metav1.PartialObjectMetadata]

// partNoter is the client of one task.
type partNoter struct {
	client.Client
	sent *sentParts
}

// Create implements client.Writer.
func (n partNoter) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	secret, isSecret := object.(*corev1.Secret)
	isPart := isSecret && (secret.Type == assignment.SecretType || secret.Type == assignment.ChartInputsType)
	err := n.Client.Create(ctx, object, options...)
	if isPart && !writeback.Refused(err) {
		// It has no UID, since its name is a hash of this resource's, and any Secret of that name is to be swept.
		n.sent.Put(client.ObjectKeyFromObject(secret), &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
			Namespace: secret.Namespace, Name: secret.Name, Labels: secret.Labels, ResourceVersion: secret.ResourceVersion,
		}})
	}
	return err
}
