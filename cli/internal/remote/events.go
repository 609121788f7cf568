package remote

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/tunnel"
)

// Events merges a resource's own events on the hub with those of its objects and pods on the clusters, the latest last.
func (t Target) Events(ctx context.Context) ([]tunnel.Event, error) {
	events, err := t.hubEvents(ctx)
	if err != nil {
		return nil, err
	}
	if kind := t.Request.Resource.Kind; kind != assignment.KindWorkflow && kind != assignment.KindMonitor {
		ofSpokes, err := collect[tunnel.Event](ctx, t, tunnel.Events, tunnel.Happened)
		if err != nil {
			return nil, err
		}
		events = append(events, ofSpokes...)
	}
	slices.SortStableFunc(events, func(a, b tunnel.Event) int { return cmp.Or(a.Last.Compare(b.Last), cmp.Compare(a.Cluster, b.Cluster)) })
	return events, nil
}

func (t Target) hubEvents(ctx context.Context) (events []tunnel.Event, _ error) {
	id := t.Request.Resource
	var stored corev1.EventList
	err := t.Hub.List(ctx, &stored, client.InNamespace(cmp.Or(id.Namespace, metav1.NamespaceDefault)), client.MatchingFields{
		"involvedObject.apiVersion": v1alpha1.GroupVersion.String(), "involvedObject.kind": id.Kind, "involvedObject.name": id.Name,
	})
	if apierrors.IsForbidden(err) {
		t.Missed(tunnel.Gap{Cluster: "the hub", Cause: err.Error()})
	} else if err != nil {
		return nil, fmt.Errorf("list the events of %s: %w", t, err)
	}
	for i := range stored.Items {
		events = append(events, tunnel.EventOf(&stored.Items[i]))
	}
	return events, nil
}
