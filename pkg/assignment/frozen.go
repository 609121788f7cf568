package assignment

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
)

// AnnotationTicket holds the resource version that a run had when the hub first saw it. Among runs that were created in
// the same second, it decides which is first in the queue.
const AnnotationTicket = "nave.dev/ticket"

const defaultRunTimeout = 24 * time.Hour

// Frozen is a run's own copy of its Workflow, which later edits do not change. It is stored in parts beside the run.
type Frozen struct {
	Steps      []Step               `json:"steps"`
	Parameters map[string]string    `json:"parameters,omitempty"`
	Settings   v1alpha1.RunSettings `json:"settings"`
	// MaxConcurrentRuns counts once the Workflow is gone.
	MaxConcurrentRuns *int32 `json:"maxConcurrentRuns,omitempty"`

	Objects []*unstructured.Unstructured `json:"-"`
}

// Outline returns a copy without the pod templates, commands and objects, which may be large.
func (f *Frozen) Outline() *Frozen {
	outline := &Frozen{Settings: f.Settings, MaxConcurrentRuns: f.MaxConcurrentRuns}
	for _, step := range f.Steps {
		outline.Steps = append(outline.Steps, Step{Name: step.Name, Finally: step.Finally, Pool: step.Pool})
	}
	return outline
}

// Pools names the WorkerPools that the steps run in.
func (f *Frozen) Pools() (pools []string) {
	for _, step := range f.Steps {
		if step.Pool != "" && !slices.Contains(pools, step.Pool) {
			pools = append(pools, step.Pool)
		}
	}
	return pools
}

// Timeout returns how long the run may take.
func (f *Frozen) Timeout(run *v1alpha1.WorkflowRun) time.Duration {
	return cmp.Or(run.Spec.Timeout, f.Settings.Timeout, &metav1.Duration{Duration: defaultRunTimeout}).Duration
}
