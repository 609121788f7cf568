package kinds

import (
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
)

const (
	maxEndpoints = 50
	// maxEndpointBytes keeps one spoke from filling the status that all clusters share.
	maxEndpointBytes = 1024
	// endpointBudget bounds all the endpoints of an App, however many components it has.
	endpointBudget = 256 << 10
)

// componentReport is one cluster's report on one component.
type componentReport struct {
	*Report
	share  v1alpha1.UnitShare
	unit   v1alpha1.UnitStatus
	detail assignment.ComponentDetail
}

// upToDate reports whether the verdict is about the component as the cluster should run it now. That may be an earlier
// revision, as before the cluster's stage or after an undo. A report from before a change to another component still is
// up to date, which keeps this one from flapping.
func (r componentReport) upToDate() bool {
	return r.unit.Name != "" && (r.Answered || (r.detail.Share == r.share && r.hasNewest()))
}

func (r componentReport) hasNewest() bool {
	return r.Updated || r.detail.Content == r.NewestUnits[r.unit.Name]
}

func (a app) Fold(demand assignment.Demand, reports []Report) Folded {
	details := make([]assignment.AppDetail, len(reports))
	for i, report := range reports {
		// A detail that cannot be read leaves the counts, which are enough for a verdict.
		_ = json.Unmarshal([]byte(report.Status.Detail), &details[i])
	}
	var folded Folded
	var statuses []v1alpha1.ComponentStatus
	for i := range a.Spec.Components {
		component := &a.Spec.Components[i]
		own := reportsOn(component, reports, details)
		status, faulty := foldComponent(component.Name, demand, own)
		status.Endpoints = endpointsOf(own, endpointBudget/len(a.Spec.Components))
		statuses = append(statuses, status)
		folded.Events = append(folded.Events, a.readinessEvents(status, faulty)...)
	}
	a.App.Status.Components = statuses
	return folded
}

// reportsOn returns the reports of the clusters that have a part in the component.
func reportsOn(component *v1alpha1.Component, reports []Report, details []assignment.AppDetail) []componentReport {
	var all, withReplicas []componentReport
	for i := range reports {
		report := componentReport{
			Report: &reports[i],
			share:  find(reports[i].Share, func(s v1alpha1.UnitShare) bool { return s.Name == component.Name }),
			unit:   find(reports[i].Status.Units, func(u v1alpha1.UnitStatus) bool { return u.Name == component.Name }),
			detail: find(details[i].Components, func(d assignment.ComponentDetail) bool { return d.Name == component.Name }),
		}
		all = append(all, report)
		if report.share.Replicas > 0 || report.share.Name == "" {
			withReplicas = append(withReplicas, report)
		}
	}
	if len(withReplicas) == 0 {
		return all
	}
	return withReplicas
}

func foldComponent(name string, demand assignment.Demand, reports []componentReport) (_ v1alpha1.ComponentStatus, faulty bool) {
	status := v1alpha1.ComponentStatus{Name: name}
	var faults, waits, silent, notes, earlier []string
	staying := 0
	for _, report := range reports {
		if report.Leaving {
			continue
		}
		staying++
		replicas, upToDate := report.share.Replicas, report.upToDate()
		if upToDate {
			replicas = report.unit.Replicas
		}
		status.Replicas += replicas
		switch {
		case report.Silent && report.share.Done:
			status.ReadyReplicas += replicas
		case report.Silent:
			silent = append(silent, report.Cluster)
		case !upToDate && report.Earlier && report.Answered:
			waits = append(waits, report.Cluster+": runs an earlier revision, which does not have this component")
		case !upToDate:
			waits = append(waits, report.Cluster+": not updated yet")
		default:
			status.ReadyReplicas += report.unit.Ready
			message := report.Cluster + ": " + report.detail.Message
			switch {
			case report.unit.Phase == v1alpha1.PhaseProgressing:
				waits = append(waits, message)
			case report.unit.Phase != v1alpha1.PhaseReady:
				faults = append(faults, message)
			case report.detail.Message != "":
				notes = append(notes, message)
			case report.Earlier && !report.hasNewest():
				earlier = append(earlier, report.Cluster)
			}
		}
	}
	if unit := demand.Unit(name); unit.Divisible && status.Replicas < unit.Replicas {
		waits = append(waits, fmt.Sprintf("%d of %d replicas have no cluster", unit.Replicas-status.Replicas, unit.Replicas))
		status.Replicas = unit.Replicas
	}
	status.Ready = metav1.ConditionFalse
	switch troubles := slices.Concat(faults, waits); {
	case staying == 0:
		status.Message = "on no cluster"
	case len(troubles) > 0:
		status.Message = text.Clip(troubles[0], text.MaxMessage)
	case len(silent) > 0:
		status.Ready, status.Message = metav1.ConditionUnknown, "no word from "+text.List(silent, 3)
	case len(notes) > 0:
		status.Ready, status.Message = metav1.ConditionTrue, text.Clip(notes[0], text.MaxMessage)
	case len(earlier) > 0:
		status.Ready, status.Message = metav1.ConditionTrue, "an earlier revision runs on "+text.List(earlier, 3)
	default:
		status.Ready = metav1.ConditionTrue
	}
	return status, len(faults) > 0
}

func endpointsOf(reports []componentReport, budget int) []v1alpha1.Endpoint {
	var endpoints []v1alpha1.Endpoint
	for _, report := range reports {
		if report.detail.Endpoint == nil || report.unit.Replicas == 0 {
			continue
		}
		endpoint := *report.detail.Endpoint
		endpoint.Cluster = report.Cluster
		encoded, err := json.Marshal(endpoint)
		if err != nil || len(encoded) > maxEndpointBytes {
			continue
		}
		budget -= len(encoded)
		if budget < 0 || len(endpoints) == maxEndpoints {
			break
		}
		endpoints = append(endpoints, endpoint)
	}
	return endpoints
}

// readinessEvents compares a component's new status with the stored one. Its first status is no change, unless
// that is Unknown. A component that is only on its way, as after scaling, is no cause for a warning.
func (a app) readinessEvents(now v1alpha1.ComponentStatus, faulty bool) []Event {
	before := find(a.App.Status.Components, func(s v1alpha1.ComponentStatus) bool { return s.Name == now.Name })
	switch {
	case now.Ready == before.Ready || (before.Name == "" && now.Ready != metav1.ConditionUnknown):
		return nil
	case now.Ready == metav1.ConditionTrue:
		return []Event{{Reason: "ComponentReady", Message: fmt.Sprintf("Component %s is ready", now.Name)}}
	case now.Ready == metav1.ConditionUnknown:
		return []Event{{Warning: true, Reason: "ComponentUnknown", Message: fmt.Sprintf("Component %s is unknown: %s", now.Name, now.Message)}}
	default:
		return []Event{{Warning: faulty, Reason: "ComponentNotReady", Message: fmt.Sprintf("Component %s is not ready: %s", now.Name, now.Message)}}
	}
}

// find returns the first item that matches, or else the zero value.
func find[T any](items []T, matches func(T) bool) (found T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		found = items[i]
	}
	return found
}
