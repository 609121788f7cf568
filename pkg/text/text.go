// Package text formats and shortens the messages that go into statuses and events.
package text

import (
	"fmt"
	"strings"
)

// MaxMessage is the most bytes in one message.
const MaxMessage = 1024

// Clip cuts s to at most limit bytes of valid UTF-8, and marks the cut.
func Clip(s string, limit int) string {
	const mark = "..."
	s = strings.ToValidUTF8(s, "?")
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit-len(mark)], "") + mark
}

// Stem cuts a name to at most limit bytes, so that a hyphen and more can follow it.
func Stem(name string, limit int) string {
	return strings.TrimRight(name[:min(len(name), limit)], ".-")
}

// List names the first few items, and counts the rest.
func List(items []string, few int) string {
	if len(items) <= few {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:few], ", "), len(items)-few)
}

// Count returns a number with its noun, as in "1 cluster" and "2 clusters".
func Count[N int | int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// OneLine joins the lines of a message. It puts a semicolon between two lines, unless the first ends in punctuation or
// the second is indented further.
func OneLine(message string) string {
	var joined strings.Builder
	lastIndent := 0
	for line := range strings.Lines(message) {
		words := strings.Join(strings.Fields(line), " ")
		if words == "" {
			continue
		}
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		if before := joined.String(); before != "" {
			if indent <= lastIndent && !strings.ContainsAny(before[len(before)-1:], ":;,.") {
				joined.WriteString(";")
			}
			joined.WriteString(" ")
		}
		joined.WriteString(words)
		lastIndent = indent
	}
	return joined.String()
}
