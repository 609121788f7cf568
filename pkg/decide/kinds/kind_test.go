package kinds_test

import (
	"errors"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/manifest"
)

func object(t *testing.T, document string) *unstructured.Unstructured {
	t.Helper()
	parsed := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(document), parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

// resource decodes the resource shop, of the namespace team.
func resource(t *testing.T, kindName, spec string) kinds.Resource {
	t.Helper()
	kind, err := kinds.Named(kindName)
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := kind.Decode(object(t, "{apiVersion: nave.dev/v1alpha1, kind: "+kind.Name+", metadata: {name: shop, namespace: team}, spec: "+spec+"}"))
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

// render renders a resource with all its overrides, and with the given objects on the hub.
func render(r kinds.Resource, sources ...*unstructured.Unstructured) (kinds.Rendering, error) {
	content, _, err := r.Content(&manifest.Reader{})
	if err != nil {
		return kinds.Rendering{}, err
	}
	content.Sources = sources
	var inputs kinds.Inputs
	for i, override := range content.Overrides {
		inputs.Overrides = append(inputs.Overrides, kinds.Override{TargetedOverride: override, Index: i})
	}
	reader := &manifest.Reader{}
	template, err := r.Parse(reader, content)
	if err != nil {
		return kinds.Rendering{}, err
	}
	return template(reader, inputs)
}

func wantProblem(t *testing.T, err error, reason, words string) {
	t.Helper()
	if problem, is := errors.AsType[*kinds.Problem](err); !is || problem.Reason != reason || !strings.Contains(problem.Message, words) {
		t.Errorf("want %s with %q, got %#v", reason, words, err)
	}
}

func TestASpecThatDoesNotDecodeKeepsItsDeletionPolicy(t *testing.T) {
	kind, _ := kinds.Named("App")
	decoded, err := kind.Decode(object(t, "{apiVersion: nave.dev/v1alpha1, kind: App, metadata: {name: shop}, spec: {deletionPolicy: Orphan, components: 7}}"))
	wantProblem(t, err, kinds.ReasonInvalidSpec, "cannot be read")
	if policy := decoded.Policy().DeletionPolicy; policy != "Orphan" {
		t.Errorf("got the policy %q", policy)
	}
}
