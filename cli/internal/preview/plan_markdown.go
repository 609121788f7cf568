package preview

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/text"
)

// maxMarkdown leaves room for the headings within the 65,536 characters that GitHub allows a comment.
const maxMarkdown = 50_000

var backticks = regexp.MustCompile("`+")

// Markdown lays the plan out for a pull request: the verdict first, and each diff folded. All text that a user or a server has chosen
// is in code, where it cannot format, link or mention anything.
func (plan Plan) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "### nave plan\n\n**%s**\n\n", plan.conclusion())
	findings := &page.Page{}
	plan.writeFindings(findings)
	out.WriteString(fenced("", findings))
	for _, resource := range plan.Resources {
		if !resource.Changes {
			continue
		}
		sections := []string{fmt.Sprintf("#### %s\n\n", code(overview.FullName(resource.ResourceID)+": "+resource.headline()))}
		head := &page.Page{}
		resource.writeOutline(head, markdownClusters)
		sections = append(sections, fenced("", head))
		for _, diff := range resource.Diffs {
			changes := &page.Page{}
			for _, change := range diff.Objects {
				writeChange(changes, change, "")
			}
			sections = append(sections, fmt.Sprintf("<details><summary>%s: %s</summary>\n\n%s</details>\n\n",
				code(diff.heading()), text.Count(len(diff.Objects), "object"), fenced("diff", changes)))
		}
		for _, section := range sections {
			if out.Len()+len(section) > maxMarkdown {
				return out.String() + "The rest is too long for a comment. `nave plan` without `-o markdown` prints all of it.\n"
			}
			out.WriteString(section)
		}
	}
	return out.String()
}

// markdownClusters is how many clusters the table of one resource lists.
const markdownClusters = 20

func code(words string) string {
	// Markdown is still read between HTML tags on one line, so each of its marks becomes an entity.
	escaped := markdownMarks.ReplaceAllStringFunc(html.EscapeString(text.Escape(words)), func(mark string) string { return fmt.Sprintf("&#%d;", mark[0]) })
	return "<code>" + escaped + "</code>"
}

var markdownMarks = regexp.MustCompile("[`*_\\[\\]\\\\~@]")

// fenced puts a page between more backticks than any that it has.
func fenced(language string, p *page.Page) string {
	var lines strings.Builder
	_ = p.Print(&lines) // Writing to memory does not fail.
	if lines.Len() == 0 {
		return ""
	}
	fence := "```"
	for _, run := range backticks.FindAllString(lines.String(), -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	return fence + language + "\n" + lines.String() + fence + "\n\n"
}
