package usagereport

import (
	"encoding/csv"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/usage"
)

// unit says how an amount is written.
type unit int

const (
	count unit = iota
	milli
	bytes
)

// column is one figure of each row.
type column struct {
	heading, field string
	unit           unit
	of             func(usage.Row) int64
}

// columns includes a column for each storage class and each extended resource that is in use.
func (r Report) columns() []column {
	columns := []column{
		{"PODS", "pods", count, func(row usage.Row) int64 { return row.Pods }},
		{"CPU", "cpu_cores", milli, func(row usage.Row) int64 { return row.MilliCPU }},
		{"MEMORY", "memory_bytes", bytes, func(row usage.Row) int64 { return row.Memory }},
		{"LOAD BALANCERS", "load_balancers", count, func(row usage.Row) int64 { return row.LoadBalancers }},
	}
	for _, class := range slices.Sorted(maps.Keys(r.Total.Storage)) {
		columns = append(columns, column{"STORAGE " + text.Escape(class), "storage_bytes:" + class, bytes, func(row usage.Row) int64 { return row.Storage[class] }})
	}
	for _, name := range slices.Sorted(maps.Keys(r.Total.Extended)) {
		extended := column{text.Escape(name), "extended:" + name, count, func(row usage.Row) int64 { return row.Extended[name] }}
		if usage.InBytes(corev1.ResourceName(name)) {
			extended.unit = bytes
		}
		columns = append(columns, extended)
	}
	return columns
}

func (u unit) exact(amount int64) string {
	if u == milli {
		return strconv.FormatFloat(float64(amount)/1000, 'f', -1, 64)
	}
	return strconv.FormatInt(amount, 10)
}

// short rounds bytes to two decimals of their largest unit.
func (u unit) short(amount int64) string {
	if u != bytes {
		return u.exact(amount)
	}
	size, suffixes := float64(amount), []string{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"}
	for ; size >= 1024; size /= 1024 {
		suffixes = suffixes[1:]
	}
	return strconv.FormatFloat(math.Round(100*size)/100, 'f', -1, 64) + suffixes[0]
}

// keyHeading names the column that the rows are grouped by.
func (r Report) keyHeading() string {
	key, _ := r.By.Label()
	return key
}

// Page lays the report out.
func (r Report) Page() *page.Page {
	p := &page.Page{}
	if len(r.Rows) == 0 {
		p.Line(page.Plain.F("Nothing is reserved by a resource %s. To count objects that nave did not create, apply a Monitor.", overview.Where(r.Namespace)))
		return p
	}
	columns, headings := r.columns(), []string{strings.ToUpper(r.keyHeading())}
	for _, c := range columns {
		headings = append(headings, c.heading)
	}
	total := r.Total
	total.Key = "total"
	page.Table(p, append(slices.Clip(r.Rows), total), append(headings, "NOTE"), func(row usage.Row) page.Row {
		cells := page.Row{page.Strong.Of(row.Key)}
		for _, c := range columns {
			cells = append(cells, page.Plain.Of(c.unit.short(c.of(row))))
		}
		return append(cells, page.Warning.Of("stale").If(row.Stale))
	})
	if r.Total.Stale {
		p.Gap()
		p.Line(page.Faint.Of("For a cluster that is not Ready, the figures are those that it reported last."))
	}
	return p
}

// WriteCSV writes the rows with exact numbers, and without the total, which a spreadsheet's sum would count again.
func (r Report) WriteCSV(out io.Writer) error {
	columns, header := r.columns(), []string{asText(r.keyHeading()), "stale"}
	for _, c := range columns {
		header = append(header, asText(c.field))
	}
	lines := [][]string{header}
	for _, row := range r.Rows {
		cells := []string{asText(row.Key), strconv.FormatBool(row.Stale)}
		for _, c := range columns {
			cells = append(cells, c.unit.exact(c.of(row)))
		}
		lines = append(lines, cells)
	}
	return csv.NewWriter(out).WriteAll(lines)
}

var dateOrBoolean = regexp.MustCompile(`(?i)^(true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-. ]?[0-9][-0-9. ]*)$`)

// asText puts an apostrophe before a cell that a spreadsheet could take for a formula, a number or a date. It does the same
// after a semicolon, which separates cells in some locales.
func asText(cell string) string {
	cell = strings.ReplaceAll(text.Escape(cell), ";", ";'")
	if strings.IndexFunc(strings.TrimPrefix(cell, "("), unicode.IsLetter) != 0 || dateOrBoolean.MatchString(cell) {
		return "'" + cell
	}
	return cell
}
