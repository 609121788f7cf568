package main

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"
)

func TestEveryVersionGivesTheChartASemanticOne(t *testing.T) {
	for release, want := range map[string]string{
		"v1.2.3":                  "1.2.3",
		"v1.2.3-4-gabcdef0-dirty": "1.2.3-4-gabcdef0-dirty",
		"0123456":                 "0.0.0-g0123456",
		"nightly_2027.01":         "0.0.0-gnightly-2027-01",
	} {
		if _, err := version.ParseSemantic(chartVersion(release)); err != nil || chartVersion(release) != want {
			t.Errorf("%s gives %s, want %s: %v", release, chartVersion(release), want, err)
		}
	}
}

func TestAMistakeIsNamedBeforeAnythingIsBuilt(t *testing.T) {
	for _, c := range []struct{ version, image, platform, want string }{
		{"../1", "nave:1", "all", "VERSION"},
		{"1", "Nave!:1", "all", "IMAGE"},
		{"1", "nave:1", "windows/amd64", "linux/arm64"},
	} {
		if err := run(t.Context(), release{version: c.version, image: c.image}, []string{c.platform}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
