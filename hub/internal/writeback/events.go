package writeback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

func contentOf(event kinds.Event) kube.Event {
	return kube.Event{Source: "nave-hub", Warning: event.Warning, Reason: event.Reason, Message: event.Message}
}

// Emit sends events about the resource, and does not mind if one is lost.
func (o *Object) Emit(ctx context.Context, events ...kinds.Event) {
	for _, event := range events {
		kube.SendEvent(ctx, o.writer.Live, o.Stored, contentOf(event))
	}
}

// announce stores the milestones of a status that is about to be stored. If the hub stops in between, it finds the same milestones
// again, and their names keep them from being stored twice.
func (o *Object) announce(ctx context.Context, status map[string]any, events []kinds.Event) error {
	var before, after commonStatus
	stored, converter := statusOf(o.Stored.Object), runtime.DefaultUnstructuredConverter
	if err := errors.Join(converter.FromUnstructured(stored, &before), converter.FromUnstructured(status, &after)); err != nil {
		return fmt.Errorf("decode the conditions: %w", err)
	}
	for _, event := range slices.Concat(events, decide.Stalling(before.Conditions, after.Conditions)) {
		if !event.Milestone {
			continue
		}
		object := kube.NewEvent(o.Stored, contentOf(event))
		occurrence := cmp.Or(event.Key, event.Message+string(text.JSON(stored)))
		object.GenerateName, object.Name = "", "nave-"+names.Hash(24, []byte(o.Stored.GetUID()), []byte(event.Reason), []byte(occurrence))
		object.Labels = map[string]string{v1alpha1.LabelMilestone: "true"}
		err := client.IgnoreAlreadyExists(o.writer.Live.Create(ctx, object))
		if Refused(err) || apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			// A quota or a policy on events must not stop the work.
			log.FromContext(ctx).Info("An event was lost", "reason", event.Reason, "cause", err.Error())
		} else if err != nil {
			return fmt.Errorf("store the event %s: %w", event.Reason, err)
		}
	}
	return nil
}
