package decide

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/text"
)

const maxClusters = 50

// Reasons of the conditions, besides those of Problems and those that spokes report.
const (
	reasonReady          = "Ready"
	ReasonProgressing    = "Progressing"
	reasonClusterUnknown = "ClusterUnknown"
	reasonRewound        = "Rewound"
)

// deriveStatus is the one place that writes the summary, the rows and the conditions.
func (d *decision) deriveStatus() {
	var rows []row
	var reports []kinds.Report
	summary := v1alpha1.Summary{}
	for _, slot := range d.slots {
		row, report := rowOf(slot, d.status.Revision), d.reportOf(slot)
		if freeze := d.stoppedDeadline(slot); freeze != nil && row.Ready == metav1.ConditionFalse {
			row.Message += "; no deadline runs, since the cluster " + freeze.Message
		}
		rows, reports = append(rows, row), append(reports, report)
		summary.Clusters++
		summary.Updated += count(report.Updated)
		summary.Ready += count(row.Ready == metav1.ConditionTrue)
		summary.Failed += count(row.standing <= degraded)
		summary.Unknown += count(row.standing == unknown)
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.standing, b.standing) })
	d.status.Summary, d.status.Clusters = summary, nil
	d.status.Usage = d.usageOf(d.Assignments)
	for _, row := range rows[:min(len(rows), maxClusters)] {
		if stored := d.Assignments[row.Name]; stored != nil {
			row.Usage = d.usageOf(map[string]*Assignment{row.Name: stored})
		}
		d.status.Clusters = append(d.status.Clusters, row.ClusterStatus)
	}
	d.status.ObservedGeneration = d.Resource.Object().GetGeneration()
	folded := d.outcome.Resource.Fold(d.demand, reports)
	d.outcome.Events, d.outcome.Mirrors = folded.Events, folded.Mirrors
	var note string
	d.status.FormerClusters, note = d.formerClusters()
	v := d.judge(rows, folded)
	if madeUp := d.reportSource(); v.ready == metav1.ConditionTrue {
		v.message += madeUp
	}
	v.message += note
	d.conditions().say(v)
	d.setAvailable()
}

func count(counts bool) int32 {
	if counts {
		return 1
	}
	return 0
}

func (d *decision) reportOf(slot *slot) kinds.Report {
	report := kinds.Report{Cluster: slot.cluster.Name, Silent: !slot.cluster.Ready, Leaving: slot.share.Leaving}
	if slot.order != nil {
		phase := slot.phase()
		report.Share, report.Earlier = slot.order.Share, slot.order.Revision != d.status.Revision
		report.Answered = phase != "" && phase != v1alpha1.PhaseRewound
		report.Updated = report.Answered && !report.Earlier && !slot.stale
	}
	if slot.stored.Runs() {
		report.Status = slot.stored.Status
	}
	if d.target != nil && d.target.Rendered != nil {
		// judgeData has had this rendered for each cluster that can have reported.
		variant, _ := d.variantFor(d.target, slot.cluster)
		report.NewestUnits = d.target.Rendered[variant].Units
	}
	return report
}

// judge finds the most pressing thing to say. The rows have the worst first.
func (d *decision) judge(rows []row, folded kinds.Folded) verdict {
	notReady := verdict{ready: metav1.ConditionFalse, reason: ReasonProgressing}
	stall := slices.IndexFunc(d.problems, func(problem kinds.Problem) bool { return !EndsByItself(problem.Reason) })
	switch {
	case d.Draft.Fetching:
		notReady.reason, notReady.message = v1alpha1.ReasonFetching, "the hub is fetching the source"
		return notReady
	case stall >= 0:
		notReady.stalled, notReady.reason, notReady.message = true, d.problems[stall].Reason, d.problems[stall].Message
		return notReady
	case len(d.problems) > 0 && (len(rows) == 0 || rows[0].standing > degraded):
		notReady.reason, notReady.message = d.problems[0].Reason, d.problems[0].Message
		return notReady
	case len(rows) == 0:
		notReady.message = cmp.Or(d.outcome.Placement.Handover, "on no cluster yet")
		return notReady
	}
	worst := rows[0]
	var alike []string
	for _, row := range rows {
		if row.standing == worst.standing {
			alike = append(alike, row.Name)
		}
	}
	notReady.message = worst.Name + ": " + worst.Message + andMore(len(alike)-1)
	if d.pausedMidway() {
		notReady.reason = assignment.ReasonPaused
	} else if i := slices.IndexFunc(d.slots, func(s *slot) bool { return s.held != nil }); i >= 0 && d.waiting != "" {
		notReady.reason = string(d.slots[i].held.Reason)
	}
	switch {
	case worst.standing <= degraded:
		notReady.stalled, notReady.reason = worst.standing == failed, cmp.Or(worst.reason, "Unhealthy")
	case worst.standing == paused:
		notReady.reason = assignment.ReasonPaused
	case worst.standing == unknown:
		v := noWordFrom(text.List(alike, 3))
		if worst.note != "" {
			v.message += "; the copy on " + worst.Name + " " + worst.note
		}
		return v
	case d.waiting != "" && d.status.Rollout != nil:
		notReady.message = d.waiting
	case worst.standing == ready && folded.Shortfall != nil:
		notReady.reason, notReady.message = folded.Shortfall.Reason, folded.Shortfall.Message
	case worst.standing == ready:
		message := "ready on " + text.Count(len(rows), "cluster")
		if folded.Note != "" {
			message += "; " + folded.Note
		}
		return verdict{ready: metav1.ConditionTrue, reason: reasonReady, message: message + remarks(rows)}
	}
	return notReady
}

// pausedMidway reports whether a paused rollout has anything left to do. A pause does not hold up scaling or failover.
func (d *decision) pausedMidway() bool {
	paused := d.status.Rollout != nil && d.status.Rollout.Phase == v1alpha1.RolloutPaused
	return paused && (d.waiting != "" || d.status.GoodRevision != d.status.Revision)
}

// remarks quotes the first cluster that has a remark, and counts the others that have one.
func remarks(rows []row) string {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.remark == "" })
	if len(rows) == 0 {
		return ""
	}
	return "; " + rows[0].Name + ": " + rows[0].remark + andMore(len(rows)-1)
}

func andMore(clusters int) string {
	if clusters == 0 {
		return ""
	}
	return " (and " + text.Count(clusters, "more cluster") + ")"
}

func (d *decision) conditions() conditions {
	return conditions{list: &d.status.Conditions, generation: d.Resource.Object().GetGeneration(), now: d.Now}
}

// setAvailable goes by each cluster's last report, even one on an earlier order: the old pods serve until they are replaced.
func (d *decision) setAvailable() {
	status, reason, message := metav1.ConditionFalse, "NotServing", "serving on no cluster"
	for _, slot := range d.slots {
		if !slot.stored.Runs() || !slot.stored.Status.Available {
			continue
		}
		if slot.cluster.Ready {
			status, reason, message = metav1.ConditionTrue, "Serving", "serving on at least one cluster"
			break
		}
		status, reason, message = metav1.ConditionUnknown, reasonClusterUnknown, "every cluster that served is silent"
	}
	d.conditions().set(v1alpha1.ConditionAvailable, status, reason, message)
}
