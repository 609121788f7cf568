package pods

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/lru"
)

// sharedMaps is how many different sets of labels, and of requests, the sharer remembers.
const sharedMaps = 2048

// sharer lets pods with equal labels, or equal requests, hold one map between them. Those two are half of what the agent
// keeps of a pod, and the pods of a workload have them in common. It does the same with the names of images.
type sharer struct {
	labels, requests, words *lru.Cache
}

func newSharer() sharer {
	return sharer{labels: lru.New(sharedMaps), requests: lru.New(sharedMaps), words: lru.New(sharedMaps)}
}

// transform is the transform of the Index's informer.
func (s sharer) transform(object any) (any, error) {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return object, nil
	}
	trimmed := Trim(pod)
	var requests strings.Builder
	for _, name := range slices.Sorted(maps.Keys(trimmed.Requests)) {
		quantity := trimmed.Requests[name]
		requests.WriteString(string(name) + "=" + quantity.String() + ",")
	}
	trimmed.Labels = share(s.labels, labels.Set(trimmed.Labels).String(), trimmed.Labels)
	trimmed.Requests = share(s.requests, requests.String(), trimmed.Requests)
	trimmed.WorkloadAPI = share(s.words, trimmed.WorkloadAPI, trimmed.WorkloadAPI)
	for i, container := range trimmed.Containers {
		trimmed.Containers[i].Image = share(s.words, container.Image, container.Image)
	}
	return trimmed, nil
}

func share[T any](seen *lru.Cache, key string, value T) T {
	known, _ := seen.Get(key)
	if earlier, found := known.(T); found {
		return earlier
	}
	seen.Add(key, value)
	return value
}
