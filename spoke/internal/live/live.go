// Package live watches the objects that nave manages on a spoke, of whichever kinds they are.
package live

import (
	"cmp"
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/lru"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
)

const (
	// syncPatience is how long the first read of a kind waits for the initial list. After that, callers ask the API server.
	syncPatience = 2 * time.Second
	// rememberedJobs is how many deleted Jobs LastSeen remembers.
	rememberedJobs = 256
)

// Cache holds the objects that carry nave's owner label. It starts to watch a kind when that is first asked for.
type Cache struct {
	client   dynamic.Interface
	changed  func(owner v1alpha1.ResourceID)
	lastSeen *lru.Cache

	mu      sync.Mutex
	stopped bool
	watches map[schema.GroupVersionResource]*kindWatch
	running sync.WaitGroup
}

type kindWatch struct {
	informer cache.SharedIndexInformer
	stop     context.CancelFunc
	started  time.Time
}

// NewCache returns a Cache that calls changed, which must not block, with the owner of each object that changes.
func NewCache(client dynamic.Interface, changed func(owner v1alpha1.ResourceID)) *Cache {
	return &Cache{client: client, changed: changed, lastSeen: lru.New(rememberedJobs), watches: map[schema.GroupVersionResource]*kindWatch{}}
}

// Start implements manager.Runnable. It ends every watch when ctx ends.
func (c *Cache) Start(ctx context.Context) error {
	<-ctx.Done()
	c.mu.Lock()
	c.stopped = true
	for _, watched := range c.watches {
		watched.stop()
	}
	c.mu.Unlock()
	c.running.Wait()
	return nil
}

// Get returns an object, or nil. known is false while the cache has not listed the kind yet.
func (c *Cache) Get(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) (object *Object, known bool) {
	watched := c.watch(ctx, resource)
	if watched == nil {
		return nil, false
	}
	if !watched.informer.HasSynced() {
		patience := time.Until(watched.started.Add(syncPatience))
		synced := func(context.Context) (bool, error) { return watched.informer.HasSynced(), nil }
		if patience <= 0 || wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, patience, true, synced) != nil {
			return nil, false
		}
	}
	return lookUp(watched, namespace, name), true
}

// Peek is Get for a kind that is watched already.
func (c *Cache) Peek(resource schema.GroupVersionResource, namespace, name string) *Object {
	c.mu.Lock()
	watched := c.watches[resource]
	c.mu.Unlock()
	if watched == nil {
		return nil
	}
	return lookUp(watched, namespace, name)
}

func lookUp(watched *kindWatch, namespace, name string) *Object {
	item, _, _ := watched.informer.GetStore().GetByKey(cache.NewObjectName(namespace, name).String())
	object, _ := item.(*Object)
	return object
}

// LastSeen returns the state in which a Job was deleted, or nil.
func (c *Cache) LastSeen(uid types.UID) *Object {
	item, _ := c.lastSeen.Get(uid)
	object, _ := item.(*Object)
	return object
}

// Forget stops watching a kind that the API server no longer has.
func (c *Cache) Forget(resource schema.GroupResource) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, watched := range c.watches {
		if key.GroupResource() != resource {
			continue
		}
		// The deletions of its last objects may not have arrived yet.
		for _, item := range watched.informer.GetStore().List() {
			object, _ := item.(*Object)
			c.notify(object, nil)
		}
		watched.stop()
		delete(c.watches, key)
	}
}

func (c *Cache) watch(ctx context.Context, resource schema.GroupVersionResource) *kindWatch {
	c.mu.Lock()
	defer c.mu.Unlock()
	if watched := c.watches[resource]; watched != nil || c.stopped {
		return watched
	}
	onlyOwned := func(options *metav1.ListOptions) { options.LabelSelector = v1alpha1.LabelOwner }
	informer := dynamicinformer.NewFilteredDynamicInformer(c.client, resource, metav1.NamespaceAll, 0, nil, onlyOwned).Informer()
	// Neither can fail on an informer that has not started.
	_ = informer.SetTransform(func(item any) (any, error) {
		if object, ok := item.(*unstructured.Unstructured); ok {
			return Wrap(object), nil
		}
		return item, nil
	})
	_, _ = informer.AddEventHandler(kube.OnChange(c.notify))
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	c.watches[resource] = &kindWatch{informer: informer, stop: stop, started: time.Now()}
	c.running.Go(func() { informer.RunWithContext(ctx) })
	return c.watches[resource]
}

func (c *Cache) notify(before, after *Object) {
	if after == nil && before.GetKind() == "Job" {
		c.lastSeen.Add(before.GetUID(), before)
	}
	for _, object := range []*Object{cmp.Or(before, after), cmp.Or(after, before)} {
		if owner, owned := object.Owner(); owned {
			c.changed(owner)
		}
	}
}
