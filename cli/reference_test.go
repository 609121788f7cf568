package cli

import (
	"testing"

	"nave.dev/nave/pkg/decide/kinds"
)

func TestAReferenceIsReadAsKubectlWouldReadIt(t *testing.T) {
	for reference, want := range map[string]string{
		"app/shop": "App", "Apps/shop": "App", "bundles.nave.dev/shop": "Bundle", "ClusterBundle/shop": "ClusterBundle",
		"shop": "", "app/": "", "app/a/b": "", "deployment/shop": "",
	} {
		if id, err := parseReference(reference, kinds.WithRevisions); id.Kind != want || (err == nil) != (want != "") {
			t.Errorf("%s: want the kind %q, got %q and %v", reference, want, id.Kind, err)
		}
	}
}
