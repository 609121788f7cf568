package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/pkg/cli/internal/page"
)

// format is the value of -o. Empty, it asks for a page that people read.
type format string

const (
	formatJSON format = "json"
	formatYAML format = "yaml"
)

// result is what a command has found out. Its exported fields are the JSON form.
type result interface {
	Page() *page.Page
}

func (f *format) add(flags *pflag.FlagSet) {
	flags.VarP(f, "output", "o", "print json or yaml")
}

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(value string) error {
	if chosen := format(value); chosen != formatJSON && chosen != formatYAML {
		return errors.New("use json or yaml")
	}
	*f = format(value)
	return nil
}

func (f *format) print(out io.Writer, r result) error {
	if *f == "" {
		return r.Page().Print(out)
	}
	document, err := f.encode(r)
	if err != nil {
		return err
	}
	_, err = out.Write(document)
	return err
}

func (f *format) encode(r result) ([]byte, error) {
	var document bytes.Buffer
	encoder := json.NewEncoder(&document)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return nil, err
	}
	safe := escapeJSON(document.String())
	if *f == formatYAML {
		return yaml.JSONToYAML(safe)
	}
	return safe, nil
}

// escapeJSON spells out the characters that JSON allows in a string and that a terminal would obey.
func escapeJSON(document string) []byte {
	var safe strings.Builder
	for _, r := range document {
		if r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return []byte(safe.String())
}

// stream prints one result after another, and nothing for one that is like the last.
type stream struct {
	format format
	out    io.Writer
	screen *page.Screen
	last   []byte
}

func newStream(out io.Writer, f format) *stream {
	return &stream{format: f, out: out, screen: page.NewScreen(out)}
}

func (s *stream) print(r result) error {
	if s.format == "" {
		return s.screen.Show(r.Page())
	}
	document, err := s.format.encode(r)
	if err != nil || bytes.Equal(document, s.last) {
		return err
	}
	s.last = document
	if s.format == formatYAML {
		document = append([]byte("---\n"), document...)
	}
	_, err = s.out.Write(document)
	return err
}
