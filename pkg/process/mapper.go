package process

import (
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"nave.dev/nave/pkg/kube"
)

// rememberingMapper spares a search of the whole API, which each read of a cache would otherwise make. It remembers only
// the kinds that nave is compiled with, since no CRD of somebody else's can change those.
type rememberingMapper struct {
	meta.RESTMapper

	mu       sync.RWMutex
	mappings map[schema.GroupVersionKind]*meta.RESTMapping
}

func newMapper(config *rest.Config, client *http.Client) (meta.RESTMapper, error) {
	mapper, err := apiutil.NewDynamicRESTMapper(config, client)
	return &rememberingMapper{RESTMapper: mapper, mappings: map[schema.GroupVersionKind]*meta.RESTMapping{}}, err
}

func (m *rememberingMapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	key := kind.WithVersion("")
	if len(versions) > 0 {
		key.Version = versions[0]
	}
	m.mu.RLock()
	known := m.mappings[key]
	m.mu.RUnlock()
	if known != nil {
		return known, nil
	}
	mapping, err := m.RESTMapper.RESTMapping(kind, versions...)
	if err == nil && len(versions) <= 1 && kube.Scheme.Recognizes(mapping.GroupVersionKind) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.mappings[key] = mapping
	}
	return mapping, err
}
