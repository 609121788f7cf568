package drain

import (
	"cmp"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/cli/internal/page"
)

// Progress is every share that the cluster has had since the drain began. Its zero value has none.
type Progress struct {
	Items []Item
}

// Update takes the shares that are in the mailbox now. A share that has left the mailbox is Gone.
func (p *Progress) Update(present []Item) {
	has := map[v1alpha1.ResourceID]bool{}
	for _, item := range present {
		has[item.Resource] = true
	}
	all := slices.Clone(present)
	for _, item := range p.Items {
		if !has[item.Resource] {
			all = append(all, Item{Resource: item.Resource, State: Gone})
		}
	}
	slices.SortFunc(all, func(a, b Item) int { return cmp.Compare(a.Resource.String(), b.Resource.String()) })
	p.Items = all
}

// In returns the shares in one state.
func (p *Progress) In(state State) []Item {
	return slices.DeleteFunc(slices.Clone(p.Items), func(item Item) bool { return item.State != state })
}

// Page lays the progress out, with what needs attention first, since a terminal may not have room for all.
func (p *Progress) Page() *page.Page {
	out := &page.Page{}
	tones := map[State]page.Tone{Stuck: page.Bad, Moving: page.Warning, AddOn: page.Plain, Gone: page.Good}
	for _, item := range slices.Concat(p.In(Stuck), p.In(Moving), p.In(AddOn), p.In(Gone)) {
		line := []page.Text{tones[item.State].F("  %-8s", item.State), page.Strong.Of(overview.FullName(item.Resource))}
		if item.Reason != "" {
			line = append(line, page.Plain.Of(": "+item.Reason))
		}
		out.Line(line...)
	}
	return out
}
