package resource

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"

	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/history"
	"nave.dev/nave/pkg/text"
)

// History lists the revisions that the hub keeps of a resource.
type History struct {
	// Revisions has the newest first.
	Revisions []HistoryEntry `json:"revisions"`
	// UnlistedClusters counts the clusters that did not fit in the status, and that the entries therefore leave out.
	UnlistedClusters int `json:"unlistedClusters,omitempty"`
	// UndoTo is the revision that Undo would choose, if any.
	UndoTo string `json:"-"`

	now time.Time
}

// HistoryEntry describes one revision.
type HistoryEntry struct {
	Number   int64       `json:"number"`
	Name     string      `json:"name"`
	Created  metav1.Time `json:"created"`
	Clusters int         `json:"clusters"`
	// Source is the version of the chart, or the commit, that the revision was fetched at.
	Source string `json:"source,omitempty"`
	Newest bool   `json:"newest"`
	Good   bool   `json:"good"`
	// GoodBefore marks the revision that was good before the one that is Good.
	GoodBefore bool `json:"goodBefore,omitempty"`
	Failed     bool `json:"failed"`
	Undone     bool `json:"undone"`
}

// History reads the resource's revisions.
func (h Handle) History(ctx context.Context) (History, error) {
	r, err := h.get(ctx)
	if err != nil {
		return History{}, err
	}
	revisions, err := history.List(ctx, h.Hub, r.ID())
	return historyOf(r, revisions, time.Now()), err
}

func historyOf(r kinds.Resource, revisions []*revision.Revision, now time.Time) History {
	status := r.Status()
	running := map[string]int{}
	for _, cluster := range status.Clusters {
		running[cluster.Revision]++
	}
	result := History{Revisions: []HistoryEntry{}, UnlistedClusters: max(int(status.Summary.Clusters)-len(status.Clusters), 0), now: now}
	if target, err := defaultUndoTarget(status, revisions); err == nil {
		result.UndoTo = target.Name
	}
	for _, kept := range revisions {
		result.Revisions = append(result.Revisions, HistoryEntry{
			Number:     kept.Number,
			Name:       kept.Name,
			Created:    metav1.NewTime(kept.Created),
			Clusters:   running[kept.Name],
			Source:     ptr.Deref(kept.Origin, assignment.Origin{}).Version,
			Newest:     kept.Name == status.Revision,
			Good:       kept.Name == status.GoodRevision,
			GoodBefore: kept.Name == status.PreviousGoodRevision && kept.Name != status.GoodRevision,
			Failed:     kept.Name == status.FailedRevision,
			Undone:     kept.Name == status.Revision && undone(r),
		})
	}
	return result
}

// Page lays the history out.
func (h History) Page() *page.Page {
	p := &page.Page{}
	if len(h.Revisions) == 0 {
		p.Line(page.Plain.Of("No revision yet."))
		return p
	}
	page.Table(p, h.Revisions, []string{"NUMBER", "REVISION", "SOURCE", "AGE", "CLUSTERS", "STATE"}, func(entry HistoryEntry) page.Row {
		age := duration.HumanDuration(max(h.now.Sub(entry.Created.Time), 0))
		return page.Row{
			page.Plain.F("%d", entry.Number), page.Strong.Of(entry.Name), page.Plain.Of(entry.Source),
			page.Plain.Of(age), page.Plain.F("%d", entry.Clusters), page.Plain.Of(entry.state()),
		}
	})
	if h.UnlistedClusters > 0 {
		p.Line(page.Faint.F("The counts leave out %s that the status does not list.", text.Count(h.UnlistedClusters, "cluster")))
	}
	return p
}

func (e HistoryEntry) state() string {
	holds := map[string]bool{"newest": e.Newest, "good": e.Good, "failed": e.Failed, "undone": e.Undone}
	marks := slices.DeleteFunc([]string{"newest", "good", "failed", "undone"}, func(mark string) bool { return !holds[mark] })
	return cmp.Or(strings.Join(marks, ","), "-")
}
