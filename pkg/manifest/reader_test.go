package manifest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

const (
	mapA  = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
	mapB  = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: b\n"
	jsonA = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}`
	jsonB = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"b"}}`

	thing = "apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: a\n"
	pod   = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n"
)

func read(text string) ([]Object, error) {
	return new(Reader).Read("in", strings.NewReader(text))
}

func mustRead(t *testing.T, text string) []Object {
	t.Helper()
	objects, err := read(text)
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func wantError(t *testing.T, err error, fragment string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), fragment) {
		t.Errorf("got the error %v, want one with %q", err, fragment)
	}
}

func gzipped(text string) string {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return zipped.String()
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

var spellings = map[string]string{
	"documents":         mapA + "---\n" + mapB,
	"empty documents":   "# head\n---\n# only a comment\n---\n" + mapA + "---\n--- # here\nnull\n---\n" + mapB + "---",
	"end markers":       "%YAML 1.1\n---\n" + mapA + "...\n%YAML 1.1\n---\n" + mapB + "...\n",
	"CRLF":              strings.ReplaceAll(mapA+"---\n"+mapB, "\n", "\r\n"),
	"byte order marks":  "\ufeff" + mapA + "\ufeff---\n\ufeff" + mapB,
	"UTF-16 LE":         utf16(unicode.LittleEndian, mapA+"---\n"+mapB),
	"UTF-16 BE":         utf16(unicode.BigEndian, jsonA+jsonB),
	"gzip":              gzipped(mapA) + gzipped("---\n"+mapB),
	"concatenated JSON": jsonA + jsonB + "\n",
	"JSON among YAML":   "# Source: a\n" + jsonA + "\n# end\n--- " + jsonB,
	"YAML after JSON":   jsonA + "\n" + mapB,
	"a comment on ---":  mapA + "---# next\n" + mapB,
	"flow style":        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n" + mapB,
	"nested Lists":      `{"kind":"List","items":[` + jsonA + `,{"kind":"List","items":[` + jsonB + `]},{"kind":"List","items":null}]}`,
	"a typed list":      "apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a}\n- metadata: {name: b}\n",
	"merged items":      "kind: List\nitems:\n- &a " + jsonA + "\n- <<: *a\n  metadata: {name: b}\n",
}

func TestEverySpellingGivesTheSameObjects(t *testing.T) {
	for name, text := range spellings {
		t.Run(name, func(t *testing.T) {
			var got []byte
			for _, object := range mustRead(t, text) {
				encoded, _ := json.Marshal(object.Object)
				got = append(got, encoded...)
			}
			if string(got) != jsonA+jsonB {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestValuesAreReadAsKubectlReadsThem(t *testing.T) {
	for _, value := range []string{
		"[yes, No, on, OFF, y, 'yes', !!str on, !!bool yes, True, tRue]",
		"[0644, 0o644, 0x1F, 0b11, 1_000, +3, -0, 08, 1e3, 1.0, 1.10, .5, 1:30, 9007199254740993, 18446744073709551615, !!float 2]",
		"[2001-01-01, 2001-01-01T10:00:00Z, ~, Null, '', =, <<, !!binary aGk=, !custom 3]",
		"{on: a, 1: b, 1.50: c, 0x10: d, '<<': e}",
		"{a: &a {p: 1, q: 1}, b: &b {q: 2, r: 2}, c: {p: 0, <<: [*a, *b], r: 3}}",
		"{a: 1, a: 2, b: {p: 1}, b: {q: 1}, .inf: c, -.INF: d}",
		"|\n  text\n\n   --- more\n",
		">-\n  folded\n  text\n",
	} {
		text := thing + "spec: " + value
		converted, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		var want map[string]any
		if err := kjson.Unmarshal(converted, &want); err != nil {
			t.Fatal(err)
		}
		for _, input := range []string{text, string(converted)} {
			if diff := cmp.Diff(want, mustRead(t, input)[0].Object); diff != "" {
				t.Errorf("%s: %s", input, diff)
			}
		}
	}
}

var refusals = map[string]string{
	mapA + "...\n" + mapB:             "near line 5: did not find expected <document start>",
	mapA + "data: {k: caf\xe9}":       "line 5 is not UTF-8",
	mapA + "data: {k: !!binary //8=}": "a !!binary value is not text",
	mapA + mapB:                       `"---" missing`,
	"---\n# empty\n---\nprose":        "document 2: this is text",
	"- a":                             "this is an array",
	"replicas: 3":                     "no apiVersion and no kind",
	"kind: Pod":                       "apiVersion is missing",
	"apiVersion: v1\nkind: Pod":       "Pod has no metadata.name",
	"kind: List\nitems: [" + jsonA + ", {a: b}]":                "document 1, item 2: no apiVersion",
	mapA + "  namespace: no":                                    "metadata.namespace is not text",
	mapA + "data:\n\tk: v":                                      "near line 6: found character that cannot start any token (indent with spaces",
	"```yaml\n" + mapA:                                          "in, document 1: invalid YAML near line 1",
	mapA + "data: {80: a, '80': b}":                             "one key in two spellings",
	"%TAG ! a\u0085---\u0085" + mapA:                            "%TAG directive is not supported",
	mapA + "data: {~: a}":                                       "line 5: a key has to be text",
	mapA + "data: {<<: a}":                                      "<< takes a map",
	mapA + "data: {k: !!int a}":                                 "does not fit its tag",
	jsonA + "\n{\n]":                                            "document 2: line 3: invalid JSON",
	`{"a": 1e999}`:                                              "JSON cannot hold",
	utf16(unicode.LittleEndian, mapA) + "a":                     "the UTF-16 text is cut short",
	strings.Repeat("[", 300) + strings.Repeat("]", 300):         "nested more than 200 deep",
	"a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300): "nested more than 200 deep",
	"a: b: c\n---\n" + mapA + "---\n\td":                        "; in, document 3: invalid YAML near line 8",
	mapA + "data: {k: .inf}":                                    "JSON cannot hold",
	mapA + "data: &a {k: *a}":                                   "contains itself",
	mapA + "data: {k: \x00}":                                    "line 5 is not UTF-8",
	jsonA + jsonB[:20]:                                          "document 2: line 1: the JSON is cut short",
	gzipped(mapA)[:30]:                                          "damaged gzip",
	mapA + "  namespace: {{ .Release.Namespace }}":              "line 5: an unrendered template",
	mapA + "{{- if .Values.on }}\ndata: {}\n{{- end}}":          "line 5: an unrendered template",
	mapA + "  namespace: ${NAMESPACE}":                          "metadata.namespace: an unrendered template",
	thing + "  labels: {a: '{{ x }}'}":                          "metadata.labels.a: an unrendered template",
	thing + "spec: {image: '{{ .Values.image }}'}":              "spec.image: an unrendered template",
	pod + "spec: {containers: [{image: 'a:{{ v }}'}]}":          "spec.containers[0].image: an unrendered template",
	mapA + "data:\n  a: |\n    {{ $x }}\n  b: c: d":             "invalid YAML near line 8",
}

func TestBadInputIsRefusedWithItsPlaceAndCause(t *testing.T) {
	for text, want := range refusals {
		objects, err := read(text)
		if wantError(t, err, want); objects != nil {
			t.Errorf("%q gave objects too", text)
		}
	}
}

func TestARepeatedKeyIsReadAsKubectlReadsItWithAWarning(t *testing.T) {
	for _, c := range []struct{ text, same, warning string }{
		{mapA + "data: {k: a, k: b}", mapA + "data: {k: b}", "in: line 5: the key k is repeated"},
		{`{"kind": "Pod",` + "\n" + jsonA[1:], jsonA, "line 2: the key kind is repeated"},
		{"{apiVersion: v1, kind: Secret, metadata: {name: a}, hunter2, hunter2}", "{apiVersion: v1, kind: Secret, metadata: {name: a}, hunter2}", "a key is repeated"},
	} {
		var warnings []string
		reader := Reader{Warn: func(warning string) { warnings = append(warnings, warning) }}
		objects, err := reader.Read("in", strings.NewReader(c.text))
		if err != nil || len(objects) != 1 || !cmp.Equal(objects[0].Object, mustRead(t, c.same)[0].Object) {
			t.Errorf("%q gave %v and the error %v", c.text, objects, err)
		}
		if !strings.Contains(strings.Join(warnings, "; "), c.warning) {
			t.Errorf("%q gave the warnings %q", c.text, warnings)
		}
	}
}

func TestTextThatLooksLikeATemplateIsKept(t *testing.T) {
	for _, text := range []string{
		mapA + "data:\n  name: '{{ .Values.x }}'\n  rules: |\n    {{ $labels.instance }} is down",
		pod + "  annotations: {vault: '{{ with secret }}'}\nspec: {containers: [{args: ['{{.ID}}', '${HOME}'], env: [{name: A, value: '{{.B}}'}]}]}",
		thing + "spec: {image: '{{inputs.parameters.image}}', template: {metadata: {name: '{{cluster}}'}}}",
		"apiVersion: example.com/v1\nkind: AllowList\nmetadata: {name: a}\nspec: {}\nitems: [a]",
	} {
		if objects := mustRead(t, text); len(objects) != 1 {
			t.Errorf("%q gave %d objects", text, len(objects))
		}
	}
}

func TestNoErrorQuotesASecret(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n"
	for _, text := range []string{
		secret + "stringData:\n  k: *hunter2",
		secret + "stringData:\n  k: !!int hunter2",
		secret + "stringData:\n  k: !!binary hunter2",
		secret + "stringData:\n  k: {hunter2, hunter2}",
		secret + "stringData:\n  k: {{hunter2}}",
		secret + "stringData:\n  k: &hunter2 [*hunter2]",
		secret + "stringData:\n  k: \"hunter2",
		secret + "stringData:\n  k: [hunter2]",
		secret + "stringData:\n  ? [hunter2]\n  : a",
		secret + "stringData:\n  k: !!timestamp hunter2",
		secret + "stringData:\n  k: !hunter2!a b",
		secret + "stringData: hunter2",
		secret + "data:\n  k: hunter2!",
		secret + "data: {k:hunter2, j: 3}",
		secret + "data: {k=hunter2: 3}",
		jsonA + `{"kind": "Secret", "data": {"k": hunter2}}`,
		"hunter2",
	} {
		objects, err := read(text)
		if err == nil {
			Clean(objects[0].Unstructured)
			err = Check(objects, "")
		}
		if err == nil || strings.Contains(err.Error(), "hunt") {
			t.Errorf("%q gave the error %v", text, err)
		}
	}
}

func TestManyProblemsMakeOneShortLine(t *testing.T) {
	_, err := read(strings.Repeat("prose\n---\n", 25))
	wantError(t, err, "document 10: this is text or a number, not a Kubernetes object; and 15 more")
	var outer Problems
	outer.Add(err)
	outer.Add(err)
	wantError(t, outer.Err(), "; and 40 more")
}

func FuzzRead(f *testing.F) {
	for _, text := range spellings {
		f.Add(text)
	}
	for text := range refusals {
		f.Add(text)
	}
	for _, c := range cleanings {
		f.Add(c.document(c.before))
	}
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := read(text)
		if err != nil && (objects != nil || !strings.HasPrefix(err.Error(), "in")) {
			t.Fatalf("got %d objects with the error %v", len(objects), err)
		}
		for _, object := range objects {
			encoded, err := json.Marshal(object.Object)
			if err != nil {
				t.Fatal(err)
			}
			if again := mustRead(t, string(encoded)); len(again) != 1 || !cmp.Equal(object.Object, again[0].Object) {
				t.Fatalf("%s does not read back", encoded)
			}
			Clean(object.Unstructured)
			twice := object.DeepCopy()
			if Clean(twice); !cmp.Equal(object.Object, twice.Object) {
				t.Fatalf("a second Clean changed %s", cmp.Diff(object.Object, twice.Object))
			}
		}
		if err := Check(objects, "shop"); err != nil && strings.Contains(err.Error(), "\n") {
			t.Fatalf("the error %q is not one line", err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	document := pod + "spec:\n  containers:\n" + strings.Repeat("  - name: web\n    image: registry.example.com/web:1.2.3\n    ports: [{containerPort: 80}]\n", 20)
	for _, count := range []int{50, 500, 5000} {
		var keys strings.Builder
		for i := range count * 20 {
			fmt.Fprintf(&keys, "  key%d: value\n", i)
		}
		for _, input := range []struct{ shape, text string }{
			{"documents", strings.Repeat("---\n"+document, count)},
			{"keys", mapA + "data:\n" + keys.String()},
		} {
			b.Run(fmt.Sprint(input.shape, "/", count), func(b *testing.B) {
				b.SetBytes(int64(len(input.text)))
				for b.Loop() {
					if _, err := read(input.text); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
