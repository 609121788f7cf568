package query

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/client-go/util/jsonpath"

	"nave.dev/nave/pkg/text"
)

const (
	gutter = 3
	none   = "<none>"
)

// columns prints tables whose rows arrive in batches. A column only ever grows, so later rows line up unless they are wider.
type columns struct {
	Layout
	out    io.Writer
	wide   bool
	custom []customColumn

	// headings and widths are those of the table that was printed last.
	headings []string
	widths   []int
}

type customColumn struct {
	heading string
	path    *jsonpath.JSONPath
}

// parseCustom reads HEADING:PATH,..., where a path may lack its braces and its first dot, as for kubectl.
func parseCustom(spec string) (all []customColumn, _ error) {
	for column := range strings.SplitSeq(spec, ",") {
		heading, path, _ := strings.Cut(column, ":")
		parsed := jsonpath.New(heading).AllowMissingKeys(true)
		if path = strings.TrimPrefix(strings.TrimSuffix(strings.TrimPrefix(path, "{"), "}"), "."); path == "" {
			return nil, fmt.Errorf("the column %q is not HEADING:PATH, such as NAME:.metadata.name", column)
		}
		if err := parsed.Parse("{." + path + "}"); err != nil {
			return nil, fmt.Errorf("the path of the column %s: %w", heading, err)
		}
		all = append(all, customColumn{heading: heading, path: parsed})
	}
	return all, nil
}

func (c *columns) Close() error { return nil }

// Print puts rows with the same headings together. Clusters may differ in them, as their versions of a CRD do.
func (c *columns) Print(batch []Answer) error {
	var tables [][][]string
	for _, answer := range batch {
		table, err := c.tableOf(answer)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(tables, func(other [][]string) bool { return slices.Equal(other[0], table[0]) }); i >= 0 {
			tables[i] = append(tables[i], table[1:]...)
		} else if len(table) > 1 {
			tables = append(tables, table)
		}
	}
	var lines strings.Builder
	for _, table := range tables {
		c.align(&lines, table)
	}
	_, err := io.WriteString(c.out, lines.String())
	return err
}

func (c *columns) align(lines *strings.Builder, table [][]string) {
	continued := slices.Equal(c.headings, table[0])
	if !continued && c.headings != nil {
		lines.WriteString("\n")
	}
	if !continued {
		c.headings, c.widths = table[0], make([]int, len(table[0]))
		c.widths[0] = c.ClusterWidth
	}
	if continued || c.NoHeaders {
		table = table[1:]
	}
	for _, row := range table {
		for i := range row {
			c.widths[i] = max(c.widths[i], lipgloss.Width(text.Escape(row[i])))
		}
	}
	for _, row := range table {
		var line strings.Builder
		for i := range row {
			cell := text.Escape(row[i])
			line.WriteString(cell + strings.Repeat(" ", c.widths[i]-lipgloss.Width(cell)+gutter))
		}
		lines.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
}

// tableOf returns an answer's headings, and then its rows.
func (c *columns) tableOf(answer Answer) ([][]string, error) {
	if c.custom != nil {
		return c.customTable(answer)
	}
	served := answer.Table
	if served == nil {
		served = plainTable(answer.Objects)
	}
	namespaces := c.Namespaces && answer.Kind.Scope.Name() == meta.RESTScopeNameNamespace
	rowOf := func(cluster, namespace string, cell func(i int) string) []string {
		row := []string{cluster}
		if namespaces {
			row = append(row, namespace)
		}
		for i, column := range served.ColumnDefinitions {
			if column.Priority == 0 || c.wide {
				row = append(row, cell(i))
			}
		}
		return row
	}
	table := [][]string{rowOf("CLUSTER", "NAMESPACE", func(i int) string { return strings.ToUpper(served.ColumnDefinitions[i].Name) })}
	for _, row := range served.Rows {
		var object struct {
			Metadata struct {
				Namespace string `json:"namespace"`
			} `json:"metadata"`
		}
		if namespaces {
			_ = json.Unmarshal(row.Object.Raw, &object)
		}
		table = append(table, rowOf(answer.Cluster, object.Metadata.Namespace, func(i int) string {
			switch {
			case i >= len(row.Cells) || row.Cells[i] == nil:
				return ""
			case answer.OneOfSeveral && served.ColumnDefinitions[i].Format == "name":
				return qualified(answer, fmt.Sprint(row.Cells[i]))
			}
			return text.OneLine(fmt.Sprint(row.Cells[i]))
		}))
	}
	return table, nil
}

// plainTable is for an aggregated API that serves no tables.
func plainTable(objects []unstructured.Unstructured) *metav1.Table {
	table := &metav1.Table{ColumnDefinitions: []metav1.TableColumnDefinition{{Name: "Name", Format: "name"}, {Name: "Age"}}}
	for _, object := range objects {
		row := metav1.TableRow{Cells: []any{object.GetName(), duration.HumanDuration(time.Since(object.GetCreationTimestamp().Time))}}
		row.Object.Raw = text.JSON(object.Object)
		table.Rows = append(table.Rows, row)
	}
	return table
}

func (c *columns) customTable(answer Answer) ([][]string, error) {
	table := [][]string{{"CLUSTER"}}
	for _, column := range c.custom {
		table[0] = append(table[0], column.heading)
	}
	for _, object := range answer.Objects {
		row := []string{answer.Cluster}
		for _, column := range c.custom {
			found, err := column.path.FindResults(object.Object)
			if err != nil {
				return nil, fmt.Errorf("the column %s: %w", column.heading, err)
			}
			var values []string
			for _, value := range slices.Concat(found...) {
				values = append(values, fmt.Sprint(value.Interface()))
			}
			row = append(row, cmp.Or(strings.Join(values, ","), none))
		}
		table = append(table, row)
	}
	return table, nil
}

// qualified returns a name as `kubectl get -o name` prints it.
func qualified(answer Answer, name string) string {
	return strings.ToLower(answer.Kind.GroupVersionKind.GroupKind().String()) + "/" + name
}
