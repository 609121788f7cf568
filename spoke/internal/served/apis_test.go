package served

import (
	"errors"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestAnAPIWhoseDiscoveryFailsKeepsItsLastEntryAndOneThatIsGoneDoesNot(t *testing.T) {
	lists := []*metav1.APIResourceList{
		{GroupVersion: "v1", APIResources: []metav1.APIResource{{Kind: "Secret"}, {Kind: "Pod"}, {Name: "pods/status", Kind: "Pod"}}},
		{GroupVersion: "metrics.k8s.io/v1beta1"},
	}
	failed := map[schema.GroupVersion]error{{Group: "metrics.k8s.io", Version: "v1beta1"}: errors.New("down"), {Group: "new.example.com", Version: "v1"}: errors.New("down")}
	got := apisOf(lists, failed, []string{"gone.example.com/v1 A", "metrics.k8s.io/v1beta1 PodMetrics", "v1 Pod"})
	if want := []string{"metrics.k8s.io/v1beta1 PodMetrics", "v1 Pod Secret"}; !slices.Equal(got, want) {
		t.Errorf("want %q, got %q", want, got)
	}
}
