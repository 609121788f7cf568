package local

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/text"
	"nave.dev/nave/internal/wire"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
)

// expectInterval is how often to look for an object that somebody has to make, which no watch tells of.
const expectInterval = 3 * time.Second

// Reconciler runs the shares of one kind.
type Reconciler interface {
	// Accept decodes a payload's spec strictly. The courier stores no order that fails it.
	Accept(spec json.RawMessage) error
	// Run makes one pass, and reports.
	Run(ctx context.Context, work Work) (v1alpha1.AssignmentStatus, error)
}

// Withdrawer is a Reconciler that makes more than the objects of its inventory.
type Withdrawer interface {
	// Withdraw carries out an order to remove or to release those. Its work has no content.
	Withdraw(ctx context.Context, work Work) health.Verdict
}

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
	for _, share := range w.Order.Share {
		if share.Name == unit {
			return share
		}
	}
	return v1alpha1.UnitShare{Name: unit}
}

// Expect gives a healthy verdict if the spoke has all the ConfigMaps and Secrets that pods need and the hub has never had.
func (w Work) Expect(ctx context.Context, refs []wire.Ref) health.Verdict {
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

// Report words a verdict on a whole share.
func Report(verdict health.Verdict) v1alpha1.AssignmentStatus {
	status := v1alpha1.AssignmentStatus{Phase: verdict.Phase()}
	if !verdict.Fine() {
		status.Reason, status.Message = reasonOf(verdict), text.Clip(verdict.Message, text.MaxMessage)
	}
	return status
}

// reasonOf keeps a reason that came from a kubelet within what the hub takes, which would refuse the whole report.
func reasonOf(verdict health.Verdict) string {
	for i, r := range verdict.Reason {
		letter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
		if i >= 64 || !letter && (i == 0 || r < '0' || r > '9') {
			return "Unhealthy"
		}
	}
	return verdict.Reason
}

// Unit words the verdict on one unit.
func Unit(name string, verdict health.Verdict) v1alpha1.UnitStatus {
	return v1alpha1.UnitStatus{
		Name:          name,
		Phase:         verdict.Phase(),
		Replicas:      verdict.Replicas.Wanted,
		Ready:         verdict.Replicas.Ready,
		Scheduled:     verdict.Replicas.Scheduled,
		Unschedulable: verdict.Replicas.Unschedulable,
	}
}

// Detail encodes a report's detail. For as long as that is too large, shrink is asked to leave something out.
func Detail[T any](detail *T, shrink func() bool) (string, error) {
	for {
		encoded, err := json.Marshal(detail)
		switch {
		case err != nil:
			return "", fmt.Errorf("encode the report: %w", err)
		case len(encoded) <= wire.MaxDetail:
			return string(encoded), nil
		case !shrink():
			return "", nil
		}
	}
}
