package doctor

import (
	"slices"
	"strings"

	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/text"
)

// Result is how a check came out.
type Result string

// The results.
const (
	OK Result = "OK"
	// NotChecked means that the user lacks the rights for the check, or that something the check needs is missing.
	NotChecked Result = "NotChecked"
	Warning    Result = "Warning"
	Broken     Result = "Broken"
)

var (
	bySeverity = []Result{OK, NotChecked, Warning, Broken}
	tones      = map[Result]page.Tone{OK: page.Good, NotChecked: page.Faint, Warning: page.Warning, Broken: page.Bad}
)

// Report is the outcome of all checks.
type Report struct {
	Checks []Check `json:"checks"`
}

// Check has the result of its worst finding.
type Check struct {
	Name     string    `json:"name"`
	Result   Result    `json:"result"`
	Findings []Finding `json:"findings,omitempty"`
}

// Finding is one problem, with the clusters or objects that have it. A finding with the result OK is only information.
type Finding struct {
	Result Result `json:"result"`
	// Reason names the problem in one word, for programs.
	Reason  string `json:"reason"`
	Problem string `json:"problem"`
	// Subjects names clusters or objects. In Mend, NAME stands for each cluster.
	Subjects []string `json:"subjects,omitempty"`
	Mend     string   `json:"mend,omitempty"`
}

// add merges equal findings, so that a problem on a thousand clusters takes three lines.
func (c *Check) add(finding Finding, subjects ...string) {
	if slices.Index(bySeverity, finding.Result) > slices.Index(bySeverity, c.Result) {
		c.Result = finding.Result
	}
	i := slices.IndexFunc(c.Findings, func(known Finding) bool { return known.Reason == finding.Reason && known.Problem == finding.Problem })
	if i < 0 {
		i, c.Findings = len(c.Findings), append(c.Findings, finding)
	}
	c.Findings[i].Subjects = append(c.Findings[i].Subjects, subjects...)
}

// Broken reports whether any check has the result Broken.
func (r Report) Broken() bool {
	return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Result == Broken })
}

// Page lays the report out for people.
func (r Report) Page() *page.Page {
	const fewFindings, fewSubjects = 10, 8
	p := &page.Page{}
	for _, check := range r.Checks {
		p.Line(page.Strong.F("%-12s", check.Name), tones[check.Result].Of(string(check.Result)))
		for _, finding := range check.Findings[:min(len(check.Findings), fewFindings)] {
			problem, mend := finding.Problem, finding.Mend
			if len(finding.Subjects) > 0 {
				problem = text.List(finding.Subjects, fewSubjects) + ": " + problem
			}
			if len(finding.Subjects) == 1 {
				mend = strings.ReplaceAll(mend, "NAME", finding.Subjects[0])
			}
			p.Line(tones[finding.Result].Of("  " + problem))
			if mend != "" {
				p.Line(page.Plain.Of("    To mend: " + mend))
			}
		}
		if more := len(check.Findings) - fewFindings; more > 0 {
			p.Line(page.Faint.F("  and %d more, which -o yaml lists", more))
		}
	}
	return p
}
