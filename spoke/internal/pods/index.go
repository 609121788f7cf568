// Package pods keeps a trimmed copy of every pod of the spoke, for all of the agent to share.
package pods

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
)

const (
	byRef    = "ref"
	byConfig = "config"
)

// Index holds the pods. The pods that it returns are shared, and must not be changed. The slices are the caller's.
type Index struct {
	informer cache.SharedIndexInformer

	mu        sync.RWMutex
	listeners []func(*Pod)
}

// New returns an Index that fills once mgr leads.
func New(mgr manager.Manager) (*Index, error) {
	informer, err := WatchAll(mgr, "pods", &corev1.Pod{}, newSharer().transform, cache.Indexers{
		cache.NamespaceIndex: cache.MetaNamespaceIndexFunc,
		byRef:                refKeys,
		byConfig:             configKeys,
	})
	if err != nil {
		return nil, err
	}
	index := &Index{informer: informer}
	_, err = informer.AddEventHandler(kube.OnChange(func(before, after *Pod) { index.notify(cmp.Or(after, before)) }))
	return index, err
}

// WatchAll returns an informer of a core resource in every namespace, which runs while mgr leads and keeps only what
// trim makes of each object.
func WatchAll(mgr manager.Manager, resource string, example runtime.Object, trim cache.TransformFunc, indexers cache.Indexers) (cache.SharedIndexInformer, error) {
	config := rest.CopyConfig(mgr.GetConfig())
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := corev1client.NewForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("make a client for %s: %w", resource, err)
	}
	source := cache.NewListWatchFromClient(client.RESTClient(), resource, metav1.NamespaceAll, fields.Everything())
	informer := cache.NewSharedIndexInformer(source, example, 0, indexers)
	if err := informer.SetTransform(trim); err != nil {
		return nil, err
	}
	return informer, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		informer.RunWithContext(ctx)
		return nil
	}))
}

// WaitForSync returns once the Index holds every pod, or ctx has ended.
func (i *Index) WaitForSync(ctx context.Context) error {
	if i.informer.HasSynced() || cache.WaitForCacheSync(ctx.Done(), i.informer.HasSynced) {
		return nil
	}
	return fmt.Errorf("wait for the list of pods: %w", ctx.Err())
}

// OnChange calls listener, which must not block, with each pod that appears, changes or goes.
func (i *Index) OnChange(listener func(*Pod)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.listeners = append(i.listeners, listener)
}

// All returns every pod.
func (i *Index) All() []*Pod {
	return typed(i.informer.GetStore().List())
}

// Has reports whether a pod exists.
func (i *Index) Has(namespace, name string) bool {
	_, exists, _ := i.informer.GetStore().GetByKey(cache.NewObjectName(namespace, name).String())
	return exists
}

// Under returns the pods that have a ref among their Refs, whatever its API group.
func (i *Index) Under(ref assignment.Ref) []*Pod {
	return i.lookUp(byRef, ref.String())
}

// In returns the pods of a namespace.
func (i *Index) In(namespace string) []*Pod {
	return i.lookUp(cache.NamespaceIndex, namespace)
}

// Uses reports whether a pod that has not finished uses the ConfigMap or Secret.
func (i *Index) Uses(kind, namespace, name string) bool {
	return len(i.lookUp(byConfig, namespace+"/"+kind+"/"+name)) > 0
}

func (i *Index) lookUp(index, key string) []*Pod {
	// ByIndex fails only for an index that New did not make.
	found, _ := i.informer.GetIndexer().ByIndex(index, key)
	return typed(found)
}

func (i *Index) notify(pod *Pod) {
	i.mu.RLock()
	defer i.mu.RUnlock()
	for _, listener := range i.listeners {
		listener(pod)
	}
}

func refKeys(object any) (keys []string, _ error) {
	if pod, ok := object.(*Pod); ok {
		for _, ref := range pod.Refs() {
			keys = append(keys, ref.String())
		}
	}
	return keys, nil
}

func configKeys(object any) ([]string, error) {
	pod, ok := object.(*Pod)
	if !ok || pod.Finished {
		return nil, nil
	}
	keys := make([]string, len(pod.Configs))
	for i, config := range pod.Configs {
		keys[i] = pod.Namespace + "/" + config
	}
	return keys, nil
}

func typed(objects []any) []*Pod {
	pods := make([]*Pod, 0, len(objects))
	for _, object := range objects {
		if pod, ok := object.(*Pod); ok {
			pods = append(pods, pod)
		}
	}
	return pods
}
