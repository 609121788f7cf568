package decide

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/names"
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

// standing is how a cluster does, the worst first.
type standing int

const (
	failed standing = iota
	degraded
	paused
	progressing
	unknown
	ready
)

// row is one cluster of the status.
type row struct {
	v1alpha1.ClusterStatus
	standing standing
	reason   string
	// note is placement's, on why the share leaves or cannot.
	note string
	// remark is the spoke's, on what is paused or cannot autoscale in a share that is ready.
	remark string
}

// report is the one place that derives the status.
func (p *pass) report(ctx context.Context) {
	var rows []row
	var reports []kinds.Report
	summary := v1alpha1.Summary{}
	for _, slot := range p.slots {
		row, report := p.rowOf(slot), p.reportOf(ctx, slot)
		rows, reports = append(rows, row), append(reports, report)
		summary.Clusters++
		summary.Updated += count(report.Updated)
		summary.Ready += count(row.Ready == metav1.ConditionTrue)
		summary.Failed += count(row.standing <= degraded)
		summary.Unknown += count(row.standing == unknown)
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.standing, b.standing) })
	p.status.Summary, p.status.Clusters = summary, nil
	p.status.Usage = usageOf(p.Clusters, p.Assignments)
	for _, row := range rows[:min(len(rows), maxClusters)] {
		if stored := p.Assignments[row.Name]; stored != nil {
			row.Usage = usageOf(p.Clusters, map[string]*Assignment{row.Name: stored})
		}
		p.status.Clusters = append(p.status.Clusters, row.ClusterStatus)
	}
	p.status.ObservedGeneration = p.Resource.Object().GetGeneration()
	p.outcome.Folded = p.Resource.Fold(p.demand, reports)
	var note string
	p.status.FormerClusters, note = p.formerClusters()
	v := p.judge(rows)
	v.message += note
	p.conditions().say(v)
	p.setAvailable()
}

func count(counts bool) int32 {
	if counts {
		return 1
	}
	return 0
}

func (p *pass) rowOf(slot *slot) row {
	r := row{ClusterStatus: v1alpha1.ClusterStatus{Name: slot.cluster.Name, Ready: metav1.ConditionFalse}, standing: progressing}
	if slot.order != nil {
		r.Revision = slot.order.Revision
		r.Replicas, r.ReadyReplicas = replicasOf(slot)
	}
	switch phase := slot.phase(); {
	case !slot.cluster.Ready:
		r.standing, r.Ready, r.ReadyReplicas, r.Message = unknown, metav1.ConditionUnknown, 0, "the cluster is not Ready"
	case slot.order == nil:
		r.Message = "no revision has been released to it"
	case phase == "":
		r.Message = "sent to its agent"
	case phase == v1alpha1.PhaseReady:
		r.standing, r.Ready, r.remark = ready, metav1.ConditionTrue, slot.stored.Status.Message
		if slot.share.Leaving || r.Revision != p.status.Revision {
			r.standing, r.Message = progressing, "runs an earlier revision"
		}
	case slot.stored.paused():
		r.standing, r.Message = paused, causeOf(slot.stored)
	case phase == v1alpha1.PhaseProgressing:
		r.Message = causeOf(slot.stored)
	case phase == v1alpha1.PhaseDegraded:
		r.standing, r.reason, r.Message = degraded, slot.stored.Status.Reason, causeOf(slot.stored)
	case phase == v1alpha1.PhaseRewound:
		r.standing, r.reason, r.Message = failed, reasonRewound, causeOf(slot.stored)
	default:
		r.standing, r.reason, r.Message = failed, slot.stored.Status.Reason, causeOf(slot.stored)
	}
	r.note = slot.share.Note
	if r.note != "" && r.Ready == metav1.ConditionTrue {
		r.Message = r.note
	} else if r.note != "" && r.standing == unknown {
		r.Message += "; its copy " + r.note
	}
	if r.remark != "" {
		r.Message = strings.TrimPrefix(r.Message+"; "+r.remark, "; ")
	}
	if r.Ready == metav1.ConditionTrue && len(slot.stored.Status.Retained) > 0 {
		r.Message = strings.TrimPrefix(r.Message+"; "+leftInPlace(slot.stored.Status), "; ")
	}
	return r
}

// replicasOf counts a cluster's replicas. A report on an earlier share still tells how many are ready, if it is of the
// same revision.
func replicasOf(slot *slot) (replicas, ready int32) {
	answered := slot.phase() != "" && slot.phase() != v1alpha1.PhaseRewound
	for _, share := range slot.order.Share {
		unit, reported := slot.stored.unit(share.Name)
		if !answered || !reported {
			replicas += share.Replicas
			continue
		}
		replicas, ready = replicas+unit.Replicas, ready+unit.Ready
	}
	return replicas, ready
}

func causeOf(stored *Assignment) string {
	if stored.Phase() != v1alpha1.PhaseRewound {
		return stored.Status.Message
	}
	return fmt.Sprintf("it holds a later order than the hub knows (revision %s), as after a restore of the hub, and keeps to it; "+
		"`nave rollout resume %s` overrules it", cmp.Or(stored.Status.Held.Revision, "none"), names.Arguments(stored.Spec.Resource))
}

func (p *pass) reportOf(ctx context.Context, slot *slot) kinds.Report {
	report := kinds.Report{Cluster: slot.cluster.Name, Silent: !slot.cluster.Ready, Leaving: slot.share.Leaving}
	if slot.order != nil {
		phase := slot.phase()
		report.Share = slot.order.Share
		report.Updated = phase != "" && phase != v1alpha1.PhaseRewound && slot.order.Revision == p.status.Revision
	}
	if slot.stored.Runs() {
		report.Status = slot.stored.Status
	}
	report.NewestUnits = sync.OnceValue(func() map[string]string {
		if p.target == nil {
			return nil
		}
		// Content that does not render has no units, and is reported where it is ordered.
		facts, _ := p.factsFor(ctx, p.target, slot.cluster)
		return facts.Units
	})
	return report
}

// judge finds the most pressing thing to say. The rows have the worst first.
func (p *pass) judge(rows []row) verdict {
	notReady := verdict{ready: metav1.ConditionFalse, reason: ReasonProgressing}
	switch {
	case len(p.problems) > 0:
		notReady.stalled, notReady.reason, notReady.message = true, p.problems[0].Reason, p.problems[0].Message
		return notReady
	case len(rows) == 0:
		notReady.message = "on no cluster yet"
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
	switch {
	case worst.standing <= degraded:
		notReady.stalled, notReady.reason = worst.standing == failed, cmp.Or(worst.reason, "Unhealthy")
	case worst.standing == paused:
		notReady.reason = assignment.ReasonPaused
	case worst.standing == unknown:
		message := "no word from " + text.List(alike, 3)
		if worst.note != "" {
			message += "; the copy on " + worst.Name + " " + worst.note
		}
		return verdict{ready: metav1.ConditionUnknown, reason: reasonClusterUnknown, message: message}
	case p.waiting != "" && p.status.Rollout != nil:
		notReady.message = p.waiting
	case worst.standing == ready && p.outcome.Shortfall != nil:
		notReady.reason, notReady.message = p.outcome.Shortfall.Reason, p.outcome.Shortfall.Message
	case worst.standing == ready:
		message := "ready on " + text.Count(len(rows), "cluster")
		if p.outcome.Note != "" {
			message += "; " + p.outcome.Note
		}
		return verdict{ready: metav1.ConditionTrue, reason: reasonReady, message: message + remarks(rows)}
	}
	return notReady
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

func (p *pass) conditions() conditions {
	return conditions{list: &p.status.Conditions, generation: p.Resource.Object().GetGeneration(), now: p.Now}
}

// setAvailable goes by each cluster's last report, whichever order it answered: what served still does.
func (p *pass) setAvailable() {
	status, reason, message := metav1.ConditionFalse, "NotServing", "serving on no cluster"
	for _, slot := range p.slots {
		if !slot.stored.Runs() || !slot.stored.Status.Available {
			continue
		}
		if slot.cluster.Ready {
			status, reason, message = metav1.ConditionTrue, "Serving", "serving on at least one cluster"
			break
		}
		status, reason, message = metav1.ConditionUnknown, reasonClusterUnknown, "every cluster that served is silent"
	}
	p.conditions().set(v1alpha1.ConditionAvailable, status, reason, message)
}
