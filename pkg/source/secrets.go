package source

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
)

// Shorter text is too common to be told from what is no secret. Made-up text has to be longer, since short runs of it go into names.
const (
	shortestSecret = 4
	shortestMadeUp = 8
)

// secrets is text that must not reach a message or a public object, each plain and in base64.
type secrets []string

// add also takes each line by itself, since a template may indent them.
func (s *secrets) add(secret string, shortest int) {
	if len(secret) < shortest {
		return
	}
	*s = append(*s, secret, base64.StdEncoding.EncodeToString([]byte(secret)))
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); line != secret && len(line) >= shortestMadeUp && !strings.HasPrefix(line, "-----") {
			*s = append(*s, line)
		}
	}
}

// addValues adds the strings and numbers of a JSON document.
func (s *secrets) addValues(document []byte, shortest int) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	var root any
	_ = decoder.Decode(&root) // It was encoded by nave.
	for pending := []any{root}; len(pending) > 0; pending = pending[1:] {
		switch value := pending[0].(type) {
		case string:
			s.add(value, shortest)
		case json.Number:
			s.add(value.String(), shortest)
		case []any:
			pending = append(pending, value...)
		case map[string]any:
			pending = slices.AppendSeq(pending, maps.Values(value))
		}
	}
}

// addData adds the data of a Secret, or of a list of them.
func (s *secrets) addData(found []byte) {
	type secret struct{ Data map[string][]byte }
	var answer struct {
		secret
		Items []secret
	}
	_ = json.Unmarshal(found, &answer) // What is no Secret has no data.
	for _, one := range append(answer.Items, answer.secret) {
		for _, value := range one.Data {
			s.add(string(value), shortestSecret)
		}
	}
}

// mark makes each object confidential that holds one of them.
func (s secrets) mark(objects []manifest.Object) {
	if len(s) == 0 {
		return
	}
	var inJSON [][]byte
	for _, secret := range slices.Compact(slices.Sorted(slices.Values(s))) {
		inJSON = append(inJSON, []byte(quoted(secret)))
	}
	for _, object := range objects {
		if line := object.Line(); slices.ContainsFunc(inJSON, func(secret []byte) bool { return bytes.Contains(line, secret) }) {
			assignment.MarkConfidential(object.Unstructured)
		}
	}
}

// quoted returns text as it stands between quotes.
func quoted(text string) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Any string encodes.
	return encoded.String()[1 : encoded.Len()-len("\"\n")]
}

// redact takes the longest first, since one may be a part of another.
func (s secrets) redact(message string) string {
	var pairs []string
	for _, secret := range slices.SortedFunc(slices.Values(s), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, secret, "(hidden)", quoted(secret), "(hidden)")
	}
	return strings.NewReplacer(pairs...).Replace(message)
}
