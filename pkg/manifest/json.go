package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"math"
)

// isJSON reports whether text starts with a JSON object or array, and is not YAML that happens to start so.
func isJSON(text []byte) bool {
	text = bytes.TrimSpace(text)
	if len(text) == 0 || (text[0] != '{' && text[0] != '[') {
		return false
	}
	if json.Valid(text) {
		return true
	}
	var first json.RawMessage
	if json.NewDecoder(bytes.NewReader(text)).Decode(&first) != nil {
		return false
	}
	return !section{text: text[len(first):]}.blank()
}

// jsonDecoder builds values token by token, to charge each before the next and to see repeated keys.
type jsonDecoder struct {
	section
	tokens *json.Decoder
	budget *budget
}

func (s section) jsonDocuments(b *budget) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		d := jsonDecoder{section: s, tokens: json.NewDecoder(bytes.NewReader(s.text)), budget: b}
		d.tokens.UseNumber()
		for {
			value, err := d.value(0)
			if !yield(value, err) || err != nil {
				return
			}
			rest := bytes.TrimLeft(s.text[d.tokens.InputOffset():], " \t\n")
			if len(rest) == 0 {
				return
			}
			if rest[0] != '{' {
				// kubectl reads what follows JSON as YAML.
				yield(section{text: s.text[d.tokens.InputOffset():], line: d.currentLine()}.body().yamlDocument(b))
				return
			}
		}
	}
}

func (d jsonDecoder) value(depth int) (any, error) {
	if depth > maxDepth {
		return nil, atLine(d.currentLine(), errTooDeep)
	}
	if err := d.budget.addWeight(valueWeight); err != nil {
		return nil, err
	}
	token, err := d.token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Delim:
		if token == '{' {
			return d.object(depth)
		}
		return d.array(depth)
	case json.Number:
		if whole, err := token.Int64(); err == nil {
			return whole, nil
		}
		fraction, err := token.Float64()
		if err != nil {
			return nil, atLine(d.currentLine(), errNotFinite)
		}
		return number(fraction), nil
	default:
		return token, nil
	}
}

func (d jsonDecoder) object(depth int) (any, error) {
	if err := d.budget.addWeight(mapWeight); err != nil {
		return nil, err
	}
	object := map[string]any{}
	for d.tokens.More() {
		token, err := d.token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string) // The decoder allows nothing else here.
		if _, taken := object[key]; taken {
			d.budget.warn(func() error { return d.repeatedKey(d.currentLine(), key) })
		}
		if object[key], err = d.value(depth + 1); err != nil {
			return nil, err
		}
	}
	_, err := d.token()
	return object, err
}

func (d jsonDecoder) array(depth int) (any, error) {
	array := []any{}
	for d.tokens.More() {
		element, err := d.value(depth + 1)
		if err != nil {
			return nil, err
		}
		array = append(array, element)
	}
	_, err := d.token()
	return array, err
}

// token hides the decoder's errors, which quote the input.
func (d jsonDecoder) token() (json.Token, error) {
	token, err := d.tokens.Token()
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, atLine(d.currentLine(), errors.New("the JSON is cut short"))
	case err != nil:
		return nil, atLine(d.currentLine(), errors.New("invalid JSON"))
	}
	return token, nil
}

func (d jsonDecoder) currentLine() int {
	return d.line + bytes.Count(d.text[:d.tokens.InputOffset()], []byte("\n"))
}

var errNotFinite = errors.New("a number that JSON cannot hold: quote it if it is text")

// number returns 3.0 as an integer, which is how it reaches an API server.
func number(f float64) any {
	if f == math.Trunc(f) && math.Abs(f) < math.MaxInt64 {
		return int64(f)
	}
	return f
}
