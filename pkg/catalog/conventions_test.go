package catalog

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
)

func TestKindsOutsideTheCatalogAreReadByConvention(t *testing.T) {
	examples := readExamples(t, "conventions")
	if len(examples) == 0 {
		t.Fatal("there are no cases")
	}
	for _, e := range examples {
		e.check(t, "example.com")
	}
}

func TestAKindThatCannotHoldAStatusIsUnchecked(t *testing.T) {
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Thing"}}
	if got := Judge(object, func() bool { return false }); got.Health != v1alpha1.HealthUnchecked {
		t.Errorf("got %+v", got)
	}
}
