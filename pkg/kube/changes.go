package kube

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// OnChange returns a handler that calls changed with an object's state before and after each change. before is T's zero value for
// a creation, and after is for a deletion.
func OnChange[T comparable](changed func(before, after T)) cache.ResourceEventHandler {
	var none T
	typed := func(object any) T {
		if gone, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = gone.Obj
		}
		value, _ := object.(T)
		return value
	}
	notify := func(before, after T) {
		if before != none || after != none {
			changed(before, after)
		}
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { notify(none, typed(object)) },
		UpdateFunc: func(before, after any) { notify(typed(before), typed(after)) },
		DeleteFunc: func(object any) { notify(typed(object), none) },
	}
}

// Newer reports whether a is a later state of an object than b.
func Newer(a, b metav1.Object) bool {
	sign, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err == nil && sign > 0
}

// Watch adds a handler to the informer of an object's kind. It does not wait for the informer's first list.
func Watch(ctx context.Context, informers ctrlcache.Informers, object client.Object, handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	informer, err := informers.GetInformer(ctx, object, ctrlcache.BlockUntilSynced(false))
	if err != nil {
		return nil, fmt.Errorf("watch %T %s: %w", object, object.GetObjectKind().GroupVersionKind().Kind, err)
	}
	return informer.AddEventHandler(handler)
}

// WatchAll is Watch for many kinds. It returns when the handlers have been told of all that exists.
func WatchAll(ctx context.Context, informers ctrlcache.Informers, handlers map[client.Object]cache.ResourceEventHandler) error {
	var synced []cache.InformerSynced
	for object, handler := range handlers {
		registration, err := Watch(ctx, informers, object, handler)
		if err != nil {
			return err
		}
		synced = append(synced, registration.HasSynced)
	}
	cache.WaitForCacheSync(ctx.Done(), synced...)
	return ctx.Err()
}
