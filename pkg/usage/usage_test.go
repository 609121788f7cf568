package usage

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"nave.dev/nave/api/v1alpha1"
)

func TestNonsenseFromASpokeTakesNothingFromASum(t *testing.T) {
	many := map[string]int64{}
	for i := range 3 * maxKeys {
		many[fmt.Sprintf("z-%03d", i)] = 1
	}
	sum := v1alpha1.Amounts{Pods: 2, MilliCPU: 5, Storage: map[string]int64{"fast": 7}}
	for range 3 {
		Add(&sum, v1alpha1.Amounts{
			Pods: -9, MilliCPU: math.MinInt64, Memory: math.MaxInt64, Extended: many,
			Storage: map[string]int64{"fast": -1, strings.Repeat("x", maxKey+1): 1},
		})
	}
	if len(sum.Extended) != maxKeys {
		t.Errorf("want %d extended resources, got %d", maxKeys, len(sum.Extended))
	}
	sum.Extended = nil
	if diff := cmp.Diff(v1alpha1.Amounts{Pods: 2, MilliCPU: 5, Memory: most, Storage: map[string]int64{"fast": 7}}, sum); diff != "" {
		t.Error(diff)
	}
}

func TestALabelIsTheResourcesThenTheNamespacesThenTheClusters(t *testing.T) {
	id := func(namespace, name string) v1alpha1.ResourceID {
		return v1alpha1.ResourceID{Kind: "App", Namespace: namespace, Name: name}
	}
	pods := func(n int64) v1alpha1.Amounts { return v1alpha1.Amounts{Pods: n} }
	got := Group([]Entry{
		{Resource: id("shop", "own"), Cluster: "eu", Amounts: pods(1)},
		{Resource: id("shop", "plain"), Cluster: "eu", Amounts: pods(2), Stale: true},
		{Resource: id("bare", "plain"), Cluster: "eu", Amounts: pods(4)},
		{Resource: id("bare", "plain"), Cluster: "us", Amounts: pods(8)},
	}, "label=team", Labels{
		Resources:  map[v1alpha1.ResourceID]map[string]string{id("shop", "own"): {"team": "resource"}},
		Namespaces: map[string]map[string]string{"shop": {"team": "namespace"}},
		Clusters:   map[string]map[string]string{"eu": {"team": "cluster"}},
	})
	want := Table{By: "label=team", Total: Row{Amounts: pods(15), Stale: true}, Rows: []Row{
		{Key: Unlabelled, Amounts: pods(8)}, {Key: "cluster", Amounts: pods(4)}, {Key: "namespace", Amounts: pods(2), Stale: true}, {Key: "resource", Amounts: pods(1)},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func randomAmounts(random *rand.Rand) v1alpha1.Amounts {
	return v1alpha1.Amounts{
		Pods: random.Int64N(3), MilliCPU: random.Int64N(5000), Memory: random.Int64N(1 << 40), LoadBalancers: random.Int64N(2),
		Extended: map[string]int64{"nvidia.com/gpu": random.Int64N(2), "hugepages-2Mi": random.Int64N(1 << 30)},
		Storage:  map[string]int64{fmt.Sprint("class-", random.IntN(3)): random.Int64N(1 << 45)},
	}
}

// stored returns a status as it reads after a trip through the API server.
func stored(t *testing.T, tally Tally) (status *v1alpha1.UsageStatus) {
	encoded, err := json.Marshal(tally.Status())
	if err == nil {
		err = json.Unmarshal(encoded, &status)
	}
	if err != nil {
		t.Fatal(err)
	}
	return status
}

func TestAStatusAddsUpToItsReportsHoweverFewClustersItLists(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var want v1alpha1.Amounts
		var total Tally
		var listed []v1alpha1.ClusterStatus
		for cluster := range random.IntN(6) {
			report := &v1alpha1.UsageReport{Own: randomAmounts(random), Shared: randomAmounts(random)}
			Add(&want, report.Own)
			var one Tally
			one.Add(report, false)
			if total.Add(report, false); random.IntN(2) == 0 {
				listed = append(listed, v1alpha1.ClusterStatus{Name: fmt.Sprint(cluster), Usage: stored(t, one)})
			}
		}
		for _, by := range []Grouping{ByResource, ByCluster, ByNamespace, "label=team"} {
			var got v1alpha1.Amounts
			for _, row := range Group(EntriesOf(v1alpha1.ResourceID{}, stored(t, total), listed), by, Labels{}).Rows {
				Add(&got, row.Amounts)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("seed %d, by %s: %s", seed, by, diff)
			}
		}
	}
}
