package kinds

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
)

func TestADemandKnowsOfEachOverrideThatMayChangeASelector(t *testing.T) {
	for override, selects := range map[string]bool{
		"merge: {template: {spec: {containers: [{name: main, image: other}]}}}":         true,
		"jsonPatch: [{op: replace, path: /template/spec/containers/0/image, value: x}]": true,
		"merge: {template: {spec: {nodeSelector: {pool: other}}}}":                      false,
		"merge: {template: {spec: {affinity: null}}}":                                   false,
		"merge: {template: {spec: {$patch: replace}}}":                                  false,
		"jsonPatch: [{op: remove, path: /template/spec/nodeSelector/pool}]":             false,
		"jsonPatch: [{op: replace, path: /template/spec, value: {}}]":                   false,
	} {
		workers := &v1alpha1.WorkerPool{}
		if err := yaml.Unmarshal([]byte("{template: {spec: {nodeSelector: {pool: one}}}, overrides: [{"+override+"}]}"), &workers.Spec); err != nil {
			t.Fatal(err)
		}
		if own := (pool{workers}).Demand(Rendering{}).OwnSelectors; (own == nil) != selects {
			t.Errorf("with %s the clusters with their own selectors are %v", override, own)
		}
	}
}

func TestADemandHasNoSelectorThatIsTooLargeToStore(t *testing.T) {
	if pod := podOf(&corev1.PodSpec{NodeSelector: map[string]string{"pool": strings.Repeat("x", maxSelection)}}); pod.NodeSelector != nil {
		t.Error("the selector is kept")
	}
}
