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
		if got := removal(object, false).Action; got != want {
			t.Errorf("%s: got %s, want %s", apiVersion, got, want)
		}
	}
}

func TestAPlanKeepsWhatAMoveOrHelmsPolicyKeeps(t *testing.T) {
	database := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Database"}}
	if got := removal(database, true).Action; got != Keep {
		t.Errorf("a moved Database: got %s", got)
	}
	database.SetAnnotations(map[string]string{"helm.sh/resource-policy": "keep"})
	if got := removal(database, false).Action; got != Keep {
		t.Errorf("a kept Database: got %s", got)
	}
}
