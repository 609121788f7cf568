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
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/backends"
	"nave.dev/nave/spoke/internal/health"
)

// expectInterval is how often to look for an object that somebody else has to create. No watch covers such objects.
const expectInterval = 3 * time.Second

// Work is one share, for one pass.
type Work struct {
	*apply.Syncer
	Spec    json.RawMessage
	Objects []*unstructured.Unstructured
	// Await gives a healthy verdict if all the resources are ready on this cluster, and brings another pass when that
	// changes.
	Await func(resources []v1alpha1.ResourceID) health.Verdict

	backends *backends.Index
}

// ShareOf returns an order's share of a unit, which is empty if the order has none.
func ShareOf(order v1alpha1.Order, unit string) v1alpha1.UnitShare {
	for _, share := range order.Share {
		if share.Name == unit {
			return share
		}
	}
	return v1alpha1.UnitShare{Name: unit}
}

// Expect returns a healthy verdict if the spoke has all the given ConfigMaps and Secrets, which pods need and the hub does not
// send.
func (w Work) Expect(ctx context.Context, refs []assignment.Ref) health.Verdict {
	for _, expected := range refs {
		object := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: expected.Kind}}
		err := w.Health.Reader.Get(ctx, client.ObjectKey{Namespace: expected.Namespace, Name: expected.Name}, object)
		if err == nil {
			continue
		}
		w.RecheckIn(expectInterval)
		if !apierrors.IsNotFound(err) {
			return health.Progressing("looking for %s: %v", expected, err)
		}
		return health.Degraded("MissingReference", "%s %s was not found in the namespace %s, on the hub or on this cluster",
			expected.Kind, expected.Name, expected.Namespace)
	}
	return health.Healthy()
}

// LoadNotes reads a kind's notes from the ledger. If the ledger has none, notes stays as it is.
func LoadNotes[T any](work Work, notes *T) {
	_ = json.Unmarshal(work.Memory.Notes(), notes)
}

// SaveNotes puts a kind's notes into the ledger, which is stored before the pass's report goes out.
func SaveNotes[T any](work Work, notes T) {
	work.Memory.SetNotes(text.JSON(notes))
}
