package query

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/pkg/text"
)

// AnnotationCluster is added to each object that is printed as JSON or YAML, and says where it is from.
const AnnotationCluster = "nave.dev/cluster"

const customPrefix = "custom-columns="

// Printer prints answers as they arrive.
type Printer interface {
	Print(batch []Answer) error
	// Close ends the document, if the format has one.
	Close() error
}

// Layout is what a Printer has to know before the first answer.
type Layout struct {
	// ClusterWidth is the length of the longest name of a cluster.
	ClusterWidth int
	// Namespaces adds a column for those.
	Namespaces, NoHeaders bool
	// Endless prints each object as a document of its own, and not in one List.
	Endless bool
}

// WantsTables reports whether a format prints the server's own columns.
func WantsTables(format string) bool {
	return format == "" || format == "wide"
}

// NewPrinter returns the Printer for a value of -o.
func NewPrinter(out io.Writer, format string, layout Layout) (Printer, error) {
	switch spec, isCustom := strings.CutPrefix(format, customPrefix); {
	case WantsTables(format):
		return &columns{Layout: layout, out: out, wide: format == "wide"}, nil
	case isCustom:
		custom, err := parseCustom(spec)
		return &columns{Layout: layout, out: out, custom: custom}, err
	case format == "name":
		return names{out}, nil
	case format == "json" || format == "yaml":
		return &documents{out: out, asYAML: format == "yaml", endless: layout.Endless}, nil
	}
	return nil, fmt.Errorf("unknown format %q", format)
}

type names struct{ out io.Writer }

func (n names) Close() error { return nil }

func (n names) Print(batch []Answer) error {
	var lines strings.Builder
	for _, answer := range batch {
		for _, object := range answer.Objects {
			fmt.Fprintln(&lines, text.Escape(answer.Cluster+" "+qualified(answer, object.GetName())))
		}
	}
	_, err := io.WriteString(n.out, lines.String())
	return err
}

// documents prints one List, item by item, so that a slow cluster holds back no other's objects.
type documents struct {
	out             io.Writer
	asYAML, endless bool
	printed         int
}

// The parts of a List around its items.
const (
	jsonHead, jsonTail = "{\n    \"apiVersion\": \"v1\",\n    \"kind\": \"List\",\n    \"items\": [", "\n    ]\n}\n"
	yamlHead           = "apiVersion: v1\nkind: List\nitems:"
)

func (d *documents) Print(batch []Answer) error {
	for _, answer := range batch {
		for i := range answer.Objects {
			object := &answer.Objects[i]
			object.SetManagedFields(nil)
			if err := unstructured.SetNestedField(object.Object, answer.Cluster, "metadata", "annotations", AnnotationCluster); err != nil {
				return fmt.Errorf("%s: %w", answer.Cluster, err)
			}
			encoded, err := d.encode(text.EscapeJSON(text.JSON(object.Object)))
			if err == nil {
				_, err = io.WriteString(d.out, encoded)
			}
			if err != nil {
				return err
			}
			d.printed++
		}
	}
	return nil
}

// encode returns an object with all that comes between it and the one before.
func (d *documents) encode(object []byte) (string, error) {
	var indented bytes.Buffer
	switch {
	case d.asYAML && d.endless:
		encoded, err := yaml.JSONToYAML(object)
		return "---\n" + string(encoded), err
	case d.asYAML:
		encoded, err := yaml.JSONToYAML(fmt.Appendf(nil, "[%s]", object))
		return d.lead(yamlHead+"\n", "") + string(encoded), err
	case d.endless:
		err := json.Indent(&indented, object, "", "    ")
		return indented.String() + "\n", err
	}
	const margin = "        "
	err := json.Indent(&indented, object, margin, "    ")
	return d.lead(jsonHead, ",") + "\n" + margin + indented.String(), err
}

func (d *documents) lead(first, later string) string {
	if d.printed == 0 {
		return first
	}
	return later
}

func (d *documents) Close() (err error) {
	switch {
	case d.endless:
	case d.asYAML:
		_, err = io.WriteString(d.out, d.lead(yamlHead+" []\n", ""))
	default:
		_, err = io.WriteString(d.out, d.lead(jsonHead, "")+jsonTail)
	}
	return err
}
