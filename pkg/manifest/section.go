package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"regexp"
)

// section is the text from one "---" to the next: one YAML document, or any number of JSON ones. To cut the text
// before parsing it bounds the parser's memory, and lets one bad document not hide the next.
type section struct {
	text []byte

	// line is the number, in the whole input, of the first line.
	line int
}

func sections(text []byte) iter.Seq[section] {
	return func(yield func(section) bool) {
		var start, end, lines int
		first := 1
		emit := func() bool {
			// Files that were joined with cat have a byte order mark at each seam.
			s := section{text: bytes.TrimPrefix(text[start:end], byteOrderMark), line: first}
			return (start == 0 && s.blank() && !startsDocument(s.text)) || yield(s)
		}
		for line := range bytes.Lines(text) {
			lines++
			if end > 0 && startsDocument(bytes.TrimPrefix(line, byteOrderMark)) {
				if !emit() {
					return
				}
				start, first = end, lines
			}
			end += len(line)
		}
		emit()
	}
}

func startsDocument(line []byte) bool {
	rest, found := bytes.CutPrefix(line, []byte("---"))
	return found && (len(rest) == 0 || isSpace(rest[0]) || rest[0] == '#')
}

func isSpace(c byte) bool {
	return c == ' ' || c == '\t' || c == '\n'
}

// body returns the text without its "---", and without the comments and blank lines that come first.
func (s section) body() section {
	if startsDocument(s.text) {
		s.text = s.text[len("---"):]
	}
	for line := range bytes.Lines(s.text) {
		content := bytes.TrimSpace(bytes.TrimPrefix(line, byteOrderMark))
		if len(content) > 0 && content[0] != '#' && !bytes.HasPrefix(line, []byte("%YAML")) && string(content) != "..." {
			break
		}
		s.text, s.line = s.text[len(line):], s.line+1
	}
	s.text = bytes.TrimPrefix(s.text, byteOrderMark)
	return s
}

func (s section) blank() bool {
	return len(s.body().text) == 0
}

// documents yields the value of each document, or why it has none.
func (s section) documents(b *budget) iter.Seq2[any, error] {
	s = s.body()
	if end := bytes.LastIndex(s.text, []byte("\n...\n%YAML")); end >= 0 && (section{text: s.text[end:]}).blank() {
		s.text = s.text[:end+1] // The directive belongs to the next document.
	}
	if isJSON(s.text) {
		return s.jsonDocuments(b)
	}
	return func(yield func(any, error) bool) {
		yield(s.yamlDocument(b))
	}
}

var secretKind = regexp.MustCompile(`kind["']?\s*:\s*["']?Secret`)

// repeatedKey names the key, unless it may be in a Secret, where a value that lacks its quotes can be read as keys.
func (s section) repeatedKey(line int, key string) error {
	if secretKind.Match(s.text) {
		return atLine(line, errors.New("a key is repeated, and its last value wins"))
	}
	return atLine(line, fmt.Errorf("the key %s is repeated, and its last value wins", clip(key)))
}

func atLine(line int, err error) error {
	return fmt.Errorf("line %d: %w", line, err)
}
