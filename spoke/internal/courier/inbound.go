package courier

import (
	"context"
	"encoding/json"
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
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/local"
)

const (
	// partRetry is how soon to look again for a part that the mailbox lacks.
	partRetry = 2 * time.Second
	// refusalRetry is how soon to try again a write that the spoke's API server has refused.
	refusalRetry = 5 * time.Second
)

// letter is an Assignment of the mailbox.
type letter struct {
	v1alpha1.Assignment
	digest string
	// unreadable says what this agent does not understand of the spec.
	unreadable error
}

func open(object *unstructured.Unstructured) *letter {
	object.SetManagedFields(nil)
	opened := &letter{}
	opened.unreadable = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &opened.Assignment)
	opened.Namespace, opened.Name, opened.ResourceVersion = object.GetNamespace(), object.GetName(), object.GetResourceVersion()
	opened.digest = assignment.Digest(opened.Spec.Order)
	// What was decoded from JSON encodes again.
	spec, _ := json.Marshal(object.Object["spec"])
	known := []v1alpha1.AssignmentState{v1alpha1.StateRun, v1alpha1.StateRemove, v1alpha1.StateRelease}
	switch err := assignment.Decode(spec, &v1alpha1.AssignmentSpec{}); {
	case errors.Is(err, assignment.ErrTooNew):
		opened.unreadable = err
	case err != nil || opened.unreadable != nil:
		opened.unreadable = fmt.Errorf("the order was %w", assignment.ErrTooNew)
	case !slices.Contains(known, opened.Spec.State):
		opened.unreadable = fmt.Errorf("the state %s was %w", opened.Spec.State, assignment.ErrTooNew)
	}
	return opened
}

// held returns the spoke's own copy, or nil.
func (t *trip) held(ctx context.Context, name string, n *note) (*v1alpha1.Assignment, error) {
	cached := &v1alpha1.Assignment{}
	err := t.Spoke.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: name}, cached, client.UnsafeDisableDeepCopy)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if n.stored != nil && (err != nil || kube.Newer(n.stored, cached)) {
		// Either the cache is behind, or the copy has been deleted since.
		cached = &v1alpha1.Assignment{}
		err = t.Reader.Get(ctx, client.ObjectKeyFromObject(n.stored), cached)
	} else {
		n.stored = nil
	}
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return cached, nil
}

// receive stores an order, or returns the report that refuses it. What is held then keeps running.
func (t *trip) receive(ctx context.Context, received *letter, held *v1alpha1.Assignment, n *note) (*v1alpha1.AssignmentStatus, error) {
	err := received.unreadable
	if err == nil {
		if kept, err := t.rewound(ctx, received, held); kept != nil {
			return &v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseRewound, Held: kept}, err
		}
		err = t.store(ctx, received, held, n)
	}
	if verdict, refused := local.StoreRefused(err); refused {
		t.queue.AddAfter(received.Name, refusalRetry)
		return new(local.Report(verdict)), nil
	}
	if verdict, unreadable := local.Unreadable(err); unreadable {
		if verdict.Reason == assignment.ReasonPartUnreadable {
			// The hub stores the parts again when it hears of this, which no watch tells an agent.
			t.queue.AddAfter(received.Name, partRetry)
		}
		return new(local.Report(verdict)), nil
	}
	return nil, err
}

// store writes the parts before the copy that names them, and deletes old parts after it.
func (t *trip) store(ctx context.Context, received *letter, held *v1alpha1.Assignment, n *note) error {
	spec := *received.Spec.DeepCopy()
	spec.Record, spec.Follows = string(received.UID), nil
	shelf := assignment.PartStore{PartOwner: assignment.SharesOf(spec.Resource), Namespace: names.SystemNamespace}
	partsLost := t.Runner.Report(received.Name).Reason == assignment.ReasonPartUnreadable
	if spec.State == v1alpha1.StateRun && (held == nil || partsLost || !equality.Semantic.DeepEqual(held.Spec.Payload, spec.Payload)) {
		if err := t.bringParts(ctx, received, shelf); err != nil {
			return err
		}
		if partsLost {
			t.Runner.Wake(received.Name, 0)
		}
	}
	written := named(names.SystemNamespace, received.Name)
	var err error
	switch {
	case held == nil:
		written.Spec = spec
		err = t.Spoke.Create(ctx, written, assignment.Strictly)
	case !equality.Semantic.DeepEqual(held.Spec, spec):
		err = t.Spoke.Patch(ctx, written, assignment.ReplaceSpec(held, spec), assignment.Strictly)
	default:
		return t.sweep(ctx, t.Spoke, shelf, spec.Payload)
	}
	if err != nil {
		return fmt.Errorf("store the Assignment: %w", err)
	}
	n.stored = written
	return nil
}

func (t *trip) bringParts(ctx context.Context, received *letter, shelf assignment.PartStore) error {
	if received.Spec.Payload == nil {
		return assignment.ErrMalformed
	}
	sealed, err := assignment.PartStore{PartOwner: shelf.PartOwner, Namespace: received.Namespace}.Fetch(ctx, t.hub.Client, *received.Spec.Payload)
	if err != nil {
		return err
	}
	if _, err := t.Runner.Accept(received.Spec.Resource.Kind, sealed); err != nil {
		return err
	}
	return shelf.Put(ctx, t.Spoke, sealed.Parts)
}

func (t *trip) sweep(ctx context.Context, lister client.Reader, shelf assignment.PartStore, payload *v1alpha1.Payload) error {
	var parts corev1.SecretList
	if err := lister.List(ctx, &parts, client.InNamespace(shelf.Namespace), client.MatchingLabels{shelf.Label: shelf.OwnerID}, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list the stored parts: %w", err)
	}
	var unused []string
	for i := range parts.Items {
		if name := parts.Items[i].Name; payload == nil || !slices.Contains(payload.Parts, name) {
			unused = append(unused, name)
		}
	}
	return shelf.Delete(ctx, t.Spoke, unused...)
}

// discard deletes a copy that the mailbox no longer has, if its work is finished. Any other keeps running: an
// Assignment that has vanished is no order.
func (t *trip) discard(ctx context.Context, held *v1alpha1.Assignment) error {
	if held == nil {
		return nil
	}
	if report := t.Runner.Report(held.Name); report.Phase != v1alpha1.PhaseFinished || report.Sequence != held.Spec.Sequence {
		return nil
	}
	// No sweep follows this one, so it cannot go by a cache.
	if err := t.sweep(ctx, t.Reader, assignment.PartStore{PartOwner: assignment.SharesOf(held.Spec.Resource), Namespace: held.Namespace}, nil); err != nil {
		return err
	}
	return client.IgnoreNotFound(t.Spoke.Delete(ctx, named(held.Namespace, held.Name), client.Preconditions{UID: &held.UID}))
}
