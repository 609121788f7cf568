package dispatch

import (
	"runtime"
	"unique"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/api/v1alpha1"
)

// Configure has a manager's cache keep its Assignments compact.
func Configure(options *manager.Options) {
	options.Cache.ByObject = map[client.Object]cache.ByObject{&v1alpha1.Assignment{}: {Transform: func(object any) (any, error) {
		if stored, is := object.(*v1alpha1.Assignment); is {
			compact(stored)
		}
		return object, nil
	}}}
}

// compact makes an Assignment share its long strings with all others that have the same. A resource's payload then takes the
// hub's memory once, and not once for each cluster.
func compact(stored *v1alpha1.Assignment) {
	stored.ManagedFields = nil
	long := []*string{&stored.Spec.Record, &stored.Status.Detail}
	if stored.Spec.Payload != nil {
		long = append(long, &stored.Spec.Payload.Inline)
	}
	var handles [3]unique.Handle[string]
	for i, text := range long {
		handles[i] = unique.Make(*text)
		*text = handles[i].Value()
	}
	// A string can be shared only while a handle of it is reachable. This keeps the handles for as long as the Assignment lives.
	runtime.AddCleanup(stored, func([3]unique.Handle[string]) {}, handles)
}
