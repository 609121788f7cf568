package assignment

import (
	"slices"
	"testing"
)

func TestAPathIsReadInEitherSpelling(t *testing.T) {
	for text, want := range map[string]Path{
		"spec.replicas":                          {"spec", "replicas"},
		".spec.replicas":                         {"spec", "replicas"},
		"/spec/replicas":                         {"spec", "replicas"},
		"spec.containers[0].env[MODE]":           {"spec", "containers", "0", "env", "MODE"},
		"webhooks[*].clientConfig":               {"webhooks", Every, "clientConfig"},
		`metadata.annotations["example.com/a"]`:  {"metadata", "annotations", "example.com/a"},
		`metadata.annotations.['example.com/a']`: {"metadata", "annotations", "example.com/a"},
		"/metadata/labels/example.com~1a~0":      {"metadata", "labels", "example.com/a~"},
	} {
		if got, err := ParseIgnoredPath(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gave %q and the error %v", text, got, err)
		}
	}
	for _, text := range []string{
		"", "/", ".", "spec..replicas", "spec/replicas/", "/spec//a", "spec.ports[", "spec.ports[]", "{.spec}", `spec.ports[?(@.name=="a")]`, "spec.ports[name=a]",
		"kind", "/status/phase", "metadata", "metadata.name", "*", "$.spec.replicas", "spec/replicas", `data.a\.b`,
	} {
		if got, err := ParseIgnoredPath(text); err == nil {
			t.Errorf("%q gave %q and no error", text, got)
		}
	}
}
