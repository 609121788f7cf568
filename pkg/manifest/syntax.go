package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The parser's messages are fixed text, but for the one about an anchor.
var parserMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

func (s section) syntaxError(err error) error {
	match := parserMessage.FindStringSubmatch(err.Error())
	cause := match[2]
	if strings.HasPrefix(cause, "unknown anchor") {
		return errors.New("invalid YAML: an alias has no anchor in this document (quote a value that starts with *)")
	}
	line, _ := strconv.Atoi(match[1]) // The parser names no line when it is the first.
	line = s.line + max(line, 1) - 1
	if template := s.templateNear(line); template > 0 {
		return atLine(template, errTemplate)
	}
	return fmt.Errorf("invalid YAML near line %d: %s%s", line, cause, s.slipNear(line))
}

// slips are what copying from a web page or a chat leaves behind, and what the parser's messages do not name.
var slips = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^ *\t`), "is indented with a tab"},
	{regexp.MustCompile("^```"), "is a Markdown fence"},
	{regexp.MustCompile(`^\s*(//|/\*)`), "is a comment that does not start with #"},
	{regexp.MustCompile(`\x{a0}`), "has a no-break space"},
}

func (s section) slipNear(failed int) string {
	const reach = 2
	number := s.line - 1
	for line := range bytes.Lines(s.text) {
		if number++; number < failed-reach || number > failed+reach {
			continue
		}
		for _, slip := range slips {
			if slip.line.Match(line) {
				return fmt.Sprintf(" (line %d %s)", number, slip.hint)
			}
		}
	}
	return ""
}
