package link

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
)

// RewatchPause limits how often the mailbox is listed when the connection breaks each watch at once.
const RewatchPause = 500 * time.Millisecond

// WatchMailbox returns an informer of one of nave's resources in the cluster's mailbox, which holds what decode makes of each
// object. It calls broken if a watch ends before its timeout. The caller then has to start again with a new informer.
func WatchMailbox[T metav1.Object](ctx context.Context, c Connection, resource string, decode func(*unstructured.Unstructured) T, broken func()) (toolscache.SharedIndexInformer, error) {
	hub, err := dynamic.NewForConfig(c.Config)
	if err != nil {
		return nil, err
	}
	mailbox := hub.Resource(v1alpha1.GroupVersion.WithResource(resource)).Namespace(names.Mailbox(c.Cluster))
	var due time.Time
	informer := toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return mailbox.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			began := time.Now()
			if began.Before(due) {
				// The hub may have been restored from a backup meanwhile. Its resource versions would then be lower, and a resumed
				// watch would get no events until they had caught up.
				broken()
			}
			events, err := mailbox.Watch(ctx, options)
			if err == nil {
				due = began.Add(time.Duration(ptr.Deref(options.TimeoutSeconds, 0)) * time.Second)
			}
			return events, err
		},
	}, &unstructured.Unstructured{}, 0, nil)
	if err := informer.SetTransform(func(item any) (any, error) {
		if object, ok := item.(*unstructured.Unstructured); ok {
			object.SetManagedFields(nil)
			return decode(object), nil
		}
		return item, nil
	}); err != nil {
		return nil, err
	}
	// The heartbeat already logs that the hub is unreachable, once and with advice.
	return informer, informer.SetWatchErrorHandler(func(_ *toolscache.Reflector, err error) {
		log.FromContext(ctx).V(1).Info("The watch of the mailbox broke", "resource", resource, "cause", err.Error())
	})
}
