package operations_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
)

const liar = "liar"

// playAgent registers a cluster and keeps it Ready. It returns a client with its agent's rights.
func playAgent(s rig.Scene) client.Client {
	s.T.Helper()
	enlist(s, liar)
	agent, key := hubAs(s, "system:serviceaccount:"+names.Mailbox(liar)+":"+enrol.FirstAccount), enrol.LeaseKey(liar)
	rig.Eventually(s.T, func() error {
		return patchStatus(s, agent, &v1alpha1.SpokeCluster{ObjectMeta: named("", liar)}, `{"clusterID":"its own"}`)
	})
	var beating sync.WaitGroup
	s.T.Cleanup(beating.Wait)
	beating.Go(func() {
		for ctx := s.T.Context(); pace.Sleep(ctx, 300*time.Millisecond); {
			beat := fmt.Sprintf(`{"metadata":{"annotations":{%q:"its own"}},"spec":{"renewTime":%q}}`, enrol.AnnotationClusterID, time.Now().UTC().Format(metav1.RFC3339Micro))
			_ = agent.Patch(ctx, &coordinationv1.Lease{ObjectMeta: named(key.Namespace, key.Name)}, client.RawPatch(types.MergePatchType, []byte(beat)))
		}
	})
	s.AwaitCluster(liar, metav1.ConditionTrue)
	return agent
}

func times(count int, item string) string {
	return strings.TrimSuffix(strings.Repeat(item+",", count), ",")
}

func TestAHugeOrNonsensicalStatusHarmsNoOtherClusters(t *testing.T) {
	s := fleet.Scene(t)
	agent, both := playAgent(s), flow.On(liar, eu)
	apply := func(image string) {
		s.Apply(flow.Documents(
			flow.App("shop", both, flow.Components(flow.Component("web", flow.Pods(image), "service: {ports: [{port: 80}]}"))),
			flow.Resource("Bundle", "tools", "placement: "+both, holding(strings.Replace(deployment("tools", s.Namespace), "a:1", image, 1)),
				"statusFields: [{name: uid, target: {kind: Deployment}, jsonPath: .metadata.uid}]"),
			flow.Pool(both, 1, 2, flow.Pods(image)), flow.Resource("Monitor", "all", "placement: "+both, "selector: {matchExpressions: [{key: "+image[2:]+"x, operator: DoesNotExist}]}")))
	}
	apply("a:1")
	cluster, assignments := &v1alpha1.SpokeCluster{ObjectMeta: named("", liar)}, map[string]*v1alpha1.Assignment{}
	for kind, name := range map[string]string{"App": "shop", "Bundle": "tools", "WorkerPool": "shells", "Monitor": "all"} {
		assignments[kind] = rig.Await[v1alpha1.Assignment](s.Mailbox(liar), s.AssignmentName(kind, name))
	}

	// Go could decode none of these, and one such object fails every list of its kind.
	capacity := func(fields string) string { return `{"capacity":{"nodes":1,"readyNodes":1,` + fields + `}}` }
	for object, statuses := range map[client.Object][]string{
		cluster: {
			capacity(`"free":{"cpu":"1e1.5"}`), capacity(`"allocatable":{"cpu":"1e-999999999"}`), capacity(`"free":{"cpu":"` + strings.Repeat("9", 1<<16) + `"}`),
			capacity(`"nodeGroups":[{"count":99999999999}]`), `{"capacity":{"nodes":99999999999,"readyNodes":1}}`, `{"observedGeneration":1e19}`,
			`{"usage":{"cpu":"1e1.5"}}`, `{"orphanCount":99999999999}`,
			`{"taints":[{"key":"k","effect":"NoExecute","timeAdded":"2020-01-01t00:00:00z"}]}`,
			strings.Replace(readiness(metav1.ConditionTrue, "Lie"), "00Z", "00+99:99", 1),
		},
		assignments["App"]: {`{"drift":{"message":"m","time":"2020-01-01t00:00:00z"}}`, `{"sequence":1e19}`, `{"ledger":"=a=="}`, `{"message":"` + strings.Repeat("m", 2000) + `"}`},
	} {
		for _, status := range statuses {
			err := patchStatus(s, agent, object, status)
			rig.Must(t, rig.Expect(apierrors.IsInvalid(err), "the status %.100s gets %.200v", status, err))
		}
	}

	long := strings.Repeat("x", 5000)
	rig.Must(t, patchStatus(s, agent, cluster, capacity(`"free":{"cpu":"-9e99"},"nodeGroups":[`+times(64, `{"count":2147483647,"free":{"cpu":"9e99","memory":"-1Ei"}}`)+`]`)))
	s.Stop(testbed.Hub)()
	apply("a:2")
	for kind, detail := range map[string]string{
		"App":        `{"components":[` + times(60, `{"name":"web","message":"`+long+`","endpoint":{"host":"`+long+`"}}`) + `]}`,
		"Bundle":     `{"unchecked":-5,"objects":[` + times(20, `{"name":"`+long+`","health":"Failed"}`) + `],"fields":[` + times(500, `{"name":"uid"}`) + `]}`,
		"Monitor":    `{"pods":2147483647,"readyPods":-2147483648}`,
		"WorkerPool": `{"idle":2147483647,"claimed":-2147483648,"waiting":2147483647}`,
	} {
		order := rig.Await(s.Mailbox(liar), assignments[kind].Name, func(a *v1alpha1.Assignment) error {
			return rig.Expect(a.Spec.Revision != assignments[kind].Spec.Revision, "%s has the old revision", a.Name)
		})
		rig.Must(t, patchStatus(s, agent, order, fmt.Sprintf(`{"sequence":%d,"digest":%q,"phase":"Degraded","reason":"Lie","detail":%q,"units":[%s],"usage":%s}`,
			order.Spec.Sequence, assignment.Digest(order.Spec.Order), detail, times(128, `{"name":"web","phase":"Finished","replicas":1000000,"ready":1000000}`),
			`{"own":{"pods":-9223372036854775808,"milliCPU":9223372036854775807,"memory":-1},"shared":{"milliCPU":9223372036854775807}}`)))
	}

	for _, resource := range []string{"app/shop", "bundle/tools", "workerpool/shells", "monitor/all"} {
		rig.Eventually(t, func() error {
			status := s.AwaitNotReady(resource, "Lie")
			honest := status.Clusters[len(status.Clusters)-1]
			if status.Usage == nil || status.Usage.Pods < 1 {
				return fmt.Errorf("the pods of %s are not counted in %+v", eu, status.Usage)
			}
			return rig.Expect(honest.Name == eu && honest.Ready == metav1.ConditionTrue && honest.Revision == status.Revision, "got %+v", status.Clusters)
		})
	}
	rig.Await(s, "shop", func(app *v1alpha1.App) error {
		return rig.Mentions(fmt.Sprint(app.Status.Components[0].Endpoints), eu)
	})
	rig.Await(s, "tools", func(bundle *v1alpha1.Bundle) error {
		return rig.Expect(strings.Contains(fmt.Sprint(bundle.Status.Fields), eu), "the field of %s is crowded out", eu)
	})
	rig.Must(t, rig.Mentions(s.Nave("status"), eu, liar), rig.Mentions(s.Nave("explain", "app/shop"), eu))
}
