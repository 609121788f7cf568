// Package page lays out what a command prints. All text that goes into a page is escaped, so it may come from a server.
package page

import (
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"nave.dev/nave/pkg/text"
)

// Tone is the meaning of a piece of text, which a terminal shows as a colour or a weight.
type Tone int

// The tones.
const (
	Plain Tone = iota
	Strong
	Faint
	Good
	Warning
	Bad
)

// Text is a piece of one line.
type Text struct {
	tone Tone
	text string
}

// Of returns text in this tone.
func (t Tone) Of(words string) Text {
	return Text{tone: t, text: text.Escape(words)}
}

// F returns formatted text in this tone.
func (t Tone) F(format string, args ...any) Text {
	return t.Of(fmt.Sprintf(format, args...))
}

// If returns the text if the condition holds, and else no text. A table leaves out a column that has no text.
func (t Text) If(condition bool) Text {
	if condition {
		return t
	}
	return Text{}
}

// Page is a list of lines. Its zero value is empty.
type Page struct {
	lines []line
}

type line struct {
	pieces []Text
	// key is the line's content without its padding, which changes whenever another row of its table grows.
	key string
	// under is one more than the index of the line's table heading, or 0 outside a table.
	under int
}

// Line adds one line.
func (p *Page) Line(pieces ...Text) {
	p.lines = append(p.lines, line{pieces: pieces, key: keyOf(pieces)})
}

// Gap adds an empty line, unless the page is empty or already ends with one.
func (p *Page) Gap() {
	if len(p.lines) > 0 && p.lines[len(p.lines)-1].key != "" {
		p.Line()
	}
}

// Since returns the lines that an earlier page did not have, each under the heading of its table.
func (p *Page) Since(earlier *Page) *Page {
	had := map[string]bool{}
	for _, l := range earlier.lines {
		had[l.key] = true
	}
	news, heading := &Page{}, 0
	for i, l := range p.lines {
		if l.key == "" || had[l.key] {
			continue
		}
		if l.under != 0 && l.under != heading && l.under != i+1 {
			news.lines = append(news.lines, p.lines[l.under-1])
		}
		heading = l.under
		news.lines = append(news.lines, l)
	}
	return news
}

// Print writes the page, in colour if out is a terminal and NO_COLOR is not set.
func (p *Page) Print(out io.Writer) error {
	var all strings.Builder
	for _, l := range p.render(out) {
		all.WriteString(l + "\n")
	}
	_, err := io.WriteString(out, all.String())
	return err
}

func (p *Page) render(out io.Writer) []string {
	base := lipgloss.NewRenderer(out).NewStyle()
	styles := map[Tone]lipgloss.Style{
		Strong:  base.Bold(true),
		Faint:   base.Faint(true),
		Good:    base.Foreground(lipgloss.Color("2")),
		Warning: base.Foreground(lipgloss.Color("3")),
		Bad:     base.Foreground(lipgloss.Color("1")),
	}
	rendered := make([]string, len(p.lines))
	for i, l := range p.lines {
		for _, piece := range l.pieces {
			if style, styled := styles[piece.tone]; styled && piece.text != "" {
				piece.text = style.Render(piece.text)
			}
			rendered[i] += piece.text
		}
	}
	return rendered
}

func keyOf(pieces []Text) string {
	var key []string
	for _, piece := range pieces {
		key = append(key, piece.text)
	}
	return strings.Join(key, "\t")
}
