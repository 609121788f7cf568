package apply

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/live"
)

func TestOnlyWhatNaveMadeWithinTheNewOwnersReachStaysNaveMade(t *testing.T) {
	tenant := v1alpha1.ResourceID{Kind: assignment.KindBundle, Namespace: "shop", Name: "new"}
	admin := v1alpha1.ResourceID{Kind: assignment.KindClusterBundle, Name: "new"}
	for name, c := range map[string]struct {
		taker           v1alpha1.ResourceID
		former, mark    string
		copied, adopted bool
	}{
		"a Bundle's":                           {taker: tenant, former: "Bundle/shop/old"},
		"an App's":                             {taker: tenant, former: "App/shop/old"},
		"a tenant's, to an admin":              {taker: admin, former: "Bundle/shop/old"},
		"an admin's, to an admin":              {taker: admin, former: "ClusterBundle/old"},
		"nobody's":                             {taker: tenant, adopted: true},
		"adopted before":                       {taker: tenant, former: "Bundle/shop/old", mark: "true", adopted: true},
		"with marks that nave did not apply":   {taker: tenant, former: "Bundle/shop/old", copied: true, adopted: true},
		"an admin's, to a tenant":              {taker: tenant, former: "ClusterBundle/old", adopted: true},
		"marked as another tenant's":           {taker: tenant, former: "Bundle/bank/old", adopted: true},
		"marked beyond its owner's own tenant": {taker: admin, former: "Bundle/bank/old", adopted: true},
	} {
		object := &live.Object{Unstructured: &unstructured.Unstructured{}}
		object.SetNamespace("shop")
		object.SetAnnotations(map[string]string{v1alpha1.AnnotationOwner: c.former, v1alpha1.AnnotationAdopted: c.mark})
		if !c.copied {
			object.Fields = "applied"
		}
		if got := (&Syncer{Owner: c.taker, Memory: &Memory{}}).adopted(object); got != c.adopted {
			t.Errorf("%s: adopted is %t", name, got)
		}
	}
}

func TestOnlyAUsersEditOrDeletionWaitsForAnAdopter(t *testing.T) {
	for name, c := range map[string]struct {
		handsOver bool
		order     v1alpha1.Order
		want      time.Duration
	}{
		"an edit":          {true, v1alpha1.Order{State: v1alpha1.StateRun}, editGrace},
		"a deletion":       {true, v1alpha1.Order{State: v1alpha1.StateRemove}, deletionGrace},
		"a move":           {true, v1alpha1.Order{State: v1alpha1.StateRemove, KeepData: true}, 0},
		"a cluster leaves": {true, v1alpha1.Order{State: v1alpha1.StateRelease, Revision: "r"}, 0},
		"a run's end":      {false, v1alpha1.Order{State: v1alpha1.StateRemove}, 0},
	} {
		if got := (Traits{HandsOver: c.handsOver}).graceFor(c.order); got != c.want {
			t.Errorf("%s: waits %s, want %s", name, got, c.want)
		}
	}
}
