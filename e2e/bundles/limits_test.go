package bundles_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestAnOverrideThatMultipliesManyObjectsIsRefusedAndHarmsNobody(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	var objects []string
	for i := range 1000 {
		objects = append(objects, widget(s, fmt.Sprint("gear-", i), "a: "+strings.Repeat("x", 40)))
	}
	var doublings []string
	for i := range 14 {
		doublings = append(doublings, fmt.Sprintf("{op: copy, from: /spec, path: /spec/c%d}", i))
	}
	s.Apply(flow.Documents(
		bundle("large", manifests(objects...), "overrides: [{"+flow.List("jsonPatch", doublings...)+"}]"),
		bundle("small", manifests(configMap("page", "1")))))
	s.AwaitStalled("bundle/large", "InvalidOverride", "overrides[0]", "over 32 MiB")
	s.AwaitReady("bundle/small")
	rig.Must(t, s.On(eu).Fetch("page", &corev1.ConfigMap{}))
}
