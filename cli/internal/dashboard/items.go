package dashboard

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/names"
)

// item is what the dashboard keeps of one of the hub's objects. Its exported fields go to the browser, where
// pkg/ui/web/dashboard/types.ts describes them. They never include a spec, which may hold confidential values.
type item interface {
	// index adds the item to the model's indexes and documents, or removes it if it is not present.
	index(m *model, present bool)
}

// itemOf returns nil for an object that the dashboard ignores.
func itemOf(object *unstructured.Unstructured) (item, error) {
	switch object.GetKind() {
	case hubclient.KindSpokeCluster:
		return hubclient.Summarizer(newClusterItem)(object)
	case hubclient.KindAssignment:
		return hubclient.Summarizer(newAssignmentItem)(object)
	case assignment.KindSession:
		return hubclient.Summarizer(newSessionItem)(object)
	case assignment.KindWorkflow:
		return hubclient.Summarizer(newWorkflowItem)(object)
	case assignment.KindWorkflowRun:
		return hubclient.Summarizer(newRunItem)(object)
	}
	source, err := hubclient.DecodeResource(object)
	if err != nil {
		return nil, err
	}
	return newResourceItem(source), nil
}

type clusterItem struct {
	overview.Cluster
	Agent  string   `json:"agent,omitempty"`
	Taints []string `json:"taints,omitempty"`
	// Since is when the cluster last became ready, or stopped being so.
	Since time.Time `json:"since"`
	// These are in cores, bytes and counts. Total and Requested are of all nodes, and Free is of those that take new pods.
	Total     map[corev1.ResourceName]float64 `json:"total,omitempty"`
	Requested map[corev1.ResourceName]float64 `json:"requested,omitempty"`
	Free      map[corev1.ResourceName]float64 `json:"free,omitempty"`
}

func newClusterItem(spoke *v1alpha1.SpokeCluster) item {
	c := &clusterItem{Cluster: overview.ClusterOf(spoke), Agent: spoke.Status.AgentVersion, Since: readySince(spoke, spoke.Status.Conditions)}
	for _, taint := range spoke.Spec.Taints {
		c.Taints = append(c.Taints, (&corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}).ToString())
	}
	if capacity := spoke.Status.Capacity; capacity != nil {
		c.Total, c.Requested, c.Free = amounts(capacity.Total), amounts(capacity.Requested), amounts(capacity.Free)
		// An agent of an earlier version reports only the nodes that take new pods.
		if capacity.Total == nil {
			c.Total = amounts(capacity.Allocatable)
			for name, offered := range c.Total {
				c.Requested[name] = max(offered-c.Free[name], 0)
			}
		}
	}
	return c
}

func amounts(list corev1.ResourceList) map[corev1.ResourceName]float64 {
	all := map[corev1.ResourceName]float64{}
	for name, quantity := range list {
		all[name] = quantity.AsApproximateFloat64()
	}
	return all
}

func (c *clusterItem) index(m *model, present bool) {
	if last := m.clusters[c.Name]; !present || last == nil || last.Ready != c.Ready {
		m.outdateAll()
	}
	setOrDelete(m.clusters, c.Name, c, present)
	setDocument(m, "clusters", c.Name, c, present)
}

type resourceItem struct {
	overview.Detail
	// Pool is present for a WorkerPool.
	Pool *pool `json:"pool,omitempty"`
	// Paused is true even while an undo or a failure gives the rollout another phase.
	Paused bool `json:"paused,omitempty"`
	// Since is as lastProgress returns it.
	Since time.Time `json:"since"`

	status *v1alpha1.FleetStatus
}

type pool struct {
	v1alpha1.WorkerCounts
	MinIdle    int32 `json:"minIdle"`
	MaxWorkers int32 `json:"maxWorkers,omitempty"`
}

func newResourceItem(source kinds.Resource) item {
	// The copy lets the garbage collector free the rest of the object.
	r := &resourceItem{Detail: overview.DetailOf(source), status: new(*source.Status())}
	r.Paused, r.Since = source.Object().GetAnnotations()[v1alpha1.AnnotationPaused] == "true", lastProgress(source)
	// Each share is a document of its own.
	r.Clusters = nil
	if p, is := source.Object().(*v1alpha1.WorkerPool); is {
		r.Pool = &pool{WorkerCounts: p.Status.WorkerCounts, MinIdle: p.Spec.MinIdle, MaxWorkers: p.Spec.MaxWorkers}
	}
	return r
}

func (r *resourceItem) index(m *model, present bool) {
	setOrDelete(m.resources, r.ResourceID, r, present)
	m.outdated[r.ResourceID] = struct{}{}
	setDocument(m, "resources", r.String(), r, present)
}

type assignmentItem struct {
	*decide.Assignment
}

func newAssignmentItem(stored *v1alpha1.Assignment) item {
	if _, inMailbox := names.ClusterOf(stored.Namespace); !inMailbox || stored.Name != names.Assignment(stored.Spec.Resource) {
		return nil
	}
	parsed := decide.Parse(stored)
	stored.Spec.Payload, stored.Spec.Record, stored.Status.Detail, stored.ManagedFields = nil, "", "", nil
	return &assignmentItem{parsed}
}

func (a *assignmentItem) index(m *model, present bool) {
	id := a.Spec.Resource
	byCluster := m.assignments[id]
	if byCluster == nil {
		byCluster = map[string]*assignmentItem{}
	}
	setOrDelete(byCluster, a.Cluster(), a, present && a.Runs())
	setOrDelete(m.assignments, id, byCluster, len(byCluster) > 0)
	m.outdated[id] = struct{}{}
}

type sessionItem struct {
	overview.Session
	UID    types.UID `json:"uid"`
	Silent bool      `json:"silent"`
	Since  time.Time `json:"since"`
}

func newSessionItem(session *v1alpha1.Session) item {
	return &sessionItem{overview.SessionOf(session), session.UID, silent(session.Status.Conditions), readySince(session, session.Status.Conditions)}
}

func (s *sessionItem) index(m *model, present bool) {
	setDocument(m, "sessions", s.Namespace+"/"+s.Name, s, present)
}

type workflowItem struct {
	overview.Workflow
	NextRunAt *metav1.Time `json:"nextRunAt,omitempty"`
	Since     time.Time    `json:"since"`
}

func newWorkflowItem(workflow *v1alpha1.Workflow) item {
	return &workflowItem{overview.WorkflowOf(workflow), workflow.Status.NextRunAt, readySince(workflow, workflow.Status.Conditions)}
}

func (w *workflowItem) index(m *model, present bool) {
	setDocument(m, "workflows", w.Namespace+"/"+w.Name, w, present)
}

type runItem struct {
	overview.Run
	UID        types.UID    `json:"uid"`
	Created    time.Time    `json:"created"`
	StartedAt  *metav1.Time `json:"startedAt,omitempty"`
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
	Silent     bool         `json:"silent"`
}

func newRunItem(run *v1alpha1.WorkflowRun) item {
	return &runItem{
		Run: overview.RunOf(run), UID: run.UID, Created: run.CreationTimestamp.Time, StartedAt: run.Status.StartedAt, FinishedAt: run.Status.FinishedAt,
		Silent: silent(run.Status.Conditions),
	}
}

func (r *runItem) index(m *model, present bool) {
	setDocument(m, "runs", r.Namespace+"/"+r.Name, r, present)
}

// silent reports whether the hub has lost contact with the cluster of a Session or a run, whose phase may then be out of date.
func silent(conditions []metav1.Condition) bool {
	return meta.IsStatusConditionPresentAndEqual(conditions, v1alpha1.ConditionReady, metav1.ConditionUnknown)
}
