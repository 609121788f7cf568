package main

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// drive stands in for the spokes' controllers: it marks each Deployment ready at once, until ctx ends.
func (s *stage) drive(ctx context.Context) error {
	for _, name := range s.Spokes() {
		// Every real cluster has this account. Without it, the agent cannot find out the cluster's Pod Security level.
		if err := s.clients[name].Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "default"}}); err != nil {
			return err
		}
		spoke, started, unready := s.clients[name], make(chan struct{}), make(chan *appsv1.Deployment, 1<<16)
		s.background.Go(func() {
			defer close(unready)
			// A driver that fails shows as a scenario that runs out of patience.
			_ = follow(ctx, spoke, &appsv1.DeploymentList{}, "", func() { close(started) }, func(event watch.EventType, object client.Object) bool {
				if d, _ := object.(*appsv1.Deployment); event != watch.Deleted && d.Status.ObservedGeneration < d.Generation {
					unready <- d
				}
				return false
			})
		})
		for range parallel {
			s.background.Go(func() {
				for d := range unready {
					_ = spoke.Status().Patch(ctx, d, readyPatch(d))
				}
			})
		}
		select {
		case <-started:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func readyPatch(d *appsv1.Deployment) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil,
		`{"status":{"observedGeneration":%d,"replicas":%[2]d,"updatedReplicas":%[2]d,"readyReplicas":%[2]d,"availableReplicas":%[2]d,"conditions":[`+
			`{"type":"Available","status":"True"},{"type":"Progressing","status":"True","reason":"NewReplicaSetAvailable"}]}}`, d.Generation, *d.Spec.Replicas))
}
