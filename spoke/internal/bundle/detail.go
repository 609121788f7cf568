package bundle

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/healthrule"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/local"
)

// detail reports on single objects, within the bounds of a report.
func detail(spec assignment.Bundle, outcomes []apply.Outcome) string {
	d := assignment.BundleDetail{Fields: fieldValues(spec.StatusFields, outcomes)}
	for _, outcome := range outcomes {
		if outcome.Health == v1alpha1.HealthUnchecked {
			d.Unchecked++
		}
		if len(outcome.Drift) > 0 {
			d.Drifted++
		}
		if catalog.IsCustom(outcome.Ref.Group) || !outcome.Fine() || outcome.Note != "" || len(outcome.Drift) > 0 {
			d.Objects = append(d.Objects, objectStatus(outcome))
		}
		if mirror, found := mirrorOf(spec, outcome); found {
			d.Mirrors = append(d.Mirrors, mirror)
		}
	}
	slices.SortStableFunc(d.Objects, assignment.WorstFirst)
	d.Objects = d.Objects[:min(len(d.Objects), assignment.MaxObjects)]
	slices.SortStableFunc(d.Mirrors, func(a, b assignment.Mirror) int { return len(a.Status) - len(b.Status) })
	// A detail that is too large loses its largest statuses first, and then half of the rest at a time.
	for {
		switch encoded := local.Detail(d); {
		case encoded != "" || len(d.Mirrors)+len(d.Objects)+len(d.Fields) == 0:
			return encoded
		case len(d.Mirrors) > 0:
			d.Mirrors, d.Unmirrored = d.Mirrors[:len(d.Mirrors)-1], d.Unmirrored+1
		default:
			d.Objects, d.Fields = d.Objects[:len(d.Objects)/2], d.Fields[:len(d.Fields)/2]
		}
	}
}

func objectStatus(outcome apply.Outcome) v1alpha1.ObjectStatus {
	return v1alpha1.ObjectStatus{
		APIVersion: outcome.GetAPIVersion(),
		Kind:       outcome.Ref.Kind,
		Namespace:  outcome.Ref.Namespace,
		Name:       outcome.Ref.Name,
		Health:     outcome.Health,
		Message:    text.Clip(outcome.Words(), assignment.MaxValue),
		Drift:      outcome.Drift[:min(len(outcome.Drift), assignment.MaxDriftFields)],
	}
}

func mirrorOf(spec assignment.Bundle, outcome apply.Outcome) (assignment.Mirror, bool) {
	if !outcome.Applied || outcome.Live == nil || outcome.Live.Object["status"] == nil || !slices.Contains(spec.Mirror, outcome.Ref) {
		return assignment.Mirror{}, false
	}
	status, err := json.Marshal(outcome.Live.Object["status"])
	return assignment.Mirror{Ref: outcome.Ref, Generation: outcome.Live.GetGeneration(), Status: status}, err == nil
}

func fieldValues(fields []v1alpha1.StatusField, outcomes []apply.Outcome) (values []v1alpha1.FieldValue) {
	for _, field := range fields {
		path, pathErr := healthrule.ParsePath(field.JSONPath)
		target, targetErr := assignment.NewTarget(&field.Target)
		if pathErr != nil || targetErr != nil {
			// The hub has refused such a revision.
			continue
		}
		for _, outcome := range outcomes {
			if outcome.Live == nil || !target.Picks(outcome.Unstructured) || len(values) == assignment.MaxFields {
				continue
			}
			if value := path.Find(readable(outcome)); value != "" {
				object := outcome.Ref.Kind + "/" + outcome.Ref.Name
				values = append(values, v1alpha1.FieldValue{Name: field.Name, Object: object, Value: text.Clip(value, assignment.MaxValue)})
			}
		}
	}
	return values
}

// readable returns the part of an object that may be sent to the hub. If the manifest came from a Secret, that is only the status.
func readable(outcome apply.Outcome) *unstructured.Unstructured {
	if !assignment.Confidential(outcome.Unstructured) {
		return outcome.Live
	}
	return &unstructured.Unstructured{Object: map[string]any{"status": outcome.Live.Object["status"]}}
}
