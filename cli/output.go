package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/cli/internal/page"
)

// result is what a command has found out. Its exported fields are the JSON form.
type result interface {
	Page() *page.Page
}

// output is the value of -o.
type output struct {
	// format is empty for a page that people read.
	format string
	known  []string
	// last is the document that update printed last.
	last []byte
}

// addOutput declares -o. It accepts json, yaml and any other formats that the command prints by itself.
func addOutput(cmd *cobra.Command, initial string, others ...string) *output {
	o := &output{format: initial, known: append(others, "json", "yaml")}
	cmd.Flags().VarP(o, "output", "o", "print "+oneOf(o.known))
	return o
}

func (o *output) String() string    { return o.format }
func (o *output) Type() string      { return "format" }
func (o *output) choices() []string { return o.known }

func (o *output) Set(value string) error {
	if !slices.Contains(o.known, value) {
		return errors.New("use " + oneOf(o.known))
	}
	o.format = value
	return nil
}

func (o *output) print(env *environment, r result) error {
	if o.format == "" {
		return r.Page().Print(env.Out)
	}
	document, err := o.encode(r)
	if err == nil {
		_, err = env.Out.Write(document)
	}
	return err
}

// update prints the next result of a watch, unless it equals the last one.
func (o *output) update(env *environment, r result) error {
	if o.format == "" {
		return env.screen.Show(r.Page(), false)
	}
	document, err := o.encode(r)
	if err != nil || bytes.Equal(document, o.last) {
		return err
	}
	o.last = document
	if o.format == "yaml" {
		document = append([]byte("---\n"), document...)
	}
	_, err = env.Out.Write(document)
	return err
}

func (o *output) encode(r result) ([]byte, error) {
	var document, safe bytes.Buffer
	encoder := json.NewEncoder(&document)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return nil, err
	}
	// JSON allows some control characters in a string, and a terminal would obey them.
	for _, c := range document.String() {
		if c != '\n' && unicode.In(c, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&safe, `\u%04x`, c)
		} else {
			safe.WriteRune(c)
		}
	}
	if o.format == "yaml" {
		return yaml.JSONToYAML(safe.Bytes())
	}
	return safe.Bytes(), nil
}
