package install

import (
	"strings"
	"testing"

	"nave.dev/nave/pkg/enrol"
)

func TestEveryBuiltInManifestLoadsAndPrints(t *testing.T) {
	for role, manifests := range map[string]Manifests{"hub": Hub("nave:test"), "spoke": Spoke(enrol.Enrolment{}, "nave:test")} {
		var out strings.Builder
		if err := manifests.Print(&out); err != nil || !strings.Contains(out.String(), "image: nave:test") {
			t.Errorf("the manifests of a %s lack the image, or fail to print: %v", role, err)
		}
	}
}
