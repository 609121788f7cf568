package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/text"
)

// result is what a command has found out. Its exported fields are the JSON form.
type result interface {
	Page() *page.Page
}

const (
	// wide is the format of a page with further columns.
	wide = "wide"
	// formatValue stands for a format's value in the help.
	formatValue = "SPEC"
)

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

func (o *output) String() string { return o.format }
func (o *output) Type() string   { return "format" }

func (o *output) choices() (choices []string) {
	for _, format := range o.known {
		choices = append(choices, strings.TrimSuffix(format, formatValue))
	}
	return choices
}

func (o *output) Set(value string) error {
	// A format such as custom-columns=SPEC takes a value, which its command checks.
	name, _, hasValue := strings.Cut(value, "=")
	if !slices.Contains(o.known, value) && (!hasValue || !slices.Contains(o.known, name+"="+formatValue)) {
		return errors.New("use " + oneOf(o.known))
	}
	o.format = value
	return nil
}

func (o *output) print(env *environment, r result) error {
	if o.format == "" || o.format == wide {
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
	var document bytes.Buffer
	encoder := json.NewEncoder(&document)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return nil, err
	}
	safe := text.EscapeJSON(document.Bytes())
	if o.format == "yaml" {
		return yaml.JSONToYAML(safe)
	}
	return safe, nil
}
