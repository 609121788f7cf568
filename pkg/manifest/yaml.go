package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// yamlDocument decodes the section from the parser's nodes. The library's own decoding has no bound on the bytes that
// aliases expand to, takes quadratic time to find duplicate keys, and quotes values in its errors.
func (s section) yamlDocument(b *budget) (any, error) {
	marks := countMarks(s.text)
	if marks > smallMarks {
		if err := b.proveLarge(); err != nil {
			return nil, err
		}
	}
	if marks > maxMarks {
		return s.largeList(b)
	}
	return s.decodeYAML(b)
}

func (s section) decodeYAML(b *budget) (any, error) {
	if err := b.addWeight(documentWeight); err != nil {
		return nil, err
	}
	var document, extra yaml.Node
	parser := yaml.NewDecoder(bytes.NewReader(s.text))
	if err := parser.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, s.syntaxError(err)
	}
	// kubectl ignores what follows a document's end, but nave would delete the objects there.
	if err := parser.Decode(&extra); err == nil {
		return nil, atLine(s.line+extra.Line-1, errors.New(`a new document has to start with "---" on a line of its own`))
	} else if !errors.Is(err, io.EOF) {
		return nil, s.syntaxError(err)
	}
	return yamlDecoder{section: s, budget: b}.value(document.Content[0], 0)
}

type yamlDecoder struct {
	section
	budget *budget

	// aliased is true below an alias, where text is a copy that the input's size has not paid for.
	aliased bool
}

func (d yamlDecoder) errorAt(node *yaml.Node, err error) error {
	return atLine(d.line+node.Line-1, err)
}

func (d yamlDecoder) value(node *yaml.Node, depth int) (any, error) {
	if depth > maxDepth {
		return nil, d.errorAt(node, fmt.Errorf("%w, or an anchor contains itself", errTooDeep))
	}
	if err := d.budget.addWeight(valueWeight); err != nil {
		return nil, err
	}
	switch node.Kind {
	case yaml.AliasNode:
		d.aliased = true
		return d.value(node.Alias, depth+1)
	case yaml.MappingNode:
		return d.mapping(node, depth)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, element := range node.Content {
			var err error
			if list[i], err = d.value(element, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	default:
		return d.scalar(node)
	}
}

func (d yamlDecoder) mapping(node *yaml.Node, depth int) (any, error) {
	if err := d.budget.addWeight(mapWeight); err != nil {
		return nil, err
	}
	result := make(map[string]any, len(node.Content)/2)
	written, repeated := make(map[string]bool, len(node.Content)/2), map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		value, err := d.value(pair[1], depth+1)
		if err != nil {
			return nil, err
		}
		if pair[0].Tag == "!!merge" {
			if err := d.merge(result, value); err != nil {
				return nil, d.errorAt(pair[0], err)
			}
			continue
		}
		key, err := d.key(pair[0])
		if err != nil {
			return nil, err
		}
		if written[key] {
			// kubectl would lose the first object, and nave would then delete it.
			repeated[key] = true
			if depth == 0 && repeated["kind"] && repeated["metadata"] {
				return nil, d.errorAt(pair[0], errors.New(`kind and metadata are repeated: is a "---" missing between two objects?`))
			}
			d.budget.warn(func() error { return d.repeatedKey(d.line+pair[0].Line-1, key) })
		}
		result[key], written[key] = value, true
	}
	return result, nil
}

// merge follows kubectl, for which << overrides the keys above it, so that a file means the same to both.
func (d yamlDecoder) merge(into map[string]any, value any) error {
	sources, isList := value.([]any)
	if !isList {
		sources = []any{value}
	}
	for _, source := range slices.Backward(sources) {
		entries, isMap := source.(map[string]any)
		if !isMap {
			return errors.New("<< takes a map, or a list of maps")
		}
		if err := d.budget.addWeight(len(entries) * valueWeight); err != nil {
			return err
		}
		maps.Copy(into, entries)
	}
	return nil
}

func (d yamlDecoder) key(node *yaml.Node) (string, error) {
	if node.Kind == yaml.AliasNode {
		node, d.aliased = node.Alias, true
	}
	if node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle != 0 {
		return "", d.errorAt(node, errTemplate) // To YAML, {{ x }} is a map whose key is a map.
	}
	if node.Kind != yaml.ScalarNode {
		return "", d.errorAt(node, errors.New("a key has to be text"))
	}
	key, err := d.scalar(node)
	if errors.Is(err, errNotFinite) {
		return strings.ToLower(strings.TrimPrefix(node.Value, "+")), nil
	} else if err != nil {
		return "", err
	}
	switch key := key.(type) {
	case nil:
		return "", d.errorAt(node, errors.New("a key is null: quote it if it is text"))
	case string:
		return key, nil
	case float64:
		return strconv.FormatFloat(key, 'g', -1, 32), nil
	default:
		return fmt.Sprint(key), nil
	}
}

// booleans are those of YAML 1.1, which kubectl reads.
var booleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"true": true, "True": true, "TRUE": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
	"false": false, "False": false, "FALSE": false,
}

var errWrongTag = errors.New("a value does not fit its YAML tag")

func (d yamlDecoder) scalar(node *yaml.Node) (any, error) {
	if d.aliased {
		if err := d.budget.addBytes(len(node.Value)); err != nil {
			return nil, err
		}
	}
	if truth, isBoolean := booleans[node.Value]; isBoolean && (node.Style == 0 || node.Tag == "!!bool") {
		return truth, nil
	}
	switch node.Tag {
	case "!!null", "!!bool", "!!int", "!!float", "!!binary":
	default:
		return node.Value, nil
	}
	var value any
	if node.Decode(&value) != nil {
		return nil, d.errorAt(node, errWrongTag)
	}
	switch value := value.(type) {
	case int:
		return int64(value), nil
	case uint64:
		return float64(value), nil
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return nil, d.errorAt(node, errNotFinite)
		}
		return number(value), nil
	case string:
		if !utf8.ValidString(value) {
			return nil, d.errorAt(node, errors.New("a !!binary value is not text: remove the tag to keep it as base64"))
		}
	}
	return value, nil
}
