package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The libraries' errors can quote their input, and so a Secret. This file words each of them anew.

var (
	errNotFinite = errors.New("a number that JSON cannot hold: quote it if it is text")

	// syntaxMessage matches the YAML parsers' messages that are fixed text.
	syntaxMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?:did not|could not|found|mapping|block|exceeded|control) .*)$`)

	// otherMessages words the rest, by how they start.
	otherMessages = map[string]string{
		"unknown anchor":              "an alias has no anchor in this document: quote a value that starts with *",
		"cannot decode":               "a value does not fit its tag, such as !!int: remove the tag",
		"map merge":                   "<< takes a map, or a list of maps",
		"document contains excessive": "nearly all values come from aliases, which kubectl refuses too: write them out",
	}
)

func (s section) explainYAML(err error) error {
	match := syntaxMessage.FindStringSubmatch(err.Error())
	if match == nil {
		for start, cause := range otherMessages {
			if strings.HasPrefix(err.Error(), "yaml: "+start) {
				return errors.New("invalid YAML: " + cause)
			}
		}
		return errors.New("invalid YAML: check it with `kubectl apply --dry-run=client`")
	}
	line, _ := strconv.Atoi(match[1]) // The parser names no line when it is the first.
	err = fmt.Errorf("invalid YAML near line %d: %s", s.line+max(line, 1)-1, match[2])
	// The parser often names the start of the enclosing block, so a template counts on any line.
	line = s.line
	for text := range bytes.Lines(s.text) {
		if bytes.IndexByte(text, '{') >= 0 && (bareTemplate.Match(text) || helmPlaceholder.Match(text)) {
			return fmt.Errorf("%w (see line %d: %w)", err, line, errTemplate)
		}
		line++
	}
	return fmt.Errorf("%w (indent with spaces only, and quote text that has punctuation)", err)
}

func (s section) explainJSON(err error) error {
	if syntax, is := errors.AsType[*json.SyntaxError](err); is {
		return fmt.Errorf("line %d: invalid JSON", s.after(max(int(syntax.Offset)-1, 0)).line)
	}
	return fmt.Errorf("line %d: the JSON is cut short", s.after(len(s.text)-1).line)
}

func (s section) errorAt(node *yaml.Node, err error) error {
	return fmt.Errorf("line %d: %w", s.line+node.Line-1, err)
}
