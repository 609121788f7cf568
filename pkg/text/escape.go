package text

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Escape spells out control characters, line breaks and changes of text direction, so that what a cluster reports can
// neither command a terminal nor forge a line of output.
func Escape(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// EscapeButTabs is Escape for a line of a log, which keeps its columns.
func EscapeButTabs(line string) string {
	columns := strings.Split(line, "\t")
	for i := range columns {
		columns[i] = Escape(columns[i])
	}
	return strings.Join(columns, "\t")
}

// EscapeJSON escapes the control characters that JSON allows in a string, since a terminal would obey them.
func EscapeJSON(document []byte) []byte {
	var safe bytes.Buffer
	for _, c := range string(document) {
		if c != '\n' && unicode.In(c, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&safe, `\u%04x`, c)
		} else {
			safe.WriteRune(c)
		}
	}
	return safe.Bytes()
}
