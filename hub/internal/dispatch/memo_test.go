package dispatch

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
)

func TestATaskThatCannotObserveLeavesItsInboxForTheNext(t *testing.T) {
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer down.Close()
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(v1alpha1.GroupVersion.WithKind("Assignment"), meta.RESTScopeNamespace)
	live, err := client.New(&rest.Config{Host: down.URL}, client.Options{Scheme: kube.Scheme, Mapper: mapper})
	if err != nil {
		t.Fatal(err)
	}
	r := &Dispatcher{Live: live, assignments: newAssignments(), memos: newMemos(nil), turns: newTurns(func(v1alpha1.ResourceID) {})}
	id := v1alpha1.ResourceID{Kind: "App", Namespace: "team", Name: "shop"}
	memo := r.memos.open(id)
	r.memos.notify(id, kinds.Event{Reason: "Drift"})
	r.memos.loseRevision(id, "app.shop-0123456789")
	r.assignments.writes.Doubt(mailboxKey{id, "eu"})

	if _, err := r.Reconcile(t.Context(), id); err == nil {
		t.Fatal("the task has succeeded with no API server")
	}
	if left := r.memos.collect(memo); len(left.notices) != 1 || len(left.lostRevisions) != 1 {
		t.Errorf("the inbox has %+v", left)
	}
}
