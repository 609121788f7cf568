package kube

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/pkg/text"
)

// Event is the content of a Kubernetes event.
type Event struct {
	// Source is the program that reports the event.
	Source          string
	Warning         bool
	Reason, Message string
}

// SendEvent stores an event about an object. A failure is only logged, since the status says the same and lasts longer.
func SendEvent(ctx context.Context, writer client.Writer, about *unstructured.Unstructured, event Event) {
	if err := writer.Create(ctx, NewEvent(about, event)); err != nil {
		log.FromContext(ctx).Info("An event was lost", "reason", event.Reason, "cause", err.Error())
	}
}

// NewEvent returns an event about an object, ready to be created.
func NewEvent(about *unstructured.Unstructured, event Event) *corev1.Event {
	now := metav1.Now()
	stored := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: cmp.Or(about.GetNamespace(), metav1.NamespaceDefault), GenerateName: "nave-"},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: about.GetAPIVersion(), Kind: about.GetKind(), Namespace: about.GetNamespace(), Name: about.GetName(), UID: about.GetUID(),
		},
		Type:           corev1.EventTypeNormal,
		Reason:         event.Reason,
		Message:        text.Clip(event.Message, text.MaxMessage),
		Source:         corev1.EventSource{Component: event.Source},
		FirstTimestamp: now,
		LastTimestamp:  now,
		Count:          1,
	}
	if event.Warning {
		stored.Type = corev1.EventTypeWarning
	}
	return stored
}
