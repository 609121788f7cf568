package dispatch

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
)

// refused reports whether the API server has said no, rather than "not now".
func refused(err error) bool {
	return kube.Refusal(err) != nil
}

// reported returns an error that brings another try, for a refusal that the pass has put into the status in its own words.
func reported(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(err.Error())
}

// noteRefusal reports whether err has a refusal. Each status then says so, until a pass has ended without one.
func (p *pass) noteRefusal(ctx context.Context, err error) bool {
	refusal := kube.Refusal(err)
	if refusal == nil || p.object == nil {
		return false
	}
	if words := text.Clip(kube.Explain(refusal), text.MaxMessage); words != p.memo.refusal {
		p.memo.refusal = words
		// The refused write may be that of the status itself.
		p.emit(ctx, []kinds.Event{{Warning: true, Reason: decide.ReasonDeliveryFailed, Message: words}})
	}
	return true
}

// settleRefusal ends a pass over any kind, wherever that stopped.
func (p *pass) settleRefusal(ctx context.Context, err error) error {
	switch {
	case p.noteRefusal(ctx, err):
		return errors.Join(err, p.storeStatus(ctx, p.object.DeepCopy(), nil))
	case err == nil && p.memo.refusal != "":
		p.memo.refusal = ""
		p.queue.Add(p.id)
	}
	return err
}

// commonStatus is what the statuses of all kinds have.
type commonStatus struct {
	ObservedGeneration int64              `json:"observedGeneration"`
	Conditions         []metav1.Condition `json:"conditions"`
}

// withRefusal returns a status that is Stalled by the refusal that the memo has, if it has one.
func (p *pass) withRefusal(status map[string]any) (map[string]any, error) {
	// The condition Ready of a Session or a run that has ended is the only record of why it did.
	phase, _ := status["phase"].(string)
	if p.memo.refusal == "" || v1alpha1.RunPhase(phase).Ended() || v1alpha1.SessionPhase(phase).Ended() {
		return status, nil
	}
	var stored, decided commonStatus
	storedFields, _ := p.object.Object["status"].(map[string]any)
	converter := runtime.DefaultUnstructuredConverter
	if err := errors.Join(converter.FromUnstructured(storedFields, &stored), converter.FromUnstructured(status, &decided)); err != nil {
		return nil, fmt.Errorf("decode the conditions: %w", err)
	}
	generation := p.object.GetGeneration()
	amended, err := converter.ToUnstructured(&commonStatus{
		ObservedGeneration: generation,
		Conditions:         decide.Refused(stored.Conditions, decided.Conditions, generation, p.world.Now, p.memo.refusal),
	})
	if err != nil {
		return nil, fmt.Errorf("encode the conditions: %w", err)
	}
	for key, value := range status {
		// Whoever waits for the hub to see a change of the sources would wait for ever.
		if _, replaced := amended[key]; !replaced && key != "observedSources" {
			amended[key] = value
		}
	}
	return amended, nil
}
