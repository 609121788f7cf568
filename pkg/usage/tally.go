package usage

import (
	"nave.dev/nave/api/v1alpha1"
)

// Tally adds up reports. Its zero value is empty.
type Tally struct {
	report v1alpha1.UsageReport
	stale  bool
}

// Add takes in one share's report, which may be nil.
func (t *Tally) Add(report *v1alpha1.UsageReport, stale bool) {
	if report == nil {
		return
	}
	Add(&t.report.Own, report.Own)
	Add(&t.report.Shared, report.Shared)
	t.stale = t.stale || stale
}

// Count takes in one object.
func (t *Tally) Count(amounts v1alpha1.Amounts, own bool) {
	if own {
		Add(&t.report.Own, amounts)
	} else {
		Add(&t.report.Shared, amounts)
	}
}

// Report returns the sum as a spoke sends it, or nil if it is nothing.
func (t *Tally) Report() *v1alpha1.UsageReport {
	if Empty(t.report.Own) && Empty(t.report.Shared) {
		return nil
	}
	return &t.report
}

// Status returns the sum as users read it, or nil if it is nothing.
func (t *Tally) Status() *v1alpha1.UsageStatus {
	if t.Report() == nil {
		return nil
	}
	var all v1alpha1.Amounts
	Add(&all, t.report.Own)
	Add(&all, t.report.Shared)
	status := &v1alpha1.UsageStatus{Usage: Quantities(all), Stale: t.stale}
	if !Empty(t.report.Shared) {
		status.Shared = new(Quantities(t.report.Shared))
	}
	return status
}

// Own returns the part of a status, which may be nil, that no other resource counts.
func Own(status *v1alpha1.UsageStatus) v1alpha1.Amounts {
	if status == nil {
		return v1alpha1.Amounts{}
	}
	if status.Shared == nil {
		return amountsOf(status.Usage)
	}
	return less(amountsOf(status.Usage), amountsOf(*status.Shared))
}
