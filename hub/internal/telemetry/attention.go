package telemetry

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
)

const (
	// maxNamed bounds the series of one state, kind and namespace, so that no tenant can crowd out another's. The rest are counted
	// under otherNames.
	maxNamed   = 100
	otherNames = "(other)"

	// movedFor is how long a run counts as failed over. Unlike a share, it has no such state of its own.
	movedFor = 15 * time.Minute
)

// The states that call for attention.
const (
	stateStalled          = "stalled"
	stateRolloutFailed    = "rollout_failed"
	stateFailedOver       = "failed_over"
	stateAwaitingApproval = "awaiting_approval"
	stateCannotDeliver    = "cannot_deliver"
)

var needsAttention = gauge("nave_attention",
	"1 for a resource that is stalled, rollout_failed, failed_over or awaiting_approval, and for a Notifier that cannot_deliver.",
	"state", "kind", "namespace", "name")

// group is the labels of nave_attention, but for the name.
type group struct {
	state, kind, namespace string
}

// attention holds the names that one scrape finds for nave_attention.
type attention map[group]sets.Set[string]

func (a attention) add(state string, id v1alpha1.ResourceID) {
	key := group{state, id.Kind, id.Namespace}
	if a[key] == nil {
		a[key] = sets.New[string]()
	}
	a[key].Insert(id.Name)
}

func (a attention) addResource(resource *unstructured.Unstructured) {
	id := idOf(resource)
	// A Session or a run that has failed is Stalled for as long as it is kept, and nobody can mend it.
	if stateOf(resource) == stateStalled && id.Kind != assignment.KindSession && id.Kind != assignment.KindWorkflowRun {
		a.add(stateStalled, id)
	}
	if phase := v1alpha1.RolloutPhase(textOf(resource, "status", "rollout", "phase")); phase == v1alpha1.RolloutFailed || phase == v1alpha1.RolloutRolledBack {
		a.add(stateRolloutFailed, id)
	}
	awaited, _, _ := unstructured.NestedStringSlice(resource.Object, "status", "awaitsApprovalFor")
	if len(awaited) > 0 || hasEntry(resource, "phase", string(v1alpha1.StageAwaitingApproval), "status", "rollout", "stages") ||
		hasEntry(resource, "reason", string(v1alpha1.HoldAwaitingApproval), "status", "holds") {
		a.add(stateAwaitingApproval, id)
	}
}

func idOf(resource *unstructured.Unstructured) v1alpha1.ResourceID {
	return v1alpha1.ResourceID{Kind: resource.GetKind(), Namespace: resource.GetNamespace(), Name: resource.GetName()}
}

// hasEntry reports whether the list at a path has an entry whose field has a value.
func hasEntry(resource *unstructured.Unstructured, field, value string, path ...string) bool {
	found, _, _ := unstructured.NestedFieldNoCopy(resource.Object, path...)
	entries, _ := found.([]any)
	return slices.ContainsFunc(entries, func(entry any) bool {
		fields, _ := entry.(map[string]any)
		return fields[field] == value
	})
}

func (a attention) addShares(assignments []v1alpha1.Assignment) {
	for i := range assignments {
		// Searching first spares a scrape the parsing of every record.
		if stored := &assignments[i]; strings.Contains(stored.Spec.Record, `"failedOver"`) && decide.Parse(stored).Record.Share.FailedOver {
			a.add(stateFailedOver, stored.Spec.Resource)
		}
	}
}

func (a attention) addNotifiers(notifiers []v1alpha1.Notifier) {
	for _, notifier := range notifiers {
		if meta.IsStatusConditionPresentAndEqual(notifier.Status.Conditions, v1alpha1.ConditionReady, metav1.ConditionFalse) {
			a.add(stateCannotDeliver, v1alpha1.ResourceID{Kind: "Notifier", Namespace: notifier.Namespace, Name: notifier.Name})
		}
	}
}

func (a attention) collect(emit emitter) {
	for key, names := range a {
		for _, name := range sets.List(names)[:min(len(names), maxNamed)] {
			emit(needsAttention, 1, key.state, key.kind, key.namespace, name)
		}
		if rest := len(names) - maxNamed; rest > 0 {
			emit(needsAttention, float64(rest), key.state, key.kind, key.namespace, otherNames)
		}
	}
}

// movedRuns remembers the runs that have lately moved to another cluster.
type movedRuns struct {
	clock clock.PassiveClock

	mu    sync.Mutex
	until map[v1alpha1.ResourceID]time.Time
}

func (m *movedRuns) add(id v1alpha1.ResourceID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forgetOld()
	m.until[id] = m.clock.Now().Add(movedFor)
}

func (m *movedRuns) recent() []v1alpha1.ResourceID {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forgetOld()
	return slices.Collect(maps.Keys(m.until))
}

func (m *movedRuns) forgetOld() {
	now := m.clock.Now()
	maps.DeleteFunc(m.until, func(_ v1alpha1.ResourceID, until time.Time) bool { return now.After(until) })
}
