package courier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/local"
)

const (
	// partRetry is how soon to look again for a part that the mailbox lacks.
	partRetry = 2 * time.Second
	// refusalRetry is how soon to try again a write that the spoke's API server has refused.
	refusalRetry = 5 * time.Second
)

// incoming is an Assignment in the mailbox.
type incoming struct {
	v1alpha1.Assignment
	digest string
	// unreadable says what this agent does not understand of the spec.
	unreadable error
}

// object returns nil for an Assignment that the mailbox lacks.
func (i *incoming) object() *v1alpha1.Assignment {
	if i == nil {
		return nil
	}
	return &i.Assignment
}

// decode notices the fields of a newer hub, which Go's types would drop in silence.
func decode(object *unstructured.Unstructured) *incoming {
	decoded := &incoming{}
	decoded.unreadable = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &decoded.Assignment)
	decoded.Namespace, decoded.Name, decoded.ResourceVersion = object.GetNamespace(), object.GetName(), object.GetResourceVersion()
	decoded.digest = assignment.Digest(decoded.Spec.Order)
	spec := text.JSON(object.Object["spec"])
	known := []v1alpha1.AssignmentState{v1alpha1.StateRun, v1alpha1.StateRemove, v1alpha1.StateRelease}
	switch err := assignment.Decode(spec, &v1alpha1.AssignmentSpec{}); {
	case errors.Is(err, assignment.ErrTooNew):
		decoded.unreadable = err
	case err != nil || decoded.unreadable != nil:
		decoded.unreadable = fmt.Errorf("the order was %w", assignment.ErrTooNew)
	case !slices.Contains(known, decoded.Spec.State):
		decoded.unreadable = fmt.Errorf("the state %s was %w", decoded.Spec.State, assignment.ErrTooNew)
	}
	return decoded
}

// receive has an order stored, or returns the report that refuses it. After a refusal, the previous order goes on running.
func (m *mailboxSync) receive(ctx context.Context, received *incoming, stored *v1alpha1.Assignment) (*v1alpha1.AssignmentStatus, error) {
	err := received.unreadable
	if err == nil {
		if kept, err := m.rewound(ctx, received, stored); kept != nil {
			return &v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseRewound, Held: kept}, err
		}
		if refusal, err := m.heldBack(ctx, received, stored); refusal != nil || err != nil {
			return refusal, err
		}
		err = m.store(ctx, received, stored)
	}
	if verdict, refused := local.StoreRefused(err); refused {
		m.queue.AddAfter(received.Name, refusalRetry)
		return new(local.Report(verdict)), nil
	}
	if verdict, unreadable := local.Unreadable(err); unreadable {
		if verdict.Reason == assignment.ReasonPartUnreadable {
			// The hub stores the parts again when it gets this report. The agent cannot watch parts, so it has to poll.
			m.queue.AddAfter(received.Name, partRetry)
		}
		return new(local.Report(verdict)), nil
	}
	return nil, err
}

// store writes the parts before it has the copy stored that names them, and deletes old parts in a later call.
func (m *mailboxSync) store(ctx context.Context, received *incoming, stored *v1alpha1.Assignment) error {
	spec := received.Spec
	parts := assignment.PartStore{PartOwner: assignment.SharesOf(spec.Resource), Namespace: names.SystemNamespace}
	partsLost := m.Runner.Report(received.Name).Reason == assignment.ReasonPartUnreadable
	if spec.State == v1alpha1.StateRun && (stored == nil || partsLost || !equality.Semantic.DeepEqual(stored.Spec.Payload, spec.Payload)) {
		if err := m.bringParts(ctx, received, parts); err != nil {
			return err
		}
		if partsLost {
			m.Runner.Wake(spec.Resource, 0)
		}
	}
	if local.Holds(stored, &received.Assignment) {
		// A write that seemed to have failed may have stored it.
		m.Runner.Retract(received.Name, nil)
		return m.sweep(ctx, m.Spoke, parts, spec.Payload)
	}
	return m.Runner.Offer(&received.Assignment)
}

func (m *mailboxSync) bringParts(ctx context.Context, received *incoming, parts assignment.PartStore) error {
	if received.Spec.Payload == nil {
		return assignment.ErrMalformed
	}
	if assignment.Large(received.Spec.Payload) && !m.large.Take(names.TenantOf(received.Name), received.Name) {
		return pace.ErrNotItsTurn
	}
	encoded, err := assignment.PartStore{PartOwner: parts.PartOwner, Namespace: received.Namespace}.Fetch(ctx, m.hub.Client, *received.Spec.Payload)
	if err != nil {
		return err
	}
	if _, err := m.Runner.Accept(received.Spec.Resource.Kind, encoded); err != nil {
		return err
	}
	if len(encoded.Parts) > 0 {
		m.withParts.Store(received.Name, true)
	}
	return parts.Put(ctx, m.Spoke, encoded.Parts)
}

func (m *mailboxSync) sweep(ctx context.Context, lister client.Reader, parts assignment.PartStore, payload *v1alpha1.Payload) error {
	var listed corev1.SecretList
	if err := lister.List(ctx, &listed, client.InNamespace(parts.Namespace), client.MatchingLabels{parts.Label: parts.OwnerID}, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list the stored parts: %w", err)
	}
	var unused []string
	for i := range listed.Items {
		if name := listed.Items[i].Name; payload == nil || !slices.Contains(payload.Parts, name) {
			unused = append(unused, name)
		}
	}
	return parts.Delete(ctx, m.Spoke, unused...)
}

// discard deletes a copy that the mailbox no longer has, if its share is finished. Any other share keeps running, since an
// Assignment that has vanished is not an order to remove anything.
func (m *mailboxSync) discard(ctx context.Context, stored *v1alpha1.Assignment) error {
	if stored == nil {
		return nil
	}
	if report := m.Runner.Report(stored.Name); report.Phase != v1alpha1.PhaseFinished || report.Sequence != stored.Spec.Sequence {
		return nil
	}
	var lister client.Reader = m.Spoke
	if _, stores := m.withParts.Load(stored.Name); stores {
		// This is the last sweep, so it must not miss a part that the cache lacks.
		lister = m.Reader
	}
	if err := m.sweep(ctx, lister, assignment.PartStore{PartOwner: assignment.SharesOf(stored.Spec.Resource), Namespace: stored.Namespace}, nil); err != nil {
		return err
	}
	m.withParts.Delete(stored.Name)
	return m.Runner.Discard(ctx, stored)
}
