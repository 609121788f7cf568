package page

import (
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"
)

// Row has one cell for each heading of its table.
type Row []Text

const gutter = 3

// Table adds one aligned row for each item, set apart from what came before. A column with no content is left out, and
// so is a table with no items.
func Table[T any](p *Page, items []T, headings []string, rowOf func(T) Row) {
	if len(items) == 0 {
		return
	}
	var rows []Row
	for _, item := range items {
		rows = append(rows, rowOf(item))
	}
	widths := make([]int, len(headings))
	head := make(Row, len(headings))
	for i, heading := range headings {
		for _, row := range rows {
			widths[i] = max(widths[i], lipgloss.Width(row[i].text))
		}
		if widths[i] > 0 {
			widths[i], head[i] = max(widths[i], len(heading)), Faint.Of(heading)
		}
	}
	p.Gap()
	under := len(p.lines) + 1
	for _, row := range slices.Concat([]Row{head}, rows) {
		p.lines = append(p.lines, line{pieces: align(row, widths), key: keyOf(row), under: under})
	}
}

func align(row Row, widths []int) []Text {
	var pieces []Text
	padding := 0
	for i, cell := range row {
		if widths[i] == 0 {
			continue
		}
		if cell.text != "" {
			pieces = append(pieces, Text{text: strings.Repeat(" ", padding)}, cell)
			padding = 0
		}
		padding += widths[i] - lipgloss.Width(cell.text) + gutter
	}
	return pieces
}
