package kinds

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/variables"
)

// reasonTooFewReady means that a Monitor finds fewer ready pods than its minReady.
const reasonTooFewReady = "TooFewReady"

// maxSelected bounds each count that a spoke can report, above the 150,000 pods that a cluster can have.
const maxSelected = 200_000

type monitor struct {
	*v1alpha1.Monitor
}

func (m monitor) Object() Object                { return m.Monitor }
func (m monitor) Copy() Resource                { return monitor{m.DeepCopy()} }
func (m monitor) ID() v1alpha1.ResourceID       { return idOf(assignment.KindMonitor, m.Monitor) }
func (m monitor) Status() *v1alpha1.FleetStatus { return &m.Monitor.Status.FleetStatus }

// Policy keeps a Monitor on the clusters that are in trouble, where it is needed most.
func (m monitor) Policy() Policy {
	where := m.Spec.Placement
	where.Failover = cmp.Or(where.Failover, &v1alpha1.Failover{Mode: v1alpha1.FailoverNever})
	if len(where.Tolerations) == 0 {
		where.Tolerations = []v1alpha1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	return Policy{Placement: where}
}

func (m monitor) Content(*manifest.Reader) (assignment.RevisionContent, []Source, error) {
	spec, err := json.Marshal(assignment.Monitor{Selector: m.Spec.Selector})
	return assignment.RevisionContent{Spec: spec}, nil, err
}

func (monitor) Demand(Rendering) assignment.Demand {
	return assignment.Demand{WatchesOnly: true}
}

func (monitor) Parse(_ *manifest.Reader, content assignment.RevisionContent) (Template, error) {
	return func(_ *manifest.Reader, inputs Inputs) (Rendering, error) {
		spec, err := expandSpec(inputs.Variables, content.Spec, reflect.TypeFor[assignment.Monitor]())
		if err != nil {
			return Rendering{}, variableProblem(err)
		}
		reason := ReasonInvalidSpec
		if len(inputs.Variables.Values) > 0 {
			reason = ReasonInvalidVariable
		}
		var watched assignment.Monitor
		if err = json.Unmarshal([]byte(variables.Mask(string(spec))), &watched); err == nil {
			_, err = metav1.LabelSelectorAsSelector(&watched.Selector)
		}
		if err != nil {
			return Rendering{}, problemf(reason, "selector: %v", err)
		}
		return Rendering{Content: assignment.Content{Spec: spec}}, nil
	}, nil
}

func (m monitor) Fold(_ assignment.Demand, reports []Report) Folded {
	status := &m.Monitor.Status
	status.MonitorCounts = v1alpha1.MonitorCounts{}
	trouble := ""
	for _, report := range reports {
		if report.Silent {
			continue
		}
		found := findingsOf(report.Status)
		for i, count := range countsOf(&found.MonitorCounts) {
			*countsOf(&status.MonitorCounts)[i] += *count
		}
		if trouble == "" && found.Trouble != "" {
			trouble = "; " + report.Cluster + ": " + found.Trouble
		}
		if i := slices.IndexFunc(status.Clusters, func(c v1alpha1.ClusterStatus) bool { return c.Name == report.Cluster }); i >= 0 {
			row := &status.Clusters[i]
			row.Replicas, row.ReadyReplicas, row.Message = found.Pods, found.ReadyPods, cmp.Or(row.Message, found.Trouble)
		}
	}
	ready := fmt.Sprintf("%d of %s ready", status.ReadyPods, text.Count(status.Pods, "pod"))
	if status.ReadyPods < m.Spec.MinReady {
		return Folded{Shortfall: &Problem{Reason: reasonTooFewReady, Message: fmt.Sprintf("%s, and minReady is %d%s", ready, m.Spec.MinReady, trouble)}}
	}
	return Folded{Note: ready + trouble}
}

// findingsOf reads a spoke's report on a Monitor. One that cannot be read has found nothing.
func findingsOf(report v1alpha1.AssignmentStatus) assignment.MonitorDetail {
	var detail assignment.MonitorDetail
	_ = json.Unmarshal([]byte(report.Detail), &detail)
	for _, count := range countsOf(&detail.MonitorCounts) {
		*count = min(max(*count, 0), maxSelected)
	}
	detail.Trouble = text.Clip(detail.Trouble, text.MaxMessage)
	return detail
}

func countsOf(c *v1alpha1.MonitorCounts) []*int32 {
	return []*int32{&c.Pods, &c.ReadyPods, &c.Claims, &c.BoundClaims, &c.Services, &c.ReadyServices}
}
