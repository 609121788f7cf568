package apps_test

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/pkg/names"
)

func TestABadFieldIsRefusedByNameWhenApplied(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	with := func(fields ...string) string {
		return flow.App("shop", "{}", flow.Components(flow.Component("web", append(fields, flow.Pods("a:1"))...)))
	}
	placed := func(placement string) string {
		return flow.App("shop", placement, flow.Components(flow.Component("web", flow.Pods("a:1"))))
	}
	for _, c := range []struct{ manifest, names string }{
		{with("replica: 2"), "replica"},
		{flow.App("shop", "{}", flow.Components(flow.Component("web", flow.Pods("a:1", "comand: [x]")))), "comand"},
		{strings.Replace(with(), "placement: {}, ", "", 1), "placement"},
		{placed("{clusters: []}"), "clusters"},
		{placed("{weights: [{weight: 2}]}"), "weights"},
		{placed("{failover: {after: soon}}"), "after"},
		{placed("{clusters: [a], count: 2}"), "count"},
		{with("replicas: -1"), "replicas"},
		{with("service: {selector: {a: b}, ports: [{port: 80}]}"), "selector"},
		{with("disruptionBudget: {minAvailable: 1, maxUnavailable: 1}"), "disruptionBudget"},
		{with("storage: [{name: data, mountPath: /data, size: 1Gi}]"), "storage"},
		{with("type: Job", "replicas: 2"), "a Job takes no replicas"},
		{with("replicas: 2", "autoscaling: {maxReplicas: 3}"), "replicas"},
		{strings.Replace(with("autoscaling: {maxReplicas: 3}"), "{}", "{replicaMode: DivideByCapacity}", 1), "DivideByCapacity"},
		{flow.App("shop", "{}", flow.Components(flow.Component("web", flow.Pods("a:1")), flow.Component("web", flow.Pods("a:1")))), "Duplicate value"},
		{web(strings.Repeat("a", 60), canary, "a:1"), "63 characters"},
		{web("shop", canary, "a:1", "manifests: [{apiVersion: v1, kind: Secret, metadata: {name: s}}]"), "Secret cannot be inline"},
	} {
		err := s.TryApply(c.manifest)
		if err == nil {
			t.Fatalf("this was taken:\n%s", c.manifest)
		}
		rig.Must(t, rig.Mentions(err.Error(), c.names))
	}
}

func TestABadEditStallsAndRemovesNothing(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", flow.Pods("a:1"), "replicas: 2"))))
	s.AwaitReady("app/shop")
	running := rig.Get[appsv1.Deployment](s.On(canary), "shop-web")

	for _, c := range []struct {
		manifest string
		cause    []string
	}{
		{flow.App("shop", "{clusterSelector: {matchLabels: {tier: none}}}", flow.Components(flow.Component("web", flow.Pods("a:1"), "replicas: 2"))), []string{"NoMatchingCluster"}},
		{flow.App("shop", flow.On(canary), flow.Components(flow.Component("a", flow.Pods("a:2"), "dependsOn: [b]"), flow.Component("b", flow.Pods("a:2"), "dependsOn: [a]"))), []string{"DependencyCycle", "a -> b -> a"}},
		{flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", flow.Pods("a:2"), "dependsOn: [cache]"))), []string{`"cache"`}},
		{flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", flow.Pods("")))), []string{"has no image"}},
		{flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", flow.Pods("a:1", "ports: [{containerPort: 99999}]"), "replicas: 2"))), []string{canary, "web", "containerPort"}},
	} {
		s.Apply(c.manifest)
		s.AwaitStalled("app/shop", c.cause...)
		s.On(canary).Untouched(running)
	}
	s.Apply(web("shop", canary, "a:3"))
	s.AwaitReady("app/shop")
}

func TestASpecThatDoesNotDecodeStallsOnlyItself(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.App("odd", flow.On(canary), flow.Components(flow.Component("web", flow.Pods("a:1"), "service: {ports: [{port: 80, targetPort: 99999999999}]}"))))
	s.Apply(web("shop", canary, "a:1"))
	s.AwaitStalled("app/odd", "InvalidSpec")
	s.AwaitReady("app/shop")
	s.Kubectl("delete", "app", "odd")
}

func TestTheSecondAppToWantAnObjectHasAConflict(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.App("a", flow.On(canary), flow.Components(flow.Component("b-c", flow.Pods("first:1")))))
	s.AwaitReady("app/a")
	first := rig.Get[appsv1.Deployment](s.On(canary), "a-b-c")

	second := flow.App("a-b", flow.On(canary), flow.Components(flow.Component("c", flow.Pods("second:1"))))
	s.Apply(second)
	s.AwaitStalled("app/a-b", "Conflict", "App/"+s.Namespace+"/a")
	s.Kubectl("delete", "app", "a-b")
	s.On(canary).Untouched(first)

	s.Apply(second)
	s.Kubectl("delete", "app", "a")
	s.AwaitReady("app/a-b")
	rig.Await(s.On(canary), "a-b-c", rig.Image("second:1"))
}

func TestAForeignObjectIsAConflictAndStaysAsItIs(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(canary)
	spoke.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: " + s.Namespace + "}}")
	spoke.Kubectl("create", "deployment", "shop-web", "--image=theirs:1")
	theirs := rig.Get[appsv1.Deployment](spoke, "shop-web")

	s.Apply(web("shop", canary, "a:1"))
	s.AwaitStalled("app/shop", "NamespaceNotAllowed", "kubectl label namespace")
	spoke.Kubectl("label", "namespace", s.Namespace, v1alpha1.LabelTenant+"=true")
	s.AwaitStalled("app/shop", "Conflict", "shop-web")
	s.Kubectl("delete", "app", "shop")
	spoke.Untouched(theirs)
}

func TestATenantGetsNoMoreThanItsNamespace(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.App("privileged", flow.On(canary), flow.Components(flow.Component("web", flow.Pods("a:1", "securityContext: {privileged: true}")))))
	s.Apply(web("greedy", canary, "a:1", "manifests: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: mine}}]"))
	s.Apply(web("nosy", canary, "a:1", "manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: default}}]"))
	system := s.In("kube-public")
	system.Apply(web("system", canary, "a:1"))

	s.AwaitNotReady("app/privileged", "PodSecurity", "baseline")
	s.AwaitStalled("app/greedy", "Forbidden", "nave:tenant:"+s.Namespace, v1alpha1.LabelAggregateToTenant)
	s.AwaitStalled("app/nosy", "default")
	system.AwaitStalled("app/system", "reserved")
	rig.Must(t, system.On(canary).Absent("system-web", &appsv1.Deployment{}), s.On(canary).In("default").Absent("c", &corev1.ConfigMap{}))
	system.Kubectl("delete", "app", "system")

	s.On(canary).Apply("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: " + names.TenantRole + "-quotas, labels: {" +
		v1alpha1.LabelAggregateToTenant + ": 'true'}}, rules: [{apiGroups: [''], resources: [resourcequotas], verbs: ['*']}]}")
	s.AwaitReady("app/greedy")
}
