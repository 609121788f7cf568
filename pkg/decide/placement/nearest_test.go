package placement_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/text"
)

// labelled returns a Ready cluster. Its labels are written as for kubectl.
func labelled(t *testing.T, name, set string, admits *metav1.LabelSelector) *placement.Cluster {
	t.Helper()
	parsed, err := labels.ConvertSelectorToLabelsMap(set)
	if err != nil {
		t.Fatal(err)
	}
	return placement.NewCluster(&v1alpha1.SpokeCluster{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: parsed},
		Spec:       v1alpha1.SpokeClusterSpec{NamespaceSelector: admits},
		Status:     v1alpha1.SpokeClusterStatus{Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}}},
	})
}

func asking(t *testing.T, spec string) placement.Request {
	t.Helper()
	request := placement.Request{Key: "App/shop/web", NamespaceLabels: map[string]string{"team": "blue"}}
	if err := yaml.UnmarshalStrict([]byte(spec), &request.Placement); err != nil {
		t.Fatal(err)
	}
	return request
}

func problemOf(request placement.Request, clusters ...*placement.Cluster) string {
	if problem := placement.Decide(placement.Fleet{Clusters: clusters}, request).Problem; problem != nil {
		return problem.Reason + ": " + problem.Message
	}
	return ""
}

func openClusters(t *testing.T) []*placement.Cluster {
	t.Helper()
	return []*placement.Cluster{
		labelled(t, "eu-1", "region=europe,tier=canary,example.com/zone=a", nil),
		labelled(t, "us-1", "region=america,tier=prod", selecting("team", "blue")),
	}
}

func TestAMatchOfNothingNamesTheNearest(t *testing.T) {
	for spec, want := range map[string]string{
		"clusterSelector: {matchLabels: {region: eurpoe}}": "none matches region=eurpoe (nearest: region=europe, region=america)",
		"clusterSelector: {matchLabels: {tier: PROD}}":     "none matches tier=PROD (nearest: tier=prod, tier=canary)",
		"clusterSelector: {matchLabels: {teir: prod}}":     "none matches teir=prod (nearest: tier=prod, ",
		"clusterSelector: {matchLabels: {zone: a}}":        "none matches zone=a (nearest: example.com/zone=a, ",
		"clusters: [us-l]": "none is named us-l (nearest: us-1, eu-1)",
		"clusterSelector: {matchLabels: {region: europe, tier: prod}}":                       "none meets all of it (nearest: eu-1, with region=europe, tier=canary)",
		"{clusters: [us-1], clusterSelector: {matchLabels: {example.com/zone: a}}}":          "none meets all of it (nearest: us-1, with no label example.com/zone)",
		"clusterSelector: {matchExpressions: [{key: tier, operator: In, values: [x, prd]}]}": "none matches tier in (prd,x) (nearest: tier=prod, tier=canary)",
		"clusterSelector: {matchExpressions: [{key: regoin, operator: Exists}]}":             "none matches regoin (nearest: region=america, region=europe, ",
		"clusterSelector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}":         "none matches !tier (nearest: tier=canary, tier=prod)",
	} {
		clusters := openClusters(t)
		got := problemOf(asking(t, spec), clusters...)
		if !strings.HasPrefix(got, "NoMatchingCluster: no cluster that admits this namespace matches the placement: "+want) {
			t.Errorf("%s: want %q, got %q", spec, want, got)
		}
		slices.Reverse(clusters)
		if again := problemOf(asking(t, spec), clusters...); again != got {
			t.Errorf("%s: the clusters' order turns %q into %q", spec, got, again)
		}
	}
}

func TestAClusterThatIsClosedToANamespaceLeavesNoTraceInItsProblems(t *testing.T) {
	closed := []*placement.Cluster{
		labelled(t, "vault", "region=eurpoe,tier=prod", selecting("team", "red")),
		labelled(t, "mistyped", "region=eurpoe,tier=prod", selecting("not a key", "red")),
	}
	for _, spec := range []string{
		"clusters: [vault]", "clusters: [mistyped]", "clusters: [valut]", "clusterSelector: {matchLabels: {region: eurpoe}}",
		"count: 4", "{count: 2, clusterSelector: {matchLabels: {tier: prod}}}",
	} {
		for _, open := range [][]*placement.Cluster{openClusters(t), nil} {
			want, got := problemOf(asking(t, spec), open...), problemOf(asking(t, spec), slices.Concat(open, closed)...)
			if want == "" || got != want {
				t.Errorf("%s: want %q, got %q", spec, want, got)
			}
		}
	}

	request := asking(t, "clusters: [valut]")
	request.ClusterScoped = true
	if got, want := problemOf(request, closed...), "no cluster matches the placement: none is named valut (nearest: vault, "; !strings.Contains(got, want) {
		t.Errorf("a ClusterBundle may use every cluster: want %q, got %q", want, got)
	}
}

func TestASessionIsToldTheNearestLabelOfEachOfItsPoolsClusters(t *testing.T) {
	request := asking(t, "clusterSelector: {matchLabels: {regoin: europe}}")
	noPod := func(string) assignment.Pod { return assignment.Pod{} }
	candidates, err := placement.Candidates(openClusters(t), v1alpha1.SinglePlacement{Match: request.Placement.Match}, noPod, request.NamespaceLabels, time.Time{})
	if want := "does not match the selector regoin=europe (nearest: region=europe)"; err != nil || candidates[0].Barred != want {
		t.Errorf("want %q, got %+v and %v", want, candidates, err)
	}
}

func TestTheHintIsBounded(t *testing.T) {
	long := strings.Repeat("x", 50)
	request := asking(t, "clusterSelector: {}")
	request.Placement.ClusterSelector.MatchLabels = map[string]string{}
	var clusters []*placement.Cluster
	for i := range 50 {
		key := fmt.Sprintf("%s.%[1]s.%[1]s.%[1]s/key-%d", long, i)
		clusters = append(clusters, labelled(t, fmt.Sprint(long, i), key+"="+long, nil))
		request.Placement.ClusterSelector.MatchLabels[key+"-other"] = long
	}
	if got := problemOf(request, clusters...); len(got) > text.MaxMessage || !strings.Contains(got, "nearest") {
		t.Errorf("got %d bytes: %s", len(got), got)
	}
}
