package monitoring_test

import (
	"fmt"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

const legacy = "{matchLabels: {app: legacy}}"

func TestAMonitorStaysOnAClusterThatIsDrainedAndHoldsUpNoDrain(t *testing.T) {
	s := fleet.Scene(t)
	s.ResetAtEnd(us)
	s.Apply(monitor("before", "{}", "{}", "minReady: 0"))
	s.AwaitReady("monitor/before", "2 clusters")
	s.Nave("drain", us)
	s.Apply(monitor("after", "{}", "{}", "minReady: 0"))
	s.AwaitReady("monitor/after", "2 clusters")
	s.AwaitReady("monitor/before", "2 clusters")
}

func TestTheSampleIsReadyOnceItsPodsAreAnywhere(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(s.Sample("monitor.yaml"))
	s.AwaitNotReady("monitor/status-page", "TooFewReady", "0 of 0 pods ready, and minReady is 2")
	s.Apply(s.Sample("bundle.yaml"))
	s.AwaitReady("monitor/status-page", "4 of 4 pods ready")
	rig.Must(t, rig.Mentions(s.Nave("status", "monitor/status-page"), eu, "2/2"))

	_, err := s.TryNave("", "pods", "monitor/status-page")
	rig.Must(t, rig.Fails(err, "no way into them"))

	s.Kubectl("delete", "monitor", "status-page")
	rig.Must(t, rig.Equal(2, len(s.On(eu).Pods(client.MatchingLabels{"app": "status-page"}))))
}

func TestAMonitorCountsWhatOthersMadeUntilItIsGone(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(monitor("legacy", flow.On(eu), legacy))
	spoke, hold := tenant(s, eu), "finalizers: [example.com/hold]"
	spoke.Apply(flow.Documents(
		foreignPod("old", hold),
		foreign("PersistentVolumeClaim", "data", "{accessModes: [ReadWriteOnce], storageClassName: '', resources: {requests: {storage: 5Gi}}}", hold),
		foreign("Service", "door", "{type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}", hold),
		"{apiVersion: v1, kind: Service, metadata: {name: unlabelled}, spec: {ports: [{port: 80}]}}",
	))
	awaitCounts(s, "legacy", v1alpha1.MonitorCounts{Pods: 1, ReadyPods: 1, Claims: 1, Services: 1})
	s.AwaitReady("monitor/legacy", "1 of 1 pod ready", "Service door has no address")
	const all = `{"cpu":"250m","loadBalancers":1,"memory":"1Gi","pods":1,"storage":{"(none)":"5Gi"}}`
	awaitUsage(s, "monitor/legacy", all)

	objects := []string{"pod/old", "pvc/data", "service/door"}
	spoke.Kubectl(append([]string{"delete", "--wait=false"}, objects...)...)
	awaitCounts(s, "legacy", v1alpha1.MonitorCounts{Pods: 1, Claims: 1, Services: 1})
	s.AwaitNotReady("monitor/legacy", "TooFewReady")
	awaitUsage(s, "monitor/legacy", all)

	for _, object := range objects {
		_, _ = spoke.TryKubectl("", "patch", object, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	}
	awaitCounts(s, "legacy", v1alpha1.MonitorCounts{})
	awaitUsage(s, "monitor/legacy", "")
}

func TestAShortfallNamesItsCauseAndFinishedPodsCountForNothing(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(monitor("all", flow.On(eu), "{}"))
	spoke := tenant(s, eu)
	spoke.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: flaky, labels: {` + testbed.ManualLabel + `: "true"}}, spec: {containers: [{name: main, image: old}]}}`)
	pod := spoke.AwaitPendingPod(nil)
	spoke.Play(pod, rig.Crashing(3))
	s.AwaitNotReady("monitor/all", eu, "Pod flaky", "CrashLoopBackOff", "code 3")
	awaitUsage(s, "monitor/all", `{"pods":1}`)
	spoke.Play(pod, rig.Exited(0))
	awaitCounts(s, "all", v1alpha1.MonitorCounts{})
	awaitUsage(s, "monitor/all", "")
}

func TestAnInvalidSelectorIsStalledWithItsCause(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(monitor("odd", "{}", "{matchExpressions: [{key: app, operator: Near}]}"))
	s.AwaitStalled("monitor/odd", "selector", "Near")
}

func TestManyChangesCostTheHubFewWrites(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(monitor("busy", flow.On(us), legacy, "minReady: 0"))
	s.AwaitReady("monitor/busy")
	spoke, writes, began := tenant(s, us), s.Writes(), time.Now()
	const made = 24
	for i := range made {
		spoke.Apply(foreign("Service", fmt.Sprint("door-", i), "{clusterIP: None}"))
		// Changes that come at once would share a report even if nothing held it back.
		s.AwaitHeartbeats(us, 1)
	}
	awaitCounts(s, "busy", v1alpha1.MonitorCounts{Services: made, ReadyServices: made})
	var reports, statuses int
	for _, write := range writes() {
		switch ref := write.ObjectRef; {
		case ref.Resource == "assignments" && ref.Name == s.AssignmentName("Monitor", "busy"):
			reports++
		case ref.Resource == "monitors" && ref.Namespace == s.Namespace:
			statuses++
		}
	}
	// The bound grows with the time that the changes took, so a slow machine does not break it. One write may have
	// been on its way when the count began.
	most := 2 + int(time.Since(began)/(5*time.Second))
	rig.Must(t, rig.Expect(0 < reports && max(reports, statuses) <= most, "want up to %d reports and as many statuses, got %d and %d", most, reports, statuses),
		rig.Expect(statuses <= reports+1, "%d reports have cost %d statuses", reports, statuses))
}
