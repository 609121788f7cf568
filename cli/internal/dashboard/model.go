package dashboard

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/pace"
)

// coalescing is the least time between two updates.
const coalescing = 250 * time.Millisecond

// link says how far the documents can be trusted.
type link struct {
	Server string `json:"server"`
	// Namespace is absent when all are shown.
	Namespace string `json:"namespace,omitempty"`
	// Loading says that some kind has not been answered for yet.
	Loading bool `json:"loading"`
	// Lost says why the documents may be out of date.
	Lost string `json:"lost,omitempty"`
	// Idle says that `nave hub` is not running, so that nobody keeps the statuses true.
	Idle bool `json:"idle"`
	// Hidden says, for each kind that is not shown, why.
	Hidden map[string]string `json:"hidden"`
}

// model turns the hub's objects into documents. Its work is in proportion to what has changed.
type model struct {
	board *board
	news  chan struct{}

	mu   sync.Mutex
	link link
	// kinds counts those that are fed.
	kinds int
	// items is by kind, and has those that have been answered for. So are faults, where the pulse's is under "".
	items  map[string]map[client.ObjectKey]item
	faults map[string]string

	clusters    map[string]*cluster
	resources   map[v1alpha1.ResourceID]*resource
	assignments map[v1alpha1.ResourceID]map[string]*mailboxItem
	// shares is as last published, and outdated names the resources of which that may be wrong.
	shares   map[v1alpha1.ResourceID]map[string]share
	outdated map[v1alpha1.ResourceID]struct{}
	pending  map[cell]json.RawMessage
	// edition counts the changes, so that a page knows when to ask for usage again.
	edition int
}

func newModel(server, namespace string, kinds int) *model {
	m := &model{
		board: newBoard(), news: make(chan struct{}, 1), link: link{Server: server, Namespace: namespace, Hidden: map[string]string{}},
		kinds: kinds, items: map[string]map[client.ObjectKey]item{}, faults: map[string]string{},
		clusters: map[string]*cluster{}, resources: map[v1alpha1.ResourceID]*resource{},
		assignments: map[v1alpha1.ResourceID]map[string]*mailboxItem{}, shares: map[v1alpha1.ResourceID]map[string]share{},
		outdated: map[v1alpha1.ResourceID]struct{}{}, pending: map[cell]json.RawMessage{},
	}
	m.publish()
	return m
}

func (m *model) change(edit func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit()
	signal(m.news)
}

// put takes nil for an object that is gone.
func (m *model) put(kind string, key client.ObjectKey, next item) {
	m.change(func() { m.store(kind, key, next) })
}

func (m *model) store(kind string, key client.ObjectKey, next item) {
	if m.edition++; next != nil {
		m.items[kind][key] = next
		next.file(m, true)
	} else if last := m.items[kind][key]; last != nil {
		delete(m.items[kind], key)
		last.file(m, false)
	}
}

// replace says that a kind is up to date, with these objects.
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

// fail drops a kind that is withheld. One that is merely lost stays, and the link says so.
func (m *model) fail(kind string, err error) {
	m.change(func() {
		if !withheld(err) {
			m.faults[kind] = kube.Explain(err)
			return
		}
		if m.link.Hidden[kind] = "the hub does not have that kind"; apierrors.IsForbidden(err) {
			m.link.Hidden[kind] = "you may not list and watch them"
		}
		m.reset(kind, nil)
	})
}

// beat takes the outcome of a pulse.
func (m *model) beat(idle bool, err error) {
	m.change(func() {
		delete(m.faults, "")
		if m.link.Idle = idle; err != nil {
			m.faults[""] = kube.Explain(err)
		}
	})
}

// post queues a document, or with present false its removal.
func post[T any](m *model, table, key string, document T, present bool) {
	var encoded json.RawMessage
	if present {
		// A document holds only what came as JSON.
		encoded, _ = json.Marshal(document)
	}
	m.pending[cell{table, key}] = encoded
}

func keep[K comparable, V any](index map[K]V, key K, value V, present bool) {
	if index[key] = value; !present {
		delete(index, key)
	}
}

func (c *cluster) file(m *model, present bool) {
	if last := m.clusters[c.Name]; !present || last == nil || last.Ready != c.Ready {
		m.outdateAll()
	}
	keep(m.clusters, c.Name, c, present)
	post(m, "clusters", c.Name, c, present)
}

func (r *resource) file(m *model, present bool) {
	keep(m.resources, r.ResourceID, r, present)
	m.outdated[r.ResourceID] = struct{}{}
	post(m, "resources", r.String(), r, present)
}

func (a *mailboxItem) file(m *model, present bool) {
	id := a.Spec.Resource
	byCluster := m.assignments[id]
	if byCluster == nil {
		byCluster = map[string]*mailboxItem{}
	}
	keep(byCluster, a.Cluster(), a, present && a.Runs())
	keep(m.assignments, id, byCluster, len(byCluster) > 0)
	m.outdated[id] = struct{}{}
}

func (s *session) file(m *model, present bool) {
	post(m, "sessions", s.Namespace+"/"+s.Name, s, present)
}

func (w *workflow) file(m *model, present bool) {
	post(m, "workflows", w.Namespace+"/"+w.Name, w, present)
}

func (r *run) file(m *model, present bool) {
	post(m, "runs", r.Namespace+"/"+r.Name, r, present)
}

func (m *model) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.news:
			m.publish()
			pace.Sleep(ctx, coalescing)
		}
	}
}

func (m *model) publish() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id := range m.outdated {
		m.postShares(id)
	}
	m.link.Loading, m.link.Lost = len(m.items) < m.kinds, ""
	if len(m.faults) > 0 {
		m.link.Lost = m.faults[slices.Min(slices.Collect(maps.Keys(m.faults)))]
	}
	post(m, "link", "hub", m.link, true)
	post(m, "usage", "edition", m.edition, true)
	m.board.apply(m.pending)
	clear(m.pending)
	clear(m.outdated)
}
