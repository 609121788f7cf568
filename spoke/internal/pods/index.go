// Package pods keeps a trimmed copy of every pod of the spoke, for all of the agent to share.
package pods

import (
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
)

const (
	byWorkload = "workload"
	byConfig   = "config"
)

// Index holds the pods. What it returns is shared, and must not be changed.
type Index struct {
	informer cache.SharedIndexInformer

	mu        sync.RWMutex
	listeners []func(*Pod)
}

// New returns an Index that fills once mgr leads.
func New(mgr manager.Manager) (*Index, error) {
	config := rest.CopyConfig(mgr.GetConfig())
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := corev1client.NewForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("make a client for pods: %w", err)
	}
	source := cache.NewListWatchFromClient(client.RESTClient(), "pods", metav1.NamespaceAll, fields.Everything())
	index := &Index{informer: cache.NewSharedIndexInformer(source, &corev1.Pod{}, 0, cache.Indexers{
		byWorkload: workloadKeys,
		byConfig:   configKeys,
	})}
	if err := index.informer.SetTransform(transform); err != nil {
		return nil, err
	}
	if _, err := index.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    index.notify,
		UpdateFunc: func(_, pod any) { index.notify(pod) },
		DeleteFunc: index.notify,
	}); err != nil {
		return nil, err
	}
	return index, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		index.informer.RunWithContext(ctx)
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

// Of returns the pods of a workload.
func (i *Index) Of(workload Workload) []*Pod {
	return i.lookUp(byWorkload, workload.key())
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

func (i *Index) notify(object any) {
	if gone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = gone.Obj
	}
	pod, ok := object.(*Pod)
	if !ok {
		return
	}
	i.mu.RLock()
	defer i.mu.RUnlock()
	for _, listener := range i.listeners {
		listener(pod)
	}
}

func transform(object any) (any, error) {
	if pod, ok := object.(*corev1.Pod); ok {
		return Trim(pod), nil
	}
	return object, nil
}

func workloadKeys(object any) ([]string, error) {
	if pod, ok := object.(*Pod); ok {
		return []string{pod.Workload.key()}, nil
	}
	return nil, nil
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
