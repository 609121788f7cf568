package objectdiff

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestOnlyKubernetesOwnNamespaceOutlivesItsResource(t *testing.T) {
	for apiVersion, want := range map[string]Action{"v1": Keep, "servicebus.example/v1": Delete} {
		object := &unstructured.Unstructured{}
		object.SetAPIVersion(apiVersion)
		object.SetKind("Namespace")
		if got := removal(object).Action; got != want {
			t.Errorf("%s: got %s, want %s", apiVersion, got, want)
		}
	}
}
