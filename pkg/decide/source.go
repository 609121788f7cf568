package decide

import (
	"fmt"
	"slices"

	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/text"
)

const maxMadeUp = 10

// reportSource sets a bundle's status.source, and returns what the message of Ready=True has to add.
func (d *decision) reportSource() (note string) {
	status := kinds.BundleStatus(d.outcome.Resource)
	if status == nil || d.Unreadable {
		return ""
	}
	status.Source = d.Draft.Source.DeepCopy()
	if status.Source == nil {
		return ""
	}
	var templates []string
	for _, slot := range d.slots {
		if slot.chart != nil {
			templates = append(templates, slot.chart.MadeUp...)
		}
	}
	slices.Sort(templates)
	templates = slices.Compact(templates)
	status.Source.MadeUp = templates[:min(len(templates), maxMadeUp)]
	if len(templates) == 0 {
		return ""
	}
	return fmt.Sprintf("; the chart makes values up without a lookup in %s, so a rebuilt hub would change them", text.List(templates, 3))
}
