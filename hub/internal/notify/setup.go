// Package notify is the controller of Notifiers. It copies the Events that mark milestones into each Notifier's status, and
// posts them from there, so that neither a restart of the hub nor the expiry of an Event loses one.
//
// Each Notifier has a goroutine of its own, its sender. A shared pool of workers would let receivers that hang delay the rest.
package notify

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/dispatch"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/source"
)

// Setup adds the controller to a manager. allowed is what Notifiers may post to.
func Setup(mgr manager.Manager, dispatcher *dispatch.Dispatcher, allowed source.Allowed) error {
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return fmt.Errorf("prepare Notifiers: %w", err)
	}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		r := &roster{live: dispatcher.Live, core: core.RESTClient(), allowed: allowed, tenants: map[string]*tenant{}}
		defer r.awaitStopped()
		err := errors.Join(dispatcher.AwaitSynced(ctx), dispatcher.Watch(ctx,
			dispatch.Subscription{Object: kube.Metadata(corev1.SchemeGroupVersion.WithKind("Secret")), Handler: kube.OnChange(r.secretChanged)},
			dispatch.Subscription{Object: &v1alpha1.Notifier{}, Handler: kube.OnChange(func(before, after *v1alpha1.Notifier) {
				r.notifierChanged(ctx, before, after)
			})},
		))
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("watch Notifiers: %w", err)
		}
		<-ctx.Done()
		return nil
	}))
}
