package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/internal/revision"
	"nave.dev/nave/internal/terminal"
	"nave.dev/nave/pkg/kinds"
)

// rolloutHistory is the output of `nave rollout history`.
type rolloutHistory struct {
	// Revisions has the newest first.
	Revisions []historyEntry `json:"revisions"`

	// UnlistedClusters counts the clusters that the status has no room for, and that no entry counts.
	UnlistedClusters int `json:"unlistedClusters,omitempty"`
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
	var output string
	cmd := &cobra.Command{
		Use:   "history KIND/NAME",
		Short: "List the revisions that are kept, and how many clusters run each",
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "json or yaml; the default is a table")
	return onSubject(env, cmd, func(ctx context.Context, s subject) error { return showHistory(ctx, s, output) })
}

func showHistory(ctx context.Context, s subject, output string) error {
	if !slices.Contains([]string{"", "json", "yaml"}, output) {
		return fmt.Errorf("there is no output format %q; use json or yaml", output)
	}
	resource, err := s.get(ctx)
	if err != nil {
		return err
	}
	revisions, err := revision.List(ctx, s.hub, resource.ID())
	if err != nil {
		return err
	}
	history := historyOf(resource, revisions)
	switch {
	case output != "":
		return history.encode(s.env.Out, output)
	case len(revisions) == 0:
		s.env.notef("%s has no revision yet.", s)
		return nil
	case history.UnlistedClusters > 0:
		s.env.notef("The counts leave out %d clusters that the status does not list.", history.UnlistedClusters)
	}
	return history.tabulate(s.env.Out, time.Now())
}

func historyOf(r kinds.Resource, revisions []*revision.Revision) rolloutHistory {
	status := r.Status()
	running := map[string]int{}
	for _, cluster := range status.Clusters {
		running[cluster.Revision]++
	}
	history := rolloutHistory{Revisions: []historyEntry{}, UnlistedClusters: max(int(status.Summary.Clusters)-len(status.Clusters), 0)}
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

func (h rolloutHistory) encode(out io.Writer, format string) error {
	if format == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(h)
	}
	text, err := yaml.Marshal(h)
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

func (h rolloutHistory) tabulate(out io.Writer, now time.Time) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "NUMBER\tREVISION\tAGE\tCLUSTERS\tSTATE")
	for _, entry := range h.Revisions {
		age := duration.HumanDuration(max(now.Sub(entry.Created.Time), 0))
		_, _ = fmt.Fprintf(table, "%d\t%s\t%s\t%d\t%s\n", entry.Number, terminal.Escape(entry.Name), age, entry.Clusters, entry.marks())
	}
	return table.Flush()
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
