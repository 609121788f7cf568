package quota_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/quota"
)

func decode[T any](t *testing.T, document string) (decoded T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(document), &decoded); err != nil {
		t.Fatal(err)
	}
	return decoded
}

// under says what amounts come to under the keys of want, in the same form: "pods: 2, cpu: 1".
func under(t *testing.T, want string, amounts quota.Amounts) (got string) {
	t.Helper()
	var parts []string
	for part := range strings.SplitSeq(want, ", ") {
		key, _, _ := strings.Cut(part, ": ")
		used := quota.Status(new(decode[v1alpha1.FleetQuota](t, "spec: {hard: {"+key+": 1}}")), amounts).Used[corev1.ResourceName(key)]
		parts = append(parts, key+": "+used.String())
	}
	return strings.Join(parts, ", ")
}

func TestABundleIsCountedAsResourceQuotasWouldCountAllThatItMayRun(t *testing.T) {
	const template = "template: {spec: {containers: [{name: a, resources: {requests: {cpu: 100m}, limits: {cpu: 1, memory: 1Gi}}}]}}"
	object := func(apiVersion, kind, spec string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: x}, spec: {%s}},", apiVersion, kind, spec)
	}
	deployment := func(spec string) string { return object("apps/v1", "Deployment", spec+template) }
	for objects, want := range map[string]string{
		deployment(""):              "pods: 1, cpu: 100m, limits.cpu: 1, memory: 1Gi, count/deployments.apps: 1",
		deployment("replicas: 0, "): "pods: 0, count/deployments.apps: 1",
		deployment("replicas: 2, ") + object("autoscaling/v2", "HorizontalPodAutoscaler", "maxReplicas: 7, scaleTargetRef: {kind: Deployment, name: x}"): "pods: 7",
		deployment("replicas: 2, ") + object("autoscaling/v2", "HorizontalPodAutoscaler", "maxReplicas: 7, scaleTargetRef: {kind: Deployment, name: y}"): "pods: 2",
		deployment("") + object("keda.sh/v1alpha1", "ScaledObject", "scaleTargetRef: {name: x}"):                                                         "pods: 100",

		object("apps/v1", "DaemonSet", template):                                             "pods: 3",
		object("v1", "ReplicationController", "replicas: 4, "+template):                      "pods: 4, replicationcontrollers: 1",
		object("batch/v1", "Job", "parallelism: 5, "+template):                               "pods: 5, requests.cpu: 500m",
		object("batch/v1", "CronJob", "jobTemplate: {spec: {parallelism: 2, "+template+"}}"): "pods: 2",
		object("argoproj.io/v1alpha1", "Rollout", "replicas: 6, "+template):                  "pods: 6, count/rollouts.argoproj.io: 1",
		object("gateway.networking.k8s.io/v1", "Gateway", ""):                                "pods: 0, count/gateways.gateway.networking.k8s.io: 1",

		object("v1", "Pod", "initContainers: [{resources: {requests: {cpu: 2}}}], containers: [{resources: {limits: {nvidia.com/gpu: 1, hugepages-2Mi: 4Mi}}}]"): "count/pods: 1, cpu: 2, requests.nvidia.com/gpu: 1, hugepages-2Mi: 4Mi",
		object("v1", "Pod", "volumes: [{ephemeral: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 1Gi}}}}}}]"):                                    "requests.storage: 1Gi, persistentvolumeclaims: 1",
		object("v1", "PersistentVolumeClaim", "storageClassName: fast, resources: {requests: {storage: 2Gi}}"):                                                   "fast.storageclass.storage.k8s.io/requests.storage: 2Gi, slow.storageclass.storage.k8s.io/persistentvolumeclaims: 0",
		object("v1", "Service", "type: LoadBalancer, ports: [{port: 1}, {port: 2}]"):                                                                             "services: 1, services.loadbalancers: 1, services.nodeports: 2",
		object("v1", "Service", "type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 1}]"):                                                  "services.nodeports: 0",

		// No amount wraps around or takes from another.
		object("apps/v1", "Deployment", "replicas: 2000000000, template: {spec: {containers: [{resources: {requests: {memory: 4Ei, cpu: -5}}}]}}"): "memory: 4611686018427387903, cpu: 0",
	} {
		content := assignment.Content{Objects: decode[[]*unstructured.Unstructured](t, "["+objects+"]")}
		if got := under(t, want, quota.FootprintOf(assignment.KindBundle, v1alpha1.Order{}, content).Charge(quota.Share{Nodes: 3}).Total()); got != want {
			t.Errorf("%s: want %s, got %s", objects, want, got)
		}
	}
}

func TestARunIsCountedByTheStepsThatCanRunTogether(t *testing.T) {
	for steps, want := range map[string]string{
		"a b:a c:b":               "pods: 1",
		"a b c":                   "pods: 3",
		"f:d e:d d:b,c c:a b:a a": "pods: 2",
		"a b !c !d !e":            "pods: 3",
		"a @b:a c:b":              "pods: 1",
	} {
		var planned []assignment.Step
		for word := range strings.FieldsSeq(steps) {
			name, after, _ := strings.Cut(strings.TrimLeft(word, "!@"), ":")
			step := assignment.Step{Name: name, Finally: word[0] == '!', DependsOn: strings.FieldsFunc(after, func(r rune) bool { return r == ',' })}
			if word[0] != '@' {
				step.Template = &corev1.PodTemplateSpec{}
			}
			planned = append(planned, step)
		}
		footprint := quota.OfRun(planned, nil)
		if got := under(t, want, footprint.Charge(quota.Share{}).Total()); got != want || len(footprint.Charge(quota.Share{Ended: true}).Total()) > 0 {
			t.Errorf("%s: want %s while it runs and nothing afterwards, got %s", steps, want, got)
		}
	}
}

func TestOnlyWhatRisesPastALimitIsAnExcess(t *testing.T) {
	quotas := decode[[]v1alpha1.FleetQuota](t, "[{metadata: {name: wide}, spec: {hard: {pods: 100, cpu: 1}}}, {metadata: {name: tight}, spec: {hard: {pods: 10}}}]")
	pods := func(n int64) quota.Amounts {
		return quota.Amounts{"count/pods": n, "requests.cpu": 5000, "requests.memory": n}
	}
	for _, c := range []struct {
		others, before, after int64
		want                  string
	}{{4, 2, 6, ""}, {4, 2, 7, "it asks for too much of pods (5 more, with 6 of 10 used in the FleetQuota tight)"}, {50, 9, 8, ""}, {50, 9, 9, ""}} {
		if got := quota.Excess(quotas, pods(c.others), pods(c.before), pods(c.after)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
