package monitoring_test

import (
	"fmt"
	"strings"
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/usage"
)

const figures = "stale,pods,cpu_cores,memory_bytes,load_balancers"

// viewer returns the flag with which nave acts as a user who may only view the test's namespace.
func viewer(s rig.Scene) string {
	s.Kubectl("create", "rolebinding", "viewer", "--clusterrole=nave-viewer", "--user=viewer")
	rig.Eventually(s.T, func() error {
		_, err := s.TryNave("", "usage", "--as=viewer")
		return err
	})
	return "--as=viewer"
}

func TestASilentClusterIsStaleAndNotZeroAndARestartRewritesNothing(t *testing.T) {
	s := fleet.Scene(t)
	s.Apply(flow.Documents(web("{}"), monitor("all", "{}", "{}")))
	const fresh = `{"cpu":"200m","memory":"128Mi","pods":2}`
	awaitUsage(s, "spokecluster/"+us, fresh)
	s.AwaitReady("app/web")
	awaitUsage(s, "app/web", `{"cpu":"400m","memory":"256Mi","pods":4}`)
	s.AwaitReady("monitor/all", "4 of 4")
	awaitUsage(s, "monitor/all", `{"cpu":"400m","memory":"256Mi","pods":4,"shared":{"cpu":"400m","memory":"256Mi","pods":4}}`)
	writes := s.Writes()

	back := s.Silence(us)
	awaitUsage(s, "spokecluster/"+us, `{"cpu":"200m","memory":"128Mi","pods":2,"stale":true}`)
	awaitUsage(s, "app/web", `{"cpu":"400m","memory":"256Mi","pods":4,"stale":true}`)
	for _, as := range []string{"", viewer(s)} {
		awaitTable(s, "--by cluster "+as, "cluster,"+figures, eu+",false,2,0.2,134217728,0", us+",true,2,0.2,134217728,0")
	}
	rig.Must(t, rig.Mentions(s.Nave("usage"), "App/"+s.Namespace+"/web", "0.4", "256Mi", "stale"))

	back()
	awaitUsage(s, "spokecluster/"+us, fresh)
	s.AwaitHeartbeats(us, 4)
	for _, write := range writes() {
		// What an earlier test has left may still be going.
		own := write.ObjectRef.Resource == "assignments" && strings.Contains(write.ObjectRef.Name, s.Namespace)
		rig.Must(t, rig.Expect(!own, "the restarted agent has written %s", write.RequestURI))
	}
}

func TestEachObjectCountsOnceHoweverManyResourcesCoverIt(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Documents(web(flow.On(eu)), monitor("first", "{}", "{}"), monitor("second", "{}", "{}")))
	tenant(s, us).Apply(foreignPod("old"))
	awaitUsage(s, "monitor/first", `{"cpu":"450m","memory":"1152Mi","pods":3,"shared":{"cpu":"200m","memory":"128Mi","pods":2}}`)
	awaitUsage(s, "monitor/second", `{"cpu":"450m","memory":"1152Mi","pods":3,"shared":{"cpu":"450m","memory":"1152Mi","pods":3}}`)

	s.Kubectl("label", "app", "web", "team=007")
	s.Kubectl("label", "namespace", s.Namespace, "team=platform")
	const app, old = ",false,2,0.2,134217728,0", ",false,1,0.25,1073741824,0"
	awaitTable(s, "--by label=team", "team,"+figures, "'007"+app, "platform"+old)
	awaitTable(s, "--by label=region", "region,"+figures, "eu"+app, "us"+old)
	for _, as := range []string{"", viewer(s)} {
		awaitTable(s, as, "resource,"+figures, "App/"+s.Namespace+"/web"+app, "Monitor/"+s.Namespace+"/first"+old)
		awaitTable(s, "--by namespace "+as, "namespace,"+figures, s.Namespace+",false,3,0.45,1207959552,0")
	}
	rig.Must(t, rig.Mentions(s.Nave("usage", "-A", "--by", "namespace"), s.Namespace))
	_, err := s.TryNave("", "usage", "-A", "--as=viewer")
	rig.Must(t, rig.Fails(err, "forbidden"))

	s.Kubectl("delete", "monitor", "first")
	awaitTable(s, "", "resource,"+figures, "App/"+s.Namespace+"/web"+app, "Monitor/"+s.Namespace+"/second"+old)
}

func TestRequestsCountAsTheSchedulerCountsThem(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.On(eu).Apply(fmt.Sprintf("{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: %s}, handler: runc, overhead: {podFixed: {cpu: 7m}}}", s.Namespace))
	container := func(name, cpu, memory string, fields ...string) string {
		return flow.Component(name, append(fields, "image: x", requesting(cpu, memory))...)
	}
	template := "template: {spec: " + flow.Map("runtimeClassName: "+s.Namespace,
		flow.List("initContainers", container("sidecar", "20m", "10Mi", "restartPolicy: Always"), container("setup", "300m", "1Mi")),
		flow.List("containers", container("main", "100m", "50Mi")),
	) + "}"
	s.Apply(flow.App("db", flow.On(eu), flow.Components(
		flow.Component("sized", template),
		flow.Component("nowhere", flow.Pods("x", "resources: {limits: {example.com/absent: 1}}")),
		flow.Component("once", "type: Job", flow.Pods("x", requesting("1", "1Gi"))),
		flow.Component("store", "type: StatefulSet", flow.Pods("x"), "storage: [{name: data, mountPath: /data, size: 2Gi, storageClassName: absent}]"),
	)))
	// The sidecar runs beside setup, which decides on CPU, and beside main, which decides on memory. The store's pod
	// finds no node without its volume.
	awaitUsage(s, "app/db", `{"cpu":"327m","memory":"60Mi","pods":1,"storage":{"absent":"2Gi"}}`)
}

func TestAClaimedWorkerCountsUnderItsSessionOrRun(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Documents(
		flow.Pool(flow.On(us), 2, 2, flow.Pods("shell:1", requesting("10m", "1Mi"))), flow.Session("debug"),
		flow.Workflow(flow.On(us), []string{flow.Component("wait", flow.ManualPods("x", requesting("30m", "3Mi")))}), flow.Run("one"),
	))
	s.AwaitSession("debug", v1alpha1.SessionActive)
	awaitUsage(s, "session/debug", `{"cpu":"10m","memory":"1Mi","pods":1}`)
	awaitUsage(s, "workerpool/shells", `{"cpu":"20m","memory":"2Mi","pods":2,"shared":{"cpu":"10m","memory":"1Mi","pods":1}}`)
	awaitUsage(s, "workflowrun/one", `{"cpu":"30m","memory":"3Mi","pods":1}`)
	awaitUsage(s, "workflow/flow", `{"cpu":"30m","memory":"3Mi","pods":1,"shared":{"cpu":"30m","memory":"3Mi","pods":1}}`)
	for _, as := range []string{"--as=", viewer(s)} {
		table := decode[usage.Table](t, s.Nave("usage", "--by", "cluster", "-o", "json", as))
		rig.Must(t, rig.Equal([]usage.Row{{Key: us, Amounts: v1alpha1.Amounts{Pods: 3, MilliCPU: 50, Memory: 5 << 20}}}, table.Rows))
	}

	spoke := s.On(us)
	spoke.Play(spoke.AwaitPendingPod(map[string]string{testbed.ManualLabel: "true"}), rig.Exited(0))
	awaitUsage(s, "workflowrun/one", "")
	awaitUsage(s, "workflow/flow", "")
}

func TestUsageRefusesAnUnknownGroupingOrFormatByName(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	for flag, words := range map[string]string{"--by=team": "label=KEY", "--by=label=": "no label's key", "-o=xml": "csv"} {
		_, err := s.TryNave("", "usage", flag)
		rig.Must(t, rig.Fails(err, words))
	}
	rig.Must(t, rig.Mentions(s.Nave("usage"), "Nothing is reserved"))
}

func TestAResourceIsNotChargedForWhatIsInItsWay(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(monitor("legacy", flow.On(eu), legacy))
	tenant(s, eu).Apply(foreignPod("old"))
	s.Apply(flow.Resource("Bundle", "grasping", "placement: "+flow.On(eu), flow.List("manifests", foreignPod("old"), foreignPod("own"))))
	s.AwaitStalled("bundle/grasping", "Conflict")
	const one = `"cpu":"250m","memory":"1Gi","pods":1`
	awaitUsage(s, "bundle/grasping", "{"+one+"}")
	awaitUsage(s, "monitor/legacy", `{"cpu":"500m","memory":"2Gi","pods":2,"shared":{`+one+"}}")
}
