package dispatch

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
)

// report writes the status, now or shortly.
func (p *pass) report(ctx context.Context, outcome decide.Outcome) error {
	if len(outcome.Events) == 0 && p.canWait() && p.holdStatus() {
		return nil
	}
	if outcome.Durable {
		// They went with the first write of this pass.
		outcome.Events = nil
	}
	return p.writeStatus(ctx, outcome.Events)
}

// holdStatus reports whether a status of progress is to wait, and then asks for the pass that writes it. Reports from
// many clusters then cost one write, and a resource that is ready sooner costs none for the way there.
func (p *pass) holdStatus() bool {
	remaining := p.memos.holds.Remaining(p.id, p.world.Now)
	if remaining > 0 {
		p.recheckAfter(remaining)
	}
	return remaining > 0
}

// canWait reports whether the new status has the stored one's verdict, and differs in no more than figures that are on
// their way: those of work in progress, of usage, or of what a resource that runs nothing counts.
func (p *pass) canWait() bool {
	stored, _ := p.kind.Decode(p.object)
	if stored == nil {
		return false
	}
	was, is := stored.Status(), p.world.Resource.Status()
	before := meta.FindStatusCondition(was.Conditions, v1alpha1.ConditionReady)
	after := meta.FindStatusCondition(is.Conditions, v1alpha1.ConditionReady)
	switch {
	case before == nil:
		return after.Reason == decide.ReasonProgressing
	case before.Reason != after.Reason || before.ObservedGeneration != after.ObservedGeneration:
		return false
	case after.Reason == decide.ReasonProgressing:
		return true
	case p.watchesOnly():
		return !equality.Semantic.DeepEqual(stored.Object(), p.world.Resource.Object())
	case len(was.Clusters) != len(is.Clusters) || equality.Semantic.DeepEqual(was.Usage, is.Usage):
		return false
	}
	was.Usage = is.Usage
	for i := range was.Clusters {
		was.Clusters[i].Usage = is.Clusters[i].Usage
	}
	return equality.Semantic.DeepEqual(stored.Object(), p.world.Resource.Object())
}

func (p *pass) watchesOnly() bool {
	latest := p.world.History.Latest()
	return latest != nil && latest.Demand.WatchesOnly
}

func (p *pass) writeStatus(ctx context.Context, news []kinds.Event) error {
	return p.storeStatus(ctx, p.world.Resource.Object(), news)
}

// storeStatus stores a copy's status if it has changed, and then sends the events that tell of the change.
func (p *pass) storeStatus(ctx context.Context, copied client.Object, news []kinds.Event) error {
	p.memos.holds.Release(p.id)
	decided, err := runtime.DefaultUnstructuredConverter.ToUnstructured(copied)
	if err != nil {
		return fmt.Errorf("encode the status: %w", err)
	}
	status, _ := decided["status"].(map[string]any)
	if status, err = p.withRefusal(status); err != nil {
		return err
	}
	if stored, _ := p.object.Object["status"].(map[string]any); reflect.DeepEqual(status, stored) {
		return nil
	}
	if err := p.patch(ctx, field("/status", status)); err != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	p.emit(ctx, news)
	return nil
}

func (p *pass) emit(ctx context.Context, all []kinds.Event) {
	for _, event := range all {
		kube.SendEvent(ctx, p.live, p.object, kube.Event{Source: "nave-hub", Warning: event.Warning, Reason: event.Reason, Message: event.Message})
	}
}
