package writeback

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
)

// Refused reports whether the API server has said no, rather than "not now".
func Refused(err error) bool {
	return kube.Refusal(err) != nil
}

// Reported is for a refusal that the status already tells of in other words. The result brings a retry, and is not Refused.
func Reported(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(err.Error())
}

// Refusal returns the API server's answer to a write for this resource that it has refused. Each status says so, until a
// reconciliation has ended without an error.
func (o *Object) Refusal() string {
	stored, _ := o.writer.refusals.Load(o.ID)
	words, _ := stored.(string)
	return words
}

// NoteRefusal reports whether err has a refusal, and makes that the resource's Refusal.
func (o *Object) NoteRefusal(ctx context.Context, err error) bool {
	refusal := kube.Refusal(err)
	if refusal == nil || o.Stored == nil {
		return false
	}
	if words := text.Clip(kube.Explain(refusal), text.MaxMessage); words != o.Refusal() {
		o.writer.refusals.Store(o.ID, words)
		// The refused write may be that of the status itself.
		o.Emit(ctx, kinds.Event{Warning: true, Reason: decide.ReasonDeliveryFailed, Message: words})
	}
	return true
}

// Finish ends a reconciliation, wherever that stopped, and returns its result for the controller.
func (o *Object) Finish(ctx context.Context, err error) (reconcile.Result, error) {
	if o.NoteRefusal(ctx, err) {
		err = errors.Join(err, o.StoreStatus(ctx, o.Stored.DeepCopy(), nil))
	}
	switch {
	case errors.Is(err, errOutdated):
		// The change that overtook this reconciliation brings the next one.
		return reconcile.Result{RequeueAfter: time.Second}, nil
	case err == nil && o.Refusal() != "":
		o.writer.refusals.Delete(o.ID)
		return reconcile.Result{RequeueAfter: time.Millisecond}, nil
	}
	return reconcile.Result{}, err
}

// commonStatus is what the statuses of all kinds have.
type commonStatus struct {
	ObservedGeneration int64              `json:"observedGeneration"`
	Conditions         []metav1.Condition `json:"conditions"`
}

// withRefusal returns a status that is Stalled by the resource's Refusal, if there is one.
func (o *Object) withRefusal(status map[string]any) (map[string]any, error) {
	// The condition Ready of a Session or a run that has ended is all that says why it ended.
	phase, _ := status["phase"].(string)
	if o.Refusal() == "" || v1alpha1.RunPhase(phase).Ended() || v1alpha1.SessionPhase(phase).Ended() {
		return status, nil
	}
	var stored, decided commonStatus
	converter := runtime.DefaultUnstructuredConverter
	if err := errors.Join(converter.FromUnstructured(statusOf(o.Stored.Object), &stored), converter.FromUnstructured(status, &decided)); err != nil {
		return nil, fmt.Errorf("decode the conditions: %w", err)
	}
	generation := o.Stored.GetGeneration()
	amended, err := converter.ToUnstructured(&commonStatus{
		ObservedGeneration: generation,
		Conditions:         decide.Refused(stored.Conditions, decided.Conditions, generation, o.now, o.Refusal()),
	})
	if err != nil {
		return nil, fmt.Errorf("encode the conditions: %w", err)
	}
	for key, value := range status {
		// Without observedSources, a command does not wait in vain for the hub to see a change of the sources.
		if _, replaced := amended[key]; !replaced && key != "observedSources" {
			amended[key] = value
		}
	}
	return amended, nil
}
