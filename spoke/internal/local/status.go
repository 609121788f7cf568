package local

import (
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
		status.Reason, status.Message = reasonOf(verdict), text.Clip(verdict.Message, text.MaxMessage)
	}
	return status
}

// ReportWithNotes is Report, with the objects' notes as the message if the share is ready.
func ReportWithNotes(verdict health.Verdict, notes []string) v1alpha1.AssignmentStatus {
	status := Report(verdict)
	if verdict.Fine() {
		status.Message = JoinNotes(notes)
	}
	return status
}

// JoinNotes makes one message of the first few notes, and counts the rest.
func JoinNotes(notes []string) string {
	const few = 3
	if len(notes) > few {
		notes = append(notes[:few:few], "and notes on "+text.Count(len(notes)-few, "more object"))
	}
	return text.Clip(strings.Join(notes, "; "), text.MaxMessage)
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

// reasonOf replaces a reason from a kubelet that the hub's schema does not allow, since the hub would refuse the whole report.
func reasonOf(verdict health.Verdict) string {
	for i, r := range verdict.Reason {
		isLetter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
		if i >= 64 || !isLetter && (i == 0 || r < '0' || r > '9') {
			return "Unhealthy"
		}
	}
	return verdict.Reason
}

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
	// A detail is plain data, which always encodes.
	encoded, _ := json.Marshal(detail)
	if len(encoded) > assignment.MaxDetail {
		return ""
	}
	return string(encoded)
}
