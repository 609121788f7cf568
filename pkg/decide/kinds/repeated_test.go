package kinds_test

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestWhatKubectlTakesIsRenderedWithItsMeaning(t *testing.T) {
	const (
		env     = "env: [{name: A, value: a}, {name: B, value: $(A)}, {name: A, value: b}]"
		same    = `"env":[{"name":"A","value":"a"},{"name":"B","value":"$(A)"},{"name":"A","value":"b"}`
		pod     = "manifests: [{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: i, " + env + "}]}}]"
		nothing = "manifests: [{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}, spec: {note: null, budget: {}}}]"
	)
	merge := func(container string) string {
		return ", overrides: [{merge: {spec: {containers: [{name: c, " + container + "}]}}}]"
	}
	for reason, c := range map[string]struct{ kind, spec, want string }{
		"a repeated variable":              {"bundle", pod, same},
		"an override beside it":            {"bundle", pod + merge("image: j"), same},
		"an override of another variable":  {"bundle", pod + merge("env: [{name: B, value: $(A)}]"), same},
		"an override that adds a variable": {"bundle", pod + merge("env: [{name: C, value: c}]"), same[len(`"env":[`):]},
		"an override of the variable":      {"bundle", pod + merge("env: [{name: A, value: c}]"), `{"name":"B","value":"$(A)"},{"name":"A","value":"c"}]`},
		"an override that deletes it":      {"bundle", pod + merge("env: [{name: A, $patch: delete}]"), `"env":[{"name":"B","value":"$(A)"}]`},
		"a null beside an override":        {"bundle", nothing + ", overrides: [{merge: {spec: {size: 1}}}]", `"spec":{"budget":{},"note":null,"size":1}`},
	} {
		rendering, err := render(resource(t, c.kind, "{"+c.spec+"}"))
		if got, _ := json.Marshal(rendering.Content.Objects); err != nil || !strings.Contains(string(got), c.want) {
			t.Errorf("%s: got %s and the error %v", reason, got, err)
		}
	}
}
