package local

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
)

// Report turns the verdict on a whole share into a report.
func Report(verdict health.Verdict) v1alpha1.AssignmentStatus {
	status := v1alpha1.AssignmentStatus{Phase: verdict.Phase()}
	if !verdict.Fine() {
		status.Reason, status.Message = verdict.Reason, text.Clip(verdict.Message, text.MaxMessage)
	}
	if !allowedReason.MatchString(status.Reason) {
		status.Reason = "Unhealthy"
	}
	return status
}

// ReportOn is Report for a share that consists of objects. If the share is ready, the message has the objects' notes.
func (w Work) ReportOn(verdict health.Verdict, outcomes []apply.Outcome) v1alpha1.AssignmentStatus {
	status := Report(verdict)
	if verdict.Fine() {
		status.Message = apply.Notes(outcomes)
	}
	status.Unverified, status.Retained = apply.Unverified(outcomes), w.Retained()
	return status
}

// WithTargets adds to a report what the share's public names can point at.
func (w Work) WithTargets(ctx context.Context, report v1alpha1.AssignmentStatus, outcomes []apply.Outcome) (_ v1alpha1.AssignmentStatus, err error) {
	var objects []*unstructured.Unstructured
	for _, outcome := range outcomes {
		if outcome.Live != nil {
			objects = append(objects, outcome.Live)
		}
	}
	report.Targets, err = w.backends.Targets(ctx, w.Order.Targets, objects, report.Available)
	return report, err
}

// withNotices adds drift and warnings to a report. The hub turns them into events.
func withNotices(report v1alpha1.AssignmentStatus, summary apply.Summary, now metav1.Time) v1alpha1.AssignmentStatus {
	if len(summary.Drift) > 0 {
		report.Drift = &v1alpha1.DriftNotice{Time: now, Message: text.Clip(strings.Join(summary.Drift, "; "), text.MaxMessage)}
	}
	warnings := summary.Warnings
	if named := assignment.MaxWarnings - 1; len(warnings) > assignment.MaxWarnings {
		warnings = append(warnings[:named:named], fmt.Sprintf("%d more objects were applied with warnings", len(warnings)-named))
	}
	for _, warning := range warnings {
		report.Warnings = append(report.Warnings, v1alpha1.WarningNotice{Time: now, Message: text.Clip(warning, text.MaxMessage)})
	}
	return report
}

// allowedReason is what the hub's schema allows as a reason. A kubelet may give any other, and the hub would refuse the whole report.
var allowedReason = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9]{0,63})?$`)

// Unit turns the verdict on one unit into its status.
func Unit(name string, verdict health.Verdict) v1alpha1.UnitStatus {
	return v1alpha1.UnitStatus{
		Name:          name,
		Phase:         verdict.Phase(),
		Replicas:      verdict.Replicas.Wanted,
		Ready:         verdict.Replicas.Ready,
		Scheduled:     verdict.Replicas.Scheduled,
		Unschedulable: verdict.Replicas.Unschedulable,
		Declined:      verdict.Replicas.Declined,
		OverQuota:     verdict.OverQuota(),
	}
}

// Detail encodes a report's detail. It returns "" if the detail is too large.
func Detail[T any](detail T) string {
	encoded := text.JSON(detail)
	if len(encoded) > assignment.MaxDetail {
		return ""
	}
	return string(encoded)
}
