package assignment

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
)

// The labels that tie a part to its resource, by what the part belongs to.
const (
	LabelRevisionOf = "nave.dev/revision-of"
	LabelShareOf    = "nave.dev/share-of"
)

// SecretType is the type of the Secrets that hold parts.
const SecretType corev1.SecretType = "nave.dev/part"

const dataKey = "data.gz"

// ErrUnreadable marks a part that is gone, or is not what its name says.
var ErrUnreadable = errors.New("is missing or damaged")

// PartOwner says what parts belong to. No two owners share a part, so each can delete its own.
type PartOwner struct {
	Label, OwnerID string
}

// RevisionsOf is the owner of a resource's revisions.
func RevisionsOf(id v1alpha1.ResourceID) PartOwner {
	return PartOwner{Label: LabelRevisionOf, OwnerID: names.OwnerID(id)}
}

// SharesOf is the owner of a resource's Assignments.
func SharesOf(id v1alpha1.ResourceID) PartOwner {
	return PartOwner{Label: LabelShareOf, OwnerID: names.OwnerID(id)}
}

// partName hashes the plain data, since another compressor may give other bytes for it.
func (o PartOwner) partName(data []byte) string {
	return "nave-part-" + names.Hash(32, []byte(o.Label), []byte(o.OwnerID), data)
}

// PartStore is where one owner's parts are kept in one namespace.
type PartStore struct {
	PartOwner
	Namespace string
}

// Put stores the parts that are not there yet.
func (s PartStore) Put(ctx context.Context, writer client.Writer, parts []Part) error {
	for _, part := range parts {
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: s.Namespace,
				Name:      part.Name,
				Labels:    map[string]string{s.Label: s.OwnerID},
			},
			Type:      SecretType,
			Immutable: new(true),
			Data:      map[string][]byte{dataKey: Compress(part.Data)},
		}
		if err := writer.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("store part %s/%s: %w", s.Namespace, part.Name, err)
		}
	}
	return nil
}

// Fetch reads and verifies the parts of a payload.
func (s PartStore) Fetch(ctx context.Context, reader client.Reader, payload v1alpha1.Payload) (Encoded, error) {
	if len(payload.Parts) > maxParts {
		return Encoded{}, fmt.Errorf("a payload of %d parts was %w", len(payload.Parts), ErrTooNew)
	}
	encoded := Encoded{Payload: payload}
	for _, name := range payload.Parts {
		var secret corev1.Secret
		err := reader.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: name}, &secret)
		if err != nil && !apierrors.IsNotFound(err) {
			return Encoded{}, fmt.Errorf("read part %s/%s: %w", s.Namespace, name, err)
		}
		data, err := Inflate(secret.Data[dataKey], maxPart)
		if err != nil || s.partName(data) != name {
			return Encoded{}, fmt.Errorf("the Secret %s/%s %w", s.Namespace, name, ErrUnreadable)
		}
		encoded.Parts = append(encoded.Parts, Part{Name: name, Data: data})
	}
	return encoded, nil
}

// Delete removes parts by name.
func (s PartStore) Delete(ctx context.Context, writer client.Writer, parts ...string) error {
	for _, name := range parts {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name}}
		if err := writer.Delete(ctx, secret); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete part %s/%s: %w", s.Namespace, name, err)
		}
	}
	return nil
}
