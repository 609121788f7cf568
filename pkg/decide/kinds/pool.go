package kinds

import (
	"cmp"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
)

const (
	// maxWorkers is the schema's bound, which also holds for overrides and for what a spoke reports.
	maxWorkers = 1000
	// maxWaiting bounds the queue that a spoke can report.
	maxWaiting      = 100_000
	maxPoolClusters = 50
)

type pool struct {
	*v1alpha1.WorkerPool
}

func (p pool) Object() Object                { return p.WorkerPool }
func (p pool) Copy() Resource                { return pool{p.DeepCopy()} }
func (p pool) ID() v1alpha1.ResourceID       { return idOf(assignment.KindWorkerPool, p.WorkerPool) }
func (p pool) Status() *v1alpha1.FleetStatus { return &p.WorkerPool.Status.FleetStatus }

func (p pool) Policy() Policy {
	return Policy{Placement: p.Spec.Placement, Delivery: p.Spec.Delivery}
}

func (p pool) Content(reader *manifest.Reader) (assignment.RevisionContent, []Source, error) {
	base := p.Spec.WorkerPoolContent.DeepCopy()
	base.MinIdle, base.MaxWorkers = fromShare, fromShare
	if restart := p.Annotations[v1alpha1.AnnotationRestart]; restart != "" {
		metav1.SetMetaDataAnnotation(&base.Template.ObjectMeta, v1alpha1.AnnotationRestart, restart)
	}
	spec, err := json.Marshal(base)
	if err != nil {
		return assignment.RevisionContent{}, nil, problemf(ReasonInvalidSpec, "spec cannot be encoded: %v", err)
	}
	content := assignment.RevisionContent{Spec: spec, Overrides: untargeted(p.Spec.Overrides)}
	sources := followed{namespace: p.Namespace}
	sources.follow(&base.Template.Spec)
	err = tryOverrides(reader, content, func(document []byte, index int) ([]byte, error) {
		document, variant, err := overridePool(reader, noCluster, document, nil, p.Spec.Overrides[index])
		if err == nil {
			sources.follow(&variant.Template.Spec)
		}
		return document, err
	})
	return content, sources.list, err
}

func (p pool) Demand(Rendering) assignment.Demand {
	workers := assignment.Unit{Name: assignment.UnitWorkers, Replicas: p.Spec.MinIdle, MaxReplicas: p.Spec.MaxWorkers, Pod: podOf(&p.Spec.Template.Spec)}
	return withOwnSelectors(assignment.Demand{Units: []assignment.Unit{workers}}, untargeted(p.Spec.Overrides))
}

func (p pool) Fold(_ assignment.Demand, reports []Report) Folded {
	var total v1alpha1.WorkerCounts
	var byCluster []v1alpha1.ClusterWorkers
	for _, report := range reports {
		if report.Silent {
			continue
		}
		counts := WorkersOf(report.Status).WorkerCounts
		total.Idle, total.Claimed, total.Waiting = total.Idle+counts.Idle, total.Claimed+counts.Claimed, total.Waiting+counts.Waiting
		byCluster = append(byCluster, v1alpha1.ClusterWorkers{Cluster: report.Cluster, WorkerCounts: counts})
	}
	slices.SortStableFunc(byCluster, func(a, b v1alpha1.ClusterWorkers) int {
		return cmp.Or(cmp.Compare(b.Waiting, a.Waiting), cmp.Compare(b.Claimed, a.Claimed))
	})
	p.WorkerPool.Status.WorkerCounts, p.WorkerPool.Status.Workers = total, byCluster[:min(len(byCluster), maxPoolClusters)]
	return Folded{}
}

// WorkersOf reads a spoke's report on a pool. One that cannot be read has no workers.
func WorkersOf(report v1alpha1.AssignmentStatus) assignment.PoolDetail {
	var detail assignment.PoolDetail
	_ = json.Unmarshal([]byte(report.Detail), &detail)
	for _, count := range []*int32{&detail.Idle, &detail.Claimed, &detail.MaxWorkers} {
		*count = min(max(*count, 0), maxWorkers)
	}
	detail.Waiting = min(max(detail.Waiting, 0), maxWaiting)
	return detail
}
