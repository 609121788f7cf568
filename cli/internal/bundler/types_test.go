package bundler

import (
	"strings"
	"testing"
)

func TestAValueOfTheWrongTypeIsRefused(t *testing.T) {
	_, err := fromText(Request{}, doc("apps/v1 Deployment", "name: web", `spec: {replicas: "2"}`))
	wantError(t, err, "standard input, document 1: Deployment web: spec.replicas is text, but has to be a number: remove the quotes")
}

func TestWhatKubectlTakesIsBundledWithAWarning(t *testing.T) {
	for _, c := range []struct{ input, holds, warning string }{
		{doc("v1 ConfigMap", "name: a", "data: {k: old, k: new}"), `{"k":"new"}`, "the key k is repeated"},
		{doc("v1 ConfigMap", "name: a", "future: 1"), `"future":1`, "future is an unknown field"},
		{doc("v1 Pod", "name: a", "spec: {containers: [{env: [{name: A}, {name: A}]}]}"), `[{"name":"A"},{"name":"A"}]`, "the last one wins"},
	} {
		result := mustBuild(t, Request{}, c.input)
		if objects := contents(t, result); len(objects) != 1 || !strings.Contains(string(objects[0].Line()), c.holds) {
			t.Errorf("%q gave %v", c.input, objects)
		}
		if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], c.warning) {
			t.Errorf("%q gave the warnings %q", c.input, result.Warnings)
		}
	}
}
