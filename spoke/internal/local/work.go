package local

import (
	"context"
	"encoding/json"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
)

// expectInterval is how often to look for an object that somebody has to make, which no watch tells of.
const expectInterval = 3 * time.Second

// Work is one share, for one pass.
type Work struct {
	*apply.Session
	Spec    json.RawMessage
	Objects []*unstructured.Unstructured
	// Await gives a healthy verdict if all the resources are ready on this cluster, and brings another pass when that
	// changes.
	Await func(resources []v1alpha1.ResourceID) health.Verdict
}

// Share returns the order's share of a unit, which is empty if it has none.
func (w Work) Share(unit string) v1alpha1.UnitShare {
	return shareOf(w.Order, unit)
}

func shareOf(order v1alpha1.Order, unit string) v1alpha1.UnitShare {
	for _, share := range order.Share {
		if share.Name == unit {
			return share
		}
	}
	return v1alpha1.UnitShare{Name: unit}
}

// Expect gives a healthy verdict if the spoke has all the ConfigMaps and Secrets that pods need and the hub has never had.
func (w Work) Expect(ctx context.Context, refs []assignment.Ref) health.Verdict {
	for _, expected := range refs {
		object := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: expected.Kind}}
		err := w.Health.Reader.Get(ctx, client.ObjectKey{Namespace: expected.Namespace, Name: expected.Name}, object)
		if err == nil {
			continue
		}
		if w.RecheckIn(expectInterval); !apierrors.IsNotFound(err) {
			return health.Progressing("looking for %s: %v", expected, err)
		}
		return health.Degraded("MissingReference", "%s %s was not found in the namespace %s, on the hub or on this cluster",
			expected.Kind, expected.Name, expected.Namespace)
	}
	return health.Healthy()
}

// Recollect reads a kind's own notes out of the ledger. Without any, notes stays as it is.
func Recollect[T any](session *apply.Session, notes *T) {
	_ = json.Unmarshal(session.Memory.Notes(), notes)
}

// Note puts them into the ledger, which is stored before the pass's report goes out.
func Note[T any](session *apply.Session, notes T) {
	// Notes are plain data, which always encodes.
	encoded, _ := json.Marshal(notes)
	session.Memory.SetNotes(encoded)
}
