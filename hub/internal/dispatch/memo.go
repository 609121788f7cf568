package dispatch

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/gather"
)

// maxNotices bounds the events that wait for a resource's next task.
const maxNotices = 16

// memo saves the tasks of one resource from doing work twice. It holds no decision: a task with an empty memo decides the
// same. But for the inbox, only the resource's own task touches it.
type memo struct {
	inbox inbox
	sent  sentParts

	// history is valid unless listHistoryFrom is set: to the cache at first, and to the API server after a failed write.
	history         revision.History
	listHistoryFrom client.Reader
	draft           revision.Draft
	// drafted is the resource that the draft was made from.
	drafted specVersion
	outputs gather.Outputs
	// parts are those that the spec has named.
	parts map[assignment.Ref]bool
	// mirrored holds the statuses that were copied since the sources last changed.
	mirrored map[assignment.Ref]string
	// frozen is the outline of what the parts frozenIn hold of a run.
	frozen   *assignment.Frozen
	frozenIn []string
}

// shed frees the large content that a task has needed.
func (m *memo) shed() {
	if m.draft.Revision != nil && !m.draft.Revision.Shed() {
		m.draft, m.drafted = revision.Draft{}, specVersion{}
	}
	for _, stored := range m.history {
		stored.Shed()
	}
}

// trim forgets the renderings that a decision has had no use for, such as those for a variable's earlier values.
func (m *memo) trim(outcome decide.Outcome) {
	for of, consulted := range outcome.Consulted {
		maps.DeleteFunc(of.Rendered, func(variant assignment.Variant, _ revision.Rendered) bool {
			return variant != "" && !consulted[variant]
		})
	}
	m.outputs.Trim(outcome.Delivered)
}

// inbox is what watches leave for the next task. It is kept until a task has acted on it.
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
	// revisions is the cache of ControllerRevisions.
	revisions client.Reader
}

func newMemos(revisions client.Reader) *memos {
	return &memos{revisions: revisions, byID: map[v1alpha1.ResourceID]*memo{}}
}

func (m *memos) open(id v1alpha1.ResourceID) *memo {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byID[id] == nil {
		m.byID[id] = &memo{listHistoryFrom: m.revisions}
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
}

func (m *memos) all() []v1alpha1.ResourceID {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.byID))
}

func (m *memos) notify(id v1alpha1.ResourceID, notice kinds.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.byID[id]; known != nil && len(known.inbox.notices) < maxNotices {
		known.inbox.notices = append(known.inbox.notices, notice)
	}
}

// loseRevision reports whether the resource exists.
func (m *memos) loseRevision(id v1alpha1.ResourceID, objectName string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.byID[id]
	if known != nil {
		known.inbox.lostRevisions = append(known.inbox.lostRevisions, objectName)
	}
	return known != nil
}
