package preview

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"nave.dev/nave/cli/internal/objectdiff"
)

// groups gathers the clusters whose objects change alike: the same lines are added and removed, or the same but for the cluster's
// own name. The lines around them may differ, as they do when the clusters have different variables.
type groups struct {
	diffs []Diff
	// byLines has the index of each group, by its changed lines.
	byLines map[string]int
}

// word is as long as a cluster's name can be within other text.
var word = regexp.MustCompile(`[a-z0-9]+(-+[a-z0-9]+)*`)

func (g *groups) add(cluster string, changes []objectdiff.Change) {
	if len(changes) == 0 {
		return
	}
	lines := changedLines(changes)
	unnamed := word.ReplaceAllStringFunc(lines, func(found string) string {
		return strings.Trim(strings.ReplaceAll("-"+found+"-", "-"+cluster+"-", "-\x00-"), "-")
	})
	i, known := g.byLines[lines]
	if !known {
		i, known = g.byLines[unnamed]
	}
	if !known {
		g.byLines[lines], g.byLines[unnamed] = len(g.diffs), len(g.diffs)
		g.diffs = append(g.diffs, Diff{Clusters: []string{cluster}, Objects: changes})
		return
	}
	group := &g.diffs[i]
	if group.Clusters = append(group.Clusters, cluster); !slices.Equal(group.Objects, changes) {
		group.ShownFor = group.Clusters[0]
	}
}

func changedLines(changes []objectdiff.Change) string {
	var lines strings.Builder
	for _, change := range changes {
		fmt.Fprintln(&lines, change.Action, change.Ref, change.Replaces, change.Note)
		for line := range strings.Lines(change.Diff) {
			if line[0] == '+' || line[0] == '-' {
				lines.WriteString(line)
			}
		}
	}
	return lines.String()
}
