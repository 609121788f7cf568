package page

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// Screen shows one page after another. On a terminal it redraws in place; elsewhere it prints only the lines that are new.
type Screen struct {
	out   io.Writer
	last  *Page
	drawn int
}

// NewScreen returns a screen that starts where out's cursor is.
func NewScreen(out io.Writer) *Screen {
	return &Screen{out: out}
}

// Show replaces the page. The final page is shown in full, even if the terminal has to scroll.
func (s *Screen) Show(p *Page, final bool) error {
	if width, height := s.size(); !final && width > 0 && height > 2 {
		return s.redraw(p, width, height)
	}
	if _, err := io.WriteString(s.out, s.erase()); err != nil {
		return err
	}
	last := s.last
	s.last, s.drawn = p, 0
	if last != nil {
		p = p.Since(last)
	}
	return p.Print(s.out)
}

func (s *Screen) erase() string {
	if s.drawn == 0 {
		return ""
	}
	return ansi.CursorUp(s.drawn) + "\r" + ansi.EraseScreenBelow
}

// Keep leaves what is drawn in place, so that something else can be printed below it.
func (s *Screen) Keep() {
	s.drawn = 0
}

func (s *Screen) size() (width, height int) {
	file, is := s.out.(*os.File)
	if !is || os.Getenv("TERM") == "dumb" {
		return 0, 0
	}
	// The size is zero if out is not a terminal.
	width, height, _ = term.GetSize(int(file.Fd()))
	return width, height
}

// redraw wraps and cuts the page itself, since the cursor cannot go back over lines that have scrolled away.
func (s *Screen) redraw(p *Page, width, height int) error {
	lines := strings.Split(ansi.Hardwrap(strings.Join(p.render(s.out), "\n"), width, true), "\n")
	if room := height - 2; len(lines) > room+1 {
		lines = append(lines[:room], ansi.ResetStyle+ansi.Truncate(fmt.Sprintf("(%d more lines)", len(lines)-room), width, ""))
	}
	back := s.erase()
	s.drawn = len(lines)
	_, err := io.WriteString(s.out, back+strings.Join(lines, "\n")+"\n")
	return err
}
