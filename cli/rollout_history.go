package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/history"
	"nave.dev/nave/pkg/text"
)

// rolloutHistory is the output of `nave rollout history`.
type rolloutHistory struct {
	// Revisions has the newest first.
	Revisions []historyEntry `json:"revisions"`

	// UnlistedClusters counts the clusters that the status has no room for, and that no entry counts.
	UnlistedClusters int `json:"unlistedClusters,omitempty"`

	// undoTo is the revision that `nave rollout undo` would choose, if any.
	undoTo string
	now    time.Time
}

type historyEntry struct {
	Number   int64       `json:"number"`
	Name     string      `json:"name"`
	Created  metav1.Time `json:"created"`
	Clusters int         `json:"clusters"`
	Newest   bool        `json:"newest"`
	Good     bool        `json:"good"`
	Failed   bool        `json:"failed"`
	Undone   bool        `json:"undone"`
}

func rolloutHistoryCommand(env *environment) *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:     "history KIND/NAME",
		Short:   "List the revisions that are kept, and how many clusters run each",
		Example: "  nave rollout history app/shop",
	}
	output.add(cmd.Flags())
	return onSubject(env, cmd, func(ctx context.Context, s subject) error {
		history, err := readHistory(ctx, s)
		if err != nil {
			return err
		}
		return output.print(env.Out, history)
	})
}

func readHistory(ctx context.Context, s subject) (rolloutHistory, error) {
	resource, err := s.get(ctx)
	if err != nil {
		return rolloutHistory{}, err
	}
	revisions, err := history.List(ctx, s.hub, resource.ID())
	if err != nil {
		return rolloutHistory{}, err
	}
	return historyOf(resource, revisions, time.Now()), nil
}

func historyOf(r kinds.Resource, revisions []*revision.Revision, now time.Time) rolloutHistory {
	status := r.Status()
	running := map[string]int{}
	for _, cluster := range status.Clusters {
		running[cluster.Revision]++
	}
	history := rolloutHistory{Revisions: []historyEntry{}, UnlistedClusters: max(int(status.Summary.Clusters)-len(status.Clusters), 0), now: now}
	if target, err := defaultUndoTarget(status, revisions); err == nil {
		history.undoTo = target.Name
	}
	for _, kept := range revisions {
		history.Revisions = append(history.Revisions, historyEntry{
			Number:   kept.Number,
			Name:     kept.Name,
			Created:  metav1.NewTime(kept.Created),
			Clusters: running[kept.Name],
			Newest:   kept.Name == status.Revision,
			Good:     kept.Name == status.GoodRevision,
			Failed:   kept.Name == status.FailedRevision,
			Undone:   kept.Name == status.Revision && undoStands(r),
		})
	}
	return history
}

// Page lays the history out.
func (h rolloutHistory) Page() *page.Page {
	p := &page.Page{}
	if len(h.Revisions) == 0 {
		p.Line(page.Plain.Of("No revision yet."))
		return p
	}
	var rows []page.Row
	for _, entry := range h.Revisions {
		age := duration.HumanDuration(max(h.now.Sub(entry.Created.Time), 0))
		rows = append(rows, page.Row{
			page.Plain.F("%d", entry.Number), page.Strong.Of(entry.Name), page.Plain.Of(age), page.Plain.F("%d", entry.Clusters), page.Plain.Of(entry.marks()),
		})
	}
	p.Table([]string{"NUMBER", "REVISION", "AGE", "CLUSTERS", "STATE"}, rows)
	if h.UnlistedClusters > 0 {
		p.Line(page.Faint.F("The counts leave out %s that the status does not list.", text.Count(h.UnlistedClusters, "cluster")))
	}
	return p
}

func (e historyEntry) marks() string {
	var marks []string
	add := func(holds bool, mark string) {
		if holds {
			marks = append(marks, mark)
		}
	}
	add(e.Newest, "newest")
	add(e.Good, "good")
	add(e.Failed, "failed")
	add(e.Undone, "undone")
	if len(marks) == 0 {
		return "-"
	}
	return strings.Join(marks, ",")
}
