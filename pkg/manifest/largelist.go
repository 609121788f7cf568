package manifest

import (
	"bytes"
	"slices"
)

// maxMarks bounds what the YAML parser is given at once, as it builds a whole tree before anything can be charged. A
// mark makes at most two nodes, of under 200 bytes each. A mebibyte of comma-separated digits has to pass.
const maxMarks = 600_000

func tooDense(text []byte) bool {
	return countMarks(text) > maxMarks
}

// countMarks counts what can start a value or a comment. It does not parse, so it counts marks in strings too.
func countMarks(text []byte) int {
	marks := 0
	for i, c := range text {
		switch c {
		case ',', '[', '{', '?', ':', '#':
			marks++
		case '-':
			if i+1 < len(text) && !isWordByte(text[i+1]) {
				marks++
			}
		}
	}
	return marks
}

func isWordByte(c byte) bool {
	return c > ' ' && c <= '~'
}

const causeTooDense = "a single object has too many values"

// largeList decodes a list that is too large to parse at once, such as a dump of a whole cluster, item by item.
func (s section) largeList(b *budget) (any, error) {
	envelope, items := s.splitItems()
	if len(items) == 0 || len(items) > MaxObjects || tooDense(envelope.text) {
		return nil, b.refuse(causeTooDense + ", or a list has too many items")
	}
	value, err := envelope.decodeYAML(b)
	if err != nil {
		return nil, err
	}
	list, _ := value.(map[string]any)
	if _, isList := itemsOf(list); !isList {
		return nil, b.refuse(causeTooDense)
	}
	var all []any
	for _, item := range items {
		if tooDense(item.text) {
			return nil, atLine(item.line, b.refuse(causeTooDense))
		}
		value, err := item.decodeYAML(b)
		if err != nil {
			return nil, err
		}
		one, _ := value.([]any) // The text starts with a dash.
		all = append(all, one...)
	}
	list["items"] = all
	return list, nil
}

// splitItems cuts the entries of a top-level "items:" out of the section. It stops looking beyond MaxObjects.
func (s section) splitItems() (envelope section, items []section) {
	var (
		dash       []byte
		inItems    bool
		start, end int
	)
	number := s.line - 1
	for line := range bytes.Lines(s.text) {
		number++
		content := bytes.TrimLeft(line, " ")
		if inItems && dash == nil && bytes.HasPrefix(content, []byte("- ")) {
			dash, start = line[:len(line)-len(content)+len("- ")], end
		}
		switch {
		case !inItems:
			inItems = string(bytes.TrimRight(line, " \n")) == "items:"
		case dash != nil && bytes.HasPrefix(line, dash):
			items = append(items, section{text: s.text[end : end+len(line)], line: number})
		case len(items) > MaxObjects || (!isSpace(line[0]) && line[0] != '#'):
			return section{text: slices.Concat(s.text[:start], s.text[end:]), line: s.line}, items
		case len(items) > 0:
			last := &items[len(items)-1]
			last.text = s.text[end-len(last.text) : end+len(line)]
		}
		end += len(line)
	}
	return section{text: s.text[:start], line: s.line}, items
}
