package dashboard

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/kube"
)

// link describes the connection to the hub, and so says how far the other documents can be trusted.
type link struct {
	Server string `json:"server"`
	// Namespace is absent if all namespaces are shown.
	Namespace string `json:"namespace,omitempty"`
	// Loading says that the first list of some kind has not been answered yet. LoadingShares says that of Assignments, for which
	// a page does not wait: there may be 100,000, and they only add the clusters that a status has no room for.
	Loading       bool `json:"loading"`
	LoadingShares bool `json:"loadingShares,omitempty"`
	// Lost says why the documents may be out of date.
	Lost string `json:"lost,omitempty"`
	// Idle says that `nave hub` is not running, so nothing updates the statuses.
	Idle bool `json:"idle"`
	// Hidden says, for each kind that is not shown, why.
	Hidden map[string]string `json:"hidden"`
}

// model turns the hub's objects into the documents that the pages show. It recomputes only what a change affects.
type model struct {
	mu          sync.Mutex
	documents   map[documentKey]json.RawMessage
	subscribers map[*subscriber]struct{}

	link link
	// kinds counts the watched kinds but Assignments. items has an entry for each kind whose first list has been answered.
	kinds int
	items map[string]map[client.ObjectKey]item
	// faults holds the error of each kind's watch, and under "" the error of probeHub.
	faults map[string]string

	clusters    map[string]*clusterItem
	resources   map[v1alpha1.ResourceID]*resourceItem
	assignments map[v1alpha1.ResourceID]map[string]*assignmentItem
	// shares holds what the documents say. outdated names the resources whose shares have to be computed again.
	shares   map[v1alpha1.ResourceID]map[string]share
	outdated map[v1alpha1.ResourceID]struct{}
	// edition counts the changes, so that a page knows when to ask for usage again.
	edition int
}

func newModel(server, namespace string, kinds int) *model {
	return &model{
		documents: map[documentKey]json.RawMessage{}, subscribers: map[*subscriber]struct{}{},
		link:  link{Server: server, Namespace: namespace, Hidden: map[string]string{}},
		kinds: kinds, items: map[string]map[client.ObjectKey]item{}, faults: map[string]string{},
		clusters: map[string]*clusterItem{}, resources: map[v1alpha1.ResourceID]*resourceItem{},
		assignments: map[v1alpha1.ResourceID]map[string]*assignmentItem{},
		shares:      map[v1alpha1.ResourceID]map[string]share{}, outdated: map[v1alpha1.ResourceID]struct{}{},
	}
}

// put stores one object's item, or removes it for nil.
func (m *model) put(kind string, key client.ObjectKey, next item) {
	m.change(func() { m.store(kind, key, next) })
}

func (m *model) store(kind string, key client.ObjectKey, next item) {
	m.edition++
	if next != nil {
		m.items[kind][key] = next
		next.index(m, true)
	} else if last := m.items[kind][key]; last != nil {
		delete(m.items[kind], key)
		last.index(m, false)
	}
}

// replace stores the result of listing a kind.
func (m *model) replace(kind string, items map[client.ObjectKey]item) {
	m.change(func() {
		delete(m.link.Hidden, kind)
		m.reset(kind, items)
	})
}

func (m *model) reset(kind string, items map[client.ObjectKey]item) {
	delete(m.faults, kind)
	if m.items[kind] == nil {
		m.items[kind] = map[client.ObjectKey]item{}
	}
	for key := range m.items[kind] {
		if items[key] == nil {
			m.store(kind, key, nil)
		}
	}
	for key, next := range items {
		m.store(kind, key, next)
	}
	m.outdateAll()
}

func (m *model) outdateAll() {
	for id := range m.resources {
		m.outdated[id] = struct{}{}
	}
}

// fail removes the objects of a kind that is unavailable. After any other error they stay, and the link is Lost.
func (m *model) fail(kind string, err error) {
	m.change(func() {
		switch {
		case !unavailable(err):
			m.faults[kind] = kube.Explain(err)
			return
		case apierrors.IsForbidden(err):
			m.link.Hidden[kind] = "you may not list and watch them"
		default:
			m.link.Hidden[kind] = "the hub does not have that kind"
		}
		m.reset(kind, nil)
	})
}

// probed stores the outcome of one probe of the hub.
func (m *model) probed(idle bool, err error) {
	m.change(func() {
		m.link.Idle = idle
		delete(m.faults, "")
		if err != nil {
			m.faults[""] = kube.Explain(err)
		}
		// This keeps outdated from growing while no page is open.
		m.refresh()
	})
}

// refresh computes the documents that depend on several objects. Doing so once for each update keeps a burst of changes cheap.
func (m *model) refresh() {
	for id := range m.outdated {
		m.refreshShares(id)
	}
	clear(m.outdated)
	loaded := len(m.items)
	if m.link.LoadingShares = m.items[hubclient.KindAssignment] == nil; !m.link.LoadingShares {
		loaded--
	}
	m.link.Loading, m.link.Lost = loaded < m.kinds, ""
	if len(m.faults) > 0 {
		m.link.Lost = m.faults[slices.Min(slices.Collect(maps.Keys(m.faults)))]
	}
	setDocument(m, "link", "hub", m.link, true)
	setDocument(m, "usage", "edition", m.edition, true)
}
