package dispatch

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/pace"
)

// maxNotices bounds the events that wait for a resource's next pass.
const maxNotices = 16

// memo saves the passes over one resource from doing work twice. It holds no decision: a pass with an empty memo
// decides the same. But for written and inbox, only the resource's own pass touches it.
type memo struct {
	// written is the resource as the hub last wrote it, until the cache has that.
	written atomic.Pointer[unstructured.Unstructured]
	inbox   inbox
	sent    sentParts

	history *revision.History
	draft   revision.Draft
	// drafted is the resource that the draft was made from.
	drafted specVersion
	// parts are those that the spec has named.
	parts map[assignment.Ref]bool
	// mirrored holds the statuses that were copied since the sources last changed.
	mirrored map[assignment.Ref]string
	// frozen is the outline of what the parts frozenIn hold of a run.
	frozen   *kinds.Frozen
	frozenIn []string
	// refusal is the API server's answer to a write that it has refused, until a pass has ended without such.
	refusal string
}

// shed frees the large content that a pass has needed.
func (m *memo) shed() {
	if m.history != nil {
		m.history.Shed()
	}
	if m.draft.Revision != nil && !m.draft.Revision.Shed() {
		m.draft, m.drafted = revision.Draft{}, specVersion{}
	}
}

// inbox is what watches leave for the next pass that gets as far as to act on it.
type inbox struct {
	notices       []kinds.Event
	lostRevisions []string
}

// specVersion identifies all of a resource that its content depends on.
type specVersion struct {
	uid         types.UID
	generation  int64
	annotations map[string]string
}

func versionOf(object *unstructured.Unstructured) specVersion {
	annotations := object.GetAnnotations()
	delete(annotations, "kubectl.kubernetes.io/last-applied-configuration")
	return specVersion{uid: object.GetUID(), generation: object.GetGeneration(), annotations: annotations}
}

func (v specVersion) equal(other specVersion) bool {
	return v.uid == other.uid && v.generation == other.generation && maps.Equal(v.annotations, other.annotations)
}

// memos has a memo for each resource that exists.
type memos struct {
	mu   sync.Mutex
	byID map[v1alpha1.ResourceID]*memo

	// holds has the resources whose status waits.
	holds pace.Holds[v1alpha1.ResourceID]
}

func newMemos() *memos {
	return &memos{byID: map[v1alpha1.ResourceID]*memo{}}
}

func (m *memos) open(id v1alpha1.ResourceID) *memo {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byID[id] == nil {
		m.byID[id] = &memo{parts: map[assignment.Ref]bool{}}
	}
	return m.byID[id]
}

// collect empties a memo's inbox. The caller must act on all of it before anything can fail.
func (m *memos) collect(from *memo) inbox {
	m.mu.Lock()
	defer m.mu.Unlock()
	received := from.inbox
	from.inbox = inbox{}
	return received
}

func (m *memos) forget(id v1alpha1.ResourceID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byID, id)
	m.holds.Release(id)
}

func (m *memos) all() []v1alpha1.ResourceID {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.byID))
}

// wrote reports whether a state of a resource is the one that the hub wrote last, which needs no pass of its own.
func (m *memos) wrote(id v1alpha1.ResourceID, object *unstructured.Unstructured) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byID[id] == nil {
		return false
	}
	written := m.byID[id].written.Load()
	return written != nil && written.GetResourceVersion() == object.GetResourceVersion()
}

func (m *memos) notify(id v1alpha1.ResourceID, notice kinds.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.byID[id]; known != nil && len(known.inbox.notices) < maxNotices {
		known.inbox.notices = append(known.inbox.notices, notice)
	}
}

func (m *memos) loseRevision(id v1alpha1.ResourceID, objectName string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.byID[id]; known != nil {
		known.inbox.lostRevisions = append(known.inbox.lostRevisions, objectName)
	}
}
