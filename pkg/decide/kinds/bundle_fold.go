package kinds

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
)

// maxName bounds the names in a report, which the hub does not trust.
const maxName = 320

func (b bundle) Fold(_ assignment.Demand, reports []Report) Folded {
	var folded Folded
	var objects []v1alpha1.ObjectStatus
	fields := make([][]v1alpha1.FieldValue, len(reports))
	unchecked, drifted, unmirrored := 0, 0, 0
	for i, report := range reports {
		var detail assignment.BundleDetail
		if len(report.Status.Detail) > assignment.MaxDetail || json.Unmarshal([]byte(report.Status.Detail), &detail) != nil {
			continue
		}
		unchecked, drifted = max(unchecked, detail.Unchecked), max(drifted, detail.Drifted)
		for _, object := range detail.Objects[:min(len(detail.Objects), assignment.MaxObjects)] {
			objects = append(objects, objectOn(report, object))
		}
		for _, field := range detail.Fields[:min(len(detail.Fields), assignment.MaxFields)] {
			fields[i] = append(fields[i], v1alpha1.FieldValue{
				Name:    text.Clip(field.Name, maxName),
				Cluster: report.Cluster,
				Object:  text.Clip(field.Object, maxName),
				Value:   text.Clip(field.Value, assignment.MaxValue),
			})
		}
		if len(reports) == 1 && report.Updated && !report.Silent {
			folded.Mirrors, unmirrored = detail.Mirrors, detail.Unmirrored
		}
	}
	slices.SortStableFunc(objects, assignment.WorstFirst)
	b.status.Objects, b.status.Fields = objects[:min(len(objects), assignment.MaxObjects)], fairly(fields, assignment.MaxFields)

	var notes []string
	if unchecked > 0 {
		notes = append(notes, text.Count(unchecked, "object")+" applied with health unchecked")
	}
	if drifted > 0 {
		notes = append(notes, text.Count(drifted, "object")+" drifted")
	}
	if unmirrored > 0 {
		notes = append(notes, text.Count(unmirrored, "object")+" not mirrored, for the size of its status")
	}
	folded.Note = strings.Join(notes, "; ")
	return folded
}

// fairly joins the clusters' lists, up to a limit. It shortens the longest, so that no cluster crowds another out.
func fairly[T any](lists [][]T, limit int) []T {
	taken := make([][]T, len(lists))
	for round, before := 0, -1; limit > 0 && limit != before; round++ {
		before = limit
		for i, list := range lists {
			if round < len(list) && limit > 0 {
				taken[i], limit = list[:round+1], limit-1
			}
		}
	}
	return slices.Concat(taken...)
}

// objectOn bounds one verdict of a spoke, and makes it as uncertain as the report is.
func objectOn(report Report, object v1alpha1.ObjectStatus) v1alpha1.ObjectStatus {
	bounded := v1alpha1.ObjectStatus{
		Cluster:    report.Cluster,
		APIVersion: text.Clip(object.APIVersion, maxName),
		Kind:       text.Clip(object.Kind, maxName),
		Namespace:  text.Clip(object.Namespace, maxName),
		Name:       text.Clip(object.Name, maxName),
		Health:     v1alpha1.Health(text.Clip(string(cmp.Or(object.Health, v1alpha1.HealthUnknown)), maxName)),
		Message:    text.Clip(object.Message, assignment.MaxValue),
	}
	for _, field := range object.Drift[:min(len(object.Drift), assignment.MaxDriftFields)] {
		bounded.Drift = append(bounded.Drift, text.Clip(field, maxName))
	}
	if report.Silent {
		bounded.Health, bounded.Message = v1alpha1.HealthUnknown, "the cluster is not Ready"
	}
	return bounded
}
