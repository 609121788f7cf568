package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A YAML parser builds a document's whole tree, at nearly 200 bytes a node, before any of it can be counted. So these
// limits are on an estimate from the text, which is often too high.
const (
	smallNodes  = 100_000
	objectNodes = 1_800_000
	listNodes   = 5_000_000

	// maxNodes is the limit on the tree itself. It admits MaxBytes of real manifests in one List.
	maxNodes = 3_000_000
	// maxObjectValues holds each item of a List to about what objectNodes admits of an object by itself.
	maxObjectValues = 600_000

	// documentWeight stands for the time that it takes to set up the parsers.
	documentWeight = 4096
)

// checkYAML refuses a document that the decoder would spend too much memory on, or would silently lose a part of. The
// decoder itself limits only how many values come from aliases, and not how long they are.
func (r *Reader) checkYAML(s section) error {
	nodes := mostNodes(s.text)
	if err := r.stopIfLarge(nodes > smallNodes); err != nil {
		return err
	}
	const tooMany = `one YAML document has too many values: separate its objects with "---", or write it as JSON`
	if nodes > listNodes || (nodes > objectNodes && !bytes.Contains(s.text, []byte("items:"))) {
		return r.refuse(tooMany)
	}
	if err := r.count(Size{weight: documentWeight}); err != nil {
		return err
	}
	root, err := s.parse()
	if err != nil {
		return err
	}
	if countNodes(root) > maxNodes {
		return r.refuse(tooMany)
	}
	if largestObject(root) > maxObjectValues {
		return r.refuse("a single object has too many values")
	}
	// kubectl would lose the first object, and nave would then delete it.
	if repeated := repeatedKeys(root); repeated["kind"] != nil && repeated["metadata"] != nil {
		return s.errorAt(repeated["metadata"], errors.New(`kind and metadata are repeated: is a "---" missing between two objects?`))
	}
	r.warnOfRepeatedKeys(s, root)
	return r.checkNode(s, root, position{})
}

// mostNodes returns an upper bound on the nodes and comments of YAML. It does not parse, so punctuation in text counts too.
func mostNodes(text []byte) (nodes int) {
	for i, c := range text[:max(len(text)-1, 0)] {
		switch next := text[i+1]; {
		case c == ',' || c == '[' || c == '?' || c == '#' || (c == '{' && next != '}'):
			nodes += 3 // Each can start a map of one key and its value, as in [a: b].
		case next > ' ' && next <= '~':
		case c == ':':
			nodes += 2
		case c == '-':
			nodes++
		}
	}
	return nodes
}

func countNodes(node *yaml.Node) int {
	nodes := 1
	for _, below := range node.Content {
		nodes += countNodes(below)
	}
	return nodes
}

// largestObject returns the most values that one object of a document has: one of its items, or all the rest of it.
func largestObject(root *yaml.Node) (most int) {
	rest := countValues(root)
	for i := 1; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if items := root.Content[i]; root.Content[i-1].Value == "items" && items.Kind == yaml.SequenceNode && len(items.Content) <= MaxObjects {
			for _, item := range items.Content {
				values := countValues(item)
				most, rest = max(most, values), rest-values
			}
		}
	}
	return max(most, rest)
}

// countValues is countNodes without the keys.
func countValues(node *yaml.Node) int {
	values := 1
	for i, below := range node.Content {
		if node.Kind != yaml.MappingNode || i%2 == 1 {
			values += countValues(below)
		}
	}
	return values
}

// hiddenStart is a "---" after a line break that only YAML knows. Through it, a %TAG directive would reach the parser,
// which copies the directive's text into each node.
var hiddenStart = regexp.MustCompile(`[\x{85}\x{2028}\x{2029}]---`)

// parse returns the root of the section's one document, with aliases not yet expanded.
func (s section) parse() (*yaml.Node, error) {
	if bytes.Contains(s.text, []byte("%TAG")) && hiddenStart.Match(s.text) {
		return nil, errors.New("a %TAG directive is not supported: remove it")
	}
	var document, extra yaml.Node
	parser := yaml.NewDecoder(bytes.NewReader(s.text))
	if err := parser.Decode(&document); err != nil {
		return nil, s.explainYAML(err)
	}
	// kubectl ignores what follows a document's end, but nave would delete the objects there.
	if err := parser.Decode(&extra); err == nil {
		return nil, s.errorAt(&extra, errors.New(`a new document has to start with "---" on a line of its own`))
	} else if !errors.Is(err, io.EOF) {
		return nil, s.explainYAML(err)
	}
	return document.Content[0], nil
}

// position says how a node was reached.
type position struct {
	depth          int
	aliased, isKey bool
}

// checkNode counts a node and all below it, and refuses what JSON cannot hold. Text that an alias repeats counts again.
func (r *Reader) checkNode(s section, node *yaml.Node, at position) error {
	var size Size
	if at.aliased {
		size.bytes = len(node.Value)
	}
	if node.Kind == yaml.MappingNode {
		size.weight = mapWeight + valueWeight
	} else if !at.isKey {
		size.weight = valueWeight
	}
	if err := r.count(size); err != nil {
		return err
	}
	if at.depth > maxDepth {
		return s.errorAt(node, fmt.Errorf("%w, or an anchor contains itself", errTooDeep))
	}
	if node.Alias != nil {
		return r.checkNode(s, node.Alias, position{depth: at.depth + 1, aliased: true, isKey: at.isKey})
	}
	if err := checkJSONHolds(node, at.isKey); err != nil {
		return s.errorAt(node, err)
	}
	for i, below := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if err := r.checkNode(s, below, position{depth: at.depth + 1, aliased: at.aliased, isKey: isKey}); err != nil {
			return err
		}
	}
	return nil
}

func checkJSONHolds(node *yaml.Node, isKey bool) error {
	var text string
	switch {
	case isKey && node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle != 0:
		return errTemplate // To YAML, {{ x }} is a map whose key is a map.
	case isKey && (node.Kind != yaml.ScalarNode || node.Tag == "!!null"):
		return errors.New("a key has to be text: put it in quotes")
	case !isKey && node.Tag == "!!float" && strings.ContainsAny(node.Value, "nN"): // .inf or .nan
		return errNotFinite
	case node.Tag == "!!binary" && node.Kind == yaml.ScalarNode && (node.Decode(&text) != nil || !utf8.ValidString(text)):
		return errors.New("a !!binary value is not text: remove the tag to keep it as base64")
	}
	return nil
}

// repeatedKeys returns the last place of each key that a map has more than once.
func repeatedKeys(node *yaml.Node) map[string]*yaml.Node {
	seen, repeated := map[string]bool{}, map[string]*yaml.Node{}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		key := node.Content[i]
		if seen[key.Value] && key.Tag != "!!merge" {
			repeated[key.Value] = key
		}
		seen[key.Value] = true
	}
	return repeated
}

var secretKind = regexp.MustCompile(`kind["']?\s*:\s*["']?Secret`)

// warnOfRepeatedKeys names no key that may be in a Secret, where a value that lacks its quotes can be read as keys.
func (r *Reader) warnOfRepeatedKeys(s section, node *yaml.Node) {
	if r.Warn == nil {
		return
	}
	repeated := repeatedKeys(node)
	for _, below := range node.Content {
		if repeated[below.Value] == below && r.warnings < maxListed {
			key := "the key " + clip(below.Value)
			if secretKind.Match(s.text) {
				key = "a key"
			}
			r.warnings++
			r.Warn(fmt.Sprintf("%s: line %d: %s is repeated, and its last value wins", r.origin, s.line+below.Line-1, key))
		}
		r.warnOfRepeatedKeys(s, below)
	}
}
