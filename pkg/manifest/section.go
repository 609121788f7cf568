package manifest

import (
	"bytes"
	"iter"
)

// Files that were joined with cat have a byte order mark at each seam.
var byteOrderMark = []byte("\ufeff")

// section is the text between one "---" and the next: one YAML document, or any number of JSON documents.
type section struct {
	text []byte

	// line is the number, in the whole input, of the section's first line.
	line int
}

// sections cuts the text before it is parsed, so that one bad document does not hide the next. apimachinery's
// YAMLReader counts no lines, and refuses a document that starts on the line of its "---".
func sections(text []byte) iter.Seq[section] {
	return func(yield func(section) bool) {
		rest, length := section{text: text, line: 1}.content(), 0
		for line := range bytes.Lines(rest.text) {
			if length > 0 && startsDocument(bytes.TrimPrefix(line, byteOrderMark)) {
				if !yield(section{text: rest.text[:length], line: rest.line}.body()) {
					return
				}
				rest, length = rest.after(length), 0
			}
			length += len(line)
		}
		yield(rest.body())
	}
}

func startsDocument(line []byte) bool {
	rest, found := bytes.CutPrefix(line, []byte("---"))
	return found && (len(rest) == 0 || bytes.ContainsAny(rest[:1], " \t\n#"))
}

// body returns the section without its "---", and without a directive at its end, which is about the next document.
func (s section) body() section {
	s.text = bytes.TrimPrefix(s.text, byteOrderMark)
	if startsDocument(s.text) {
		s = s.after(len("---"))
	}
	if end := bytes.LastIndex(s.text, []byte("\n...\n%YAML")); end >= 0 && len(s.after(end).content().text) == 0 {
		s.text = s.text[:end+1]
	}
	return s.content()
}

// content skips the blank lines, comments, directives and end markers that come first.
func (s section) content() section {
	for line := range bytes.Lines(s.text) {
		trimmed := bytes.TrimSpace(bytes.TrimPrefix(line, byteOrderMark))
		if len(trimmed) > 0 && trimmed[0] != '#' && !bytes.HasPrefix(line, []byte("%YAML")) && string(trimmed) != "..." {
			break
		}
		s = s.after(len(line))
	}
	s.text = bytes.TrimPrefix(s.text, byteOrderMark)
	return s
}

func (s section) after(length int) section {
	return section{text: s.text[length:], line: s.line + bytes.Count(s.text[:length], []byte("\n"))}
}
