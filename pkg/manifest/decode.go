package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// documents yields the value of each document in a section, or why it has none. Like kubectl, it reads JSON for as
// long as there is any, and then YAML. An empty section is one document, whose value is nil.
func (r *Reader) documents(s section) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		first := true
		for ; bytes.IndexAny(bytes.TrimLeft(s.text, " \t\n"), "{[") == 0; first = false {
			stream := json.NewDecoder(bytes.NewReader(s.text))
			if err := stream.Decode(new(json.RawMessage)); err != nil && first {
				break // YAML in flow style starts like JSON.
			} else if err != nil {
				yield(nil, s.explainJSON(err))
				return
			}
			length := int(stream.InputOffset())
			if !yield(r.decodeJSON(section{text: s.text[:length], line: s.line})) {
				return
			}
			s = s.after(length)
		}
		s = s.content()
		if len(s.text) > 0 {
			yield(r.decodeYAML(s))
		} else if first {
			yield(nil, nil)
		}
	}
}

func (r *Reader) decodeJSON(s section) (any, error) {
	if err := r.count(Size{weight: SizeOf(s.text).weight}); err != nil {
		return nil, err
	}
	var value any
	if kjson.Unmarshal(s.text, &value) != nil {
		return nil, errNotFinite // The syntax is known to be valid.
	}
	if r.Warn != nil && mostNodes(s.text) <= listNodes {
		// JSON is nearly always YAML too, and only the YAML parser tells on which line a key is.
		if root, err := s.parse(); err == nil {
			r.warnOfRepeatedKeys(s, root)
		}
	}
	return normalize(value, 0)
}

// decodeYAML uses the library that kubectl's decoder wraps, so that a file means the same to both. The wrapper would
// also copy everything to JSON and back, and choose at random between the keys 80 and "80".
func (r *Reader) decodeYAML(s section) (any, error) {
	if err := r.checkYAML(s); err != nil {
		return nil, err
	}
	var value any
	if err := yamlv2.Unmarshal(s.text, &value); err != nil {
		return nil, s.explainYAML(err)
	}
	return normalize(value, 0)
}

// normalize gives a decoded value the types in which it reaches an API server: keys are text, and 3.0 is an integer.
func normalize(value any, depth int) (_ any, err error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	switch value := value.(type) {
	case map[any]any:
		entries := make(map[string]any, len(value))
		for key, element := range value {
			entries[keyText(key)] = element
		}
		if len(entries) < len(value) {
			return nil, errors.New(`a map has one key in two spellings, such as 80 and "80": remove one`)
		}
		return normalize(entries, depth)
	case map[string]any:
		for key, element := range value {
			if value[key], err = normalize(element, depth+1); err != nil {
				return nil, err
			}
		}
	case []any:
		for i, element := range value {
			if value[i], err = normalize(element, depth+1); err != nil {
				return nil, err
			}
		}
	}
	return normalizeNumber(value), nil
}

func normalizeNumber(value any) any {
	switch value := value.(type) {
	case int:
		return int64(value)
	case uint64:
		return float64(value)
	case float64:
		if value == math.Trunc(value) && math.Abs(value) < math.MaxInt64 {
			return int64(value)
		}
	}
	return value
}

var notFiniteKeys = strings.NewReplacer("+Inf", ".inf", "-Inf", "-.inf", "NaN", ".nan")

func keyText(key any) string {
	switch key := normalizeNumber(key).(type) {
	case string:
		return key
	case float64:
		return notFiniteKeys.Replace(strconv.FormatFloat(key, 'g', -1, 32))
	default:
		return fmt.Sprint(key)
	}
}
