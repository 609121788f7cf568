package courier

import (
	"cmp"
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
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// watchMailbox watches unstructured objects, since Go's types would silently drop the fields of a newer hub. It calls broken if a
// watch ends before its timeout.
func (m *mailboxSync) watchMailbox(ctx context.Context, broken func()) (toolscache.SharedIndexInformer, error) {
	hub, err := dynamic.NewForConfig(m.hub.Config)
	if err != nil {
		return nil, err
	}
	mailbox := hub.Resource(v1alpha1.GroupVersion.WithResource("assignments")).Namespace(names.Mailbox(m.hub.Cluster))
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
	m.mailbox = informer.GetStore()
	if err := informer.SetTransform(func(item any) (any, error) {
		if object, ok := item.(*unstructured.Unstructured); ok {
			return decode(object), nil
		}
		return item, nil
	}); err != nil {
		return nil, err
	}
	// The heartbeat already logs that the hub is unreachable, once and with advice.
	if err := informer.SetWatchErrorHandler(func(_ *toolscache.Reflector, err error) {
		log.FromContext(ctx).V(1).Info("The watch of the mailbox broke", "cause", err.Error())
	}); err != nil {
		return nil, err
	}
	_, err = informer.AddEventHandler(kube.OnChange(func(before, after *incoming) {
		if after != nil && (before == nil || before.digest != after.digest) {
			m.Runner.Announce(after.Spec)
		}
		m.queue.Add(cmp.Or(after, before).Name)
	}))
	return informer, err
}

// inMailbox returns the mailbox's Assignment with a name, or nil.
func (m *mailboxSync) inMailbox(name string) *incoming {
	item, _, _ := m.mailbox.GetByKey(toolscache.NewObjectName(names.Mailbox(m.hub.Cluster), name).String())
	received, _ := item.(*incoming)
	return received
}
