package process

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"nave.dev/nave/api/v1alpha1"
)

// lastingGroups have kinds whose versions and scope never change while a process runs.
var lastingGroups = []string{"", "apps", v1alpha1.GroupVersion.Group}

// mapper remembers the mappings of those kinds. Each read from a cache that is restricted to a namespace asks for one, and
// controller-runtime's mapper then goes through every API group of the cluster.
type mapper struct {
	meta.RESTMapper
	known sync.Map
}

func newMapper(config *rest.Config, client *http.Client) (meta.RESTMapper, error) {
	dynamic, err := apiutil.NewDynamicRESTMapper(config, client)
	return &mapper{RESTMapper: dynamic}, err
}

// RESTMapping implements meta.RESTMapper.
func (m *mapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	key := kind.WithVersion(strings.Join(versions, ","))
	item, _ := m.known.Load(key)
	if mapping, known := item.(*meta.RESTMapping); known {
		return mapping, nil
	}
	mapping, err := m.RESTMapper.RESTMapping(kind, versions...)
	if err == nil && slices.Contains(lastingGroups, kind.Group) {
		m.known.Store(key, mapping)
	}
	return mapping, err
}
