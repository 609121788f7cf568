package bundler

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

func TestKubectlReadsBackAnyText(t *testing.T) {
	fragments := rapid.SampledFrom([]string{
		"\n", "\r", "\t", " ", "#", ": ", "- ", "---", "on", "1e3", "010", "1:30", "~", "=", "<<", "2001-01-01", "\u0085", "\u2028", "\ufeff", "\x7f", "a",
	})
	text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOfN(fragments, 0, 5), func(s []string) string { return strings.Join(s, "") }))
	rapid.Check(t, func(t *rapid.T) {
		value := text.Draw(t, "value")
		want := map[string]any{"spec": map[string]any{text.Draw(t, "key"): value, "list": []any{value}}}
		if !isPlain(want) {
			t.Skip("it would go in a part")
		}
		encoded, err := asYAML([]*unstructured.Unstructured{{Object: want}})
		if err != nil {
			t.Fatal(err)
		}
		converted, err := yaml.YAMLToJSON(encoded)
		if err != nil {
			t.Fatal(err)
		}
		var got map[string]any
		if err := json.Unmarshal(converted, &got); err != nil || !cmp.Equal(want, got) {
			t.Fatalf("%q came back as %q: %v", want, got, err)
		}
	})
}

func TestSelectorsKeepTheirMeaning(t *testing.T) {
	for text, want := range map[string]string{
		"tier=prod":                 "tier=prod",
		"tier!=canary,gpu":          "gpu,tier notin (canary)",
		"region in (us, eu),!small": "region in (eu,us),!small",
	} {
		selector, err := ParseSelector(text)
		if got := metav1.FormatLabelSelector(selector); err != nil || got != want {
			t.Errorf("%s became %s (%v), want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"size>3", "a=b=c", "a in ("} {
		if _, err := ParseSelector(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}
