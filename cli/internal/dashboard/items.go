package dashboard

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/names"
)

const (
	kindSpokeCluster = "SpokeCluster"
	kindAssignment   = "Assignment"
)

// item is what the dashboard keeps of one of the hub's objects. What it exports goes to the browser, and
// web/dashboard/types.ts describes that. No spec does, since one may hold what is not for a screen.
type item interface {
	// file enters the item in a model, or with present false takes it out.
	file(m *model, present bool)
}

type cluster struct {
	overview.Cluster
	Agent  string   `json:"agent,omitempty"`
	Taints []string `json:"taints,omitempty"`
	// These are in cores, bytes and counts.
	Allocatable map[corev1.ResourceName]float64 `json:"allocatable,omitempty"`
	Free        map[corev1.ResourceName]float64 `json:"free,omitempty"`
}

type resource struct {
	overview.Detail
	// Pool is present for a WorkerPool.
	Pool *pool `json:"pool,omitempty"`

	source kinds.Resource
}

type pool struct {
	v1alpha1.WorkerCounts
	MinIdle    int32 `json:"minIdle"`
	MaxWorkers int32 `json:"maxWorkers,omitempty"`
}

type mailboxItem struct {
	*decide.Assignment
}

type session struct {
	overview.Session
	UID    types.UID `json:"uid"`
	Silent bool      `json:"silent"`
}

type workflow struct {
	overview.Workflow
	NextRunAt *metav1.Time `json:"nextRunAt,omitempty"`
}

type run struct {
	overview.Run
	UID        types.UID    `json:"uid"`
	Created    time.Time    `json:"created"`
	StartedAt  *metav1.Time `json:"startedAt,omitempty"`
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
	Silent     bool         `json:"silent"`
}

// digest returns nil for an object that is of no concern.
func digest(kindName string, object *unstructured.Unstructured) (item, error) {
	switch kindName {
	case kindSpokeCluster:
		return convert(object, clusterOf)
	case kindAssignment:
		return convert(object, assignmentOf)
	case assignment.KindSession:
		return convert(object, func(s *v1alpha1.Session) item {
			return &session{overview.SessionOf(s), s.UID, silent(s.Status.Conditions)}
		})
	case assignment.KindWorkflow:
		return convert(object, func(w *v1alpha1.Workflow) item { return &workflow{overview.WorkflowOf(w), w.Status.NextRunAt} })
	case assignment.KindWorkflowRun:
		return convert(object, runOf)
	}
	kind, err := kinds.Named(kindName)
	if err != nil {
		return nil, err
	}
	source, err := kind.Decode(object)
	if source == nil {
		return nil, err
	}
	return resourceOf(source), nil
}

// convert does without a spec that cannot be read, since the status then says so.
func convert[T any](object *unstructured.Unstructured, sumUp func(*T) item) (item, error) {
	typed := new(T)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed) != nil {
		delete(object.Object, "spec")
		typed = new(T)
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
			return nil, fmt.Errorf("decode %s: %w", client.ObjectKeyFromObject(object), err)
		}
	}
	return sumUp(typed), nil
}

func clusterOf(spoke *v1alpha1.SpokeCluster) item {
	c := &cluster{Cluster: overview.ClusterOf(spoke), Agent: spoke.Status.AgentVersion}
	for _, taint := range spoke.Spec.Taints {
		c.Taints = append(c.Taints, (&corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}).ToString())
	}
	if capacity := spoke.Status.Capacity; capacity != nil {
		c.Allocatable, c.Free = amounts(capacity.Allocatable), amounts(capacity.Free)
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

func resourceOf(source kinds.Resource) *resource {
	r := &resource{Detail: overview.DetailOf(source), source: source}
	// Each share is a document of its own.
	r.Clusters = nil
	source.Object().SetManagedFields(nil)
	if p, is := source.Object().(*v1alpha1.WorkerPool); is {
		r.Pool = &pool{WorkerCounts: p.Status.WorkerCounts, MinIdle: p.Spec.MinIdle, MaxWorkers: p.Spec.MaxWorkers}
	}
	return r
}

func assignmentOf(stored *v1alpha1.Assignment) item {
	if _, inMailbox := names.ClusterOf(stored.Namespace); !inMailbox || stored.Name != names.Assignment(stored.Spec.Resource) {
		return nil
	}
	parsed := decide.Parse(stored)
	stored.Spec.Payload, stored.Spec.Record, stored.Status.Detail, stored.ManagedFields = nil, "", "", nil
	return &mailboxItem{parsed}
}

func runOf(stored *v1alpha1.WorkflowRun) item {
	status := stored.Status
	return &run{
		Run: overview.RunOf(stored), UID: stored.UID, Created: stored.CreationTimestamp.Time, StartedAt: status.StartedAt, FinishedAt: status.FinishedAt,
		Silent: silent(status.Conditions),
	}
}

// silent reports whether the cluster of a Session or a run is not heard from, so that its phase is the last one known.
func silent(conditions []metav1.Condition) bool {
	return meta.IsStatusConditionPresentAndEqual(conditions, v1alpha1.ConditionReady, metav1.ConditionUnknown)
}
