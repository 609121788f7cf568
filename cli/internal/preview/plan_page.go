package preview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"nave.dev/nave/cli/internal/objectdiff"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/text"
)

// Page lays the plan out. What would go wrong comes after the diffs, where it does not scroll away.
func (plan Plan) Page() *page.Page {
	p := &page.Page{}
	for _, resource := range plan.Resources {
		// In a drain, "no change" would read as good news about a resource that is stuck.
		if resource.Changes || plan.Drain == "" {
			resource.write(p)
		}
	}
	p.Gap()
	plan.writeFindings(p)
	p.Line(page.Strong.Of(plan.conclusion()))
	return p
}

func (plan Plan) writeFindings(p *page.Page) {
	if len(plan.HubObjects) > 0 {
		p.Line(page.Plain.F("Also applied to the hub: %s.", text.List(plan.HubObjects, 10)))
	}
	for _, resource := range plan.Resources {
		for _, warning := range resource.Warnings {
			p.Line(page.Warning.Of("Warning: "), page.Plain.F("%s: %s", overview.FullName(resource.ResourceID), warning))
		}
		if problem := resource.Problem; problem != nil && plan.Drain == "" {
			p.Line(page.Bad.F("%s would be Stalled (%s)", overview.FullName(resource.ResourceID), problem.Reason), page.Plain.Of(": "+problem.Message))
		}
	}
	for _, stuck := range plan.Stuck {
		p.Line(page.Bad.F("%s would stay", overview.FullName(stuck.ResourceID)), page.Plain.Of(": "+stuck.Reason))
	}
	for _, addOn := range plan.AddOns {
		p.Line(page.Plain.F("%s would stay, since it is an add-on; --all removes it last.", overview.FullName(addOn)))
	}
}

func (plan Plan) conclusion() string {
	switch {
	case len(plan.AddOns) > 0 && !plan.Changes:
		return fmt.Sprintf("No changes: only add-ons run on %s.", plan.Drain)
	case plan.Drain != "" && !plan.Changes:
		return fmt.Sprintf("No changes: nothing runs on %s.", plan.Drain)
	case len(plan.Stuck) > 0:
		return fmt.Sprintf("The drain would not finish: %s cannot leave %s.", text.Count(len(plan.Stuck), "resource"), plan.Drain)
	case len(plan.AddOns) > 0:
		return fmt.Sprintf("The drain would empty %s, but for %s.", plan.Drain, text.Count(len(plan.AddOns), "add-on"))
	case plan.Drain != "":
		return fmt.Sprintf("The drain would empty %s.", plan.Drain)
	case plan.Faulty():
		return "The plan is incomplete: some content cannot be fetched or rendered."
	case !plan.Changes:
		return "No changes."
	}
	touched, deleted := map[string]bool{}, 0
	for _, resource := range plan.Resources {
		for _, cluster := range resource.Clusters {
			if cluster.Effect != Unchanged {
				touched[cluster.Name] = true
			}
		}
		for _, diff := range resource.Diffs {
			for _, change := range diff.Objects {
				if change.Action == objectdiff.Delete {
					deleted += len(diff.Clusters)
				}
			}
		}
	}
	if len(touched) == 0 {
		return "Only the hub would change, and no cluster."
	}
	return fmt.Sprintf("%s would change, and %s would be deleted.", text.Count(len(touched), "cluster"), text.Count(deleted, "object"))
}

func (r ResourcePlan) write(p *page.Page) {
	p.Gap()
	p.Line(page.Strong.Of(overview.FullName(r.ResourceID)), page.Plain.Of(": "+r.headline()))
	if !r.Changes {
		return
	}
	r.writeOutline(p, len(r.Clusters))
	for _, diff := range r.Diffs {
		p.Gap()
		p.Line(page.Strong.Of(diff.heading() + ":"))
		for _, change := range diff.Objects {
			writeChange(p, change, "  ")
		}
	}
}

func (d Diff) heading() string {
	heading := "On " + text.List(d.Clusters, 20)
	if d.ShownFor != "" {
		heading += " (as on " + d.ShownFor + ")"
	}
	return heading
}

// writeOutline lists at most so many clusters, those that change first.
func (r ResourcePlan) writeOutline(p *page.Page, most int) {
	if r.Placement != "" {
		p.Line(page.Faint.Of("Placement  "), page.Plain.Of(r.Placement))
	}
	all := len(r.Clusters)
	if all > most {
		r.Clusters = slices.DeleteFunc(slices.Clone(r.Clusters), func(c ClusterPlan) bool { return c.Effect == Unchanged })
		r.Clusters = r.Clusters[:min(len(r.Clusters), most)]
	}
	r.writeClusters(p)
	if all > len(r.Clusters) {
		p.Line(page.Faint.F("and %d more", all-len(r.Clusters)))
	}
	r.writeStages(p)
}

func (r ResourcePlan) headline() string {
	switch {
	case r.Created:
		return "new"
	case len(r.Fields) > 0:
		return "changes " + strings.Join(r.Fields, ", ")
	case r.Changes:
		return "changes on its clusters"
	}
	return "no change"
}

func (r ResourcePlan) writeClusters(p *page.Page) {
	tones := map[Effect]page.Tone{Gained: page.Good, Lost: page.Bad, Changed: page.Warning, Unchanged: page.Faint}
	page.Table(p, r.Clusters, []string{"CLUSTER", "EFFECT", "REVISION", "REPLICAS", "NOTE"}, func(c ClusterPlan) page.Row {
		revision := cmp.Or(c.Revision.To, c.Revision.From)
		if c.Effect == Changed && c.Revision.From != c.Revision.To {
			revision = c.Revision.From + " -> " + c.Revision.To
		}
		var moves []string
		for _, move := range c.Replicas {
			moves = append(moves, fmt.Sprintf("%s %s -> %s", move.Component, bounds(move.From, move.Max.From), bounds(move.To, move.Max.To)))
		}
		return page.Row{
			page.Strong.Of(c.Name), tones[c.Effect].Of(string(c.Effect)), page.Plain.Of(revision), page.Plain.Of(strings.Join(moves, ", ")),
			page.Plain.Of(c.Note),
		}
	})
}

func bounds(replicas, most int32) string {
	if most == 0 {
		return fmt.Sprint(replicas)
	}
	return fmt.Sprintf("%d..%d", replicas, most)
}

func (r ResourcePlan) writeStages(p *page.Page) {
	number := 0
	page.Table(p, r.Stages, []string{"STAGE", "CLUSTERS", "RULES"}, func(stage Stage) page.Row {
		number++
		var rules []string
		if stage.RequireApproval {
			rules = append(rules, "needs approval")
		}
		if stage.MaxConcurrent > 0 {
			rules = append(rules, fmt.Sprintf("%d at a time", stage.MaxConcurrent))
		}
		if stage.Soak != "" {
			rules = append(rules, "soaks "+stage.Soak)
		}
		if len(stage.Checks) > 0 {
			rules = append(rules, "checks "+text.List(stage.Checks, 3))
		}
		return page.Row{
			page.Strong.F("%d. %s", number, stage.Name), page.Plain.Of(text.List(stage.Clusters, 10)), page.Plain.Of(strings.Join(rules, ", ")),
		}
	})
}

func writeChange(p *page.Page, change objectdiff.Change, indent string) {
	tones := map[objectdiff.Action]page.Tone{
		objectdiff.Create: page.Good, objectdiff.Update: page.Warning, objectdiff.Replace: page.Warning, objectdiff.Delete: page.Bad,
	}
	subject := change.String()
	if change.Replaces != "" {
		previous := change.Ref
		previous.Name = change.Replaces
		subject = previous.String() + " by " + change.Name
	}
	if change.Note != "" {
		subject += " (" + change.Note + ")"
	}
	p.Line(tones[change.Action].F("%s%s ", indent, change.Action), page.Plain.Of(subject))
	for line := range strings.Lines(change.Diff) {
		tone := map[byte]page.Tone{'+': page.Good, '-': page.Bad, '@': page.Faint}[line[0]]
		p.Line(tone.Of(indent + indent + strings.TrimSuffix(line, "\n")))
	}
}
