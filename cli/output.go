package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/cli/internal/page"
)

// format is the value of -o. Empty, it asks for a page that people read.
type format string

const (
	formatCSV  format = "csv"
	formatJSON format = "json"
	formatYAML format = "yaml"
)

// result is what a command has found out. Its exported fields are the JSON form.
type result interface {
	Page() *page.Page
}

// add declares -o, which takes json, yaml and any others that the command prints by itself.
func (f *format) add(flags *pflag.FlagSet, others ...format) {
	value := formatFlag{chosen: f, known: append(others, formatJSON, formatYAML)}
	flags.VarP(value, "output", "o", "print "+oneOf(value.choices()))
}

type formatFlag struct {
	chosen *format
	known  []format
}

func (f formatFlag) String() string { return string(*f.chosen) }
func (f formatFlag) Type() string   { return "format" }

func (f formatFlag) Set(value string) error {
	if !slices.Contains(f.known, format(value)) {
		return errors.New("use " + oneOf(f.choices()))
	}
	*f.chosen = format(value)
	return nil
}

func (f formatFlag) choices() (all []string) {
	for _, known := range f.known {
		all = append(all, string(known))
	}
	return all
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
