package bundles_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

// environment passes a Deployment whose first container has these variables, as NAME=VALUE.
func environment(want ...string) func(*appsv1.Deployment) error {
	return func(d *appsv1.Deployment) error {
		var got []string
		for _, variable := range d.Spec.Template.Spec.Containers[0].Env {
			got = append(got, variable.Name+"="+variable.Value)
		}
		return rig.Equal(want, got)
	}
}

// awaitPass returns once the agent has gone over the whole bundle again. The bundle must hold the ConfigMap "witness".
func awaitPass(spoke rig.Scene) {
	spoke.T.Helper()
	// The first repair may come from a pass that had looked at the other objects already.
	for range 2 {
		spoke.Patch(rig.Await[corev1.ConfigMap](spoke, "witness"), `{"data":{"key":"edited"}}`)
		rig.Await(spoke, "witness", holds("1"))
	}
}

var witness = configMap("witness", "1")

func TestAnEditedKeyIsRepairedBesideWhatAControllerHasAdded(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.Apply(bundle("site", manifests(
		deployment("web", flow.Pods("web:1", "env: [{name: MODE, value: '1'}]"), "replicas: 0"),
		flow.Object("v1", "Service", "web", "spec: {ports: [{name: http, port: 80, targetPort: 8080}]}"))))
	s.AwaitReady("bundle/site")
	const env = "/spec/template/spec/containers/0/env"
	spoke.Kubectl("patch", "deployment/web", "--field-manager=injector", "--type=json", "-p", `[{"op":"add","path":"`+env+`/-","value":{"name":"INJECTED","value":"1"}}]`)
	spoke.Kubectl("patch", "service/web", "--field-manager=mesh", "--type=json", "-p", `[{"op":"add","path":"/spec/ports/-","value":{"name":"mesh","port":15000,"targetPort":8080}}]`)

	spoke.Kubectl("patch", "service/web", "--type=json", "-p", `[{"op":"replace","path":"/spec/ports/0/port","value":83}]`)
	spoke.Kubectl("patch", "deployment/web", "--type=json", "-p", `[{"op":"replace","path":"`+env+`/0/name","value":"STYLE"}]`)
	s.AwaitEvents("Drift", "Service "+s.Namespace+"/web was changed in spec.ports[0].port; repaired", "env[0].name; repaired")
	ports := rig.Get[corev1.Service](spoke, "web").Spec.Ports
	rig.Must(t, rig.Equal(2, len(ports)), environment("MODE=1", "INJECTED=1")(rig.Get[appsv1.Deployment](spoke, "web")))
	rig.Must(t, rig.Equal([]int32{80, 15000}, []int32{ports[0].Port, ports[1].Port}))

	t.Log("The controller's variable is no substitute for one that is deleted, though it takes its place")
	spoke.Kubectl("patch", "deployment/web", "--type=json", "-p", `[{"op":"remove","path":"`+env+`/0"}]`)
	rig.Await(spoke, "web", func(d *appsv1.Deployment) error { return rig.Equal(2, len(d.Spec.Template.Spec.Containers[0].Env)) })
	s.AwaitReady("bundle/site")
}

func TestABranchThatSomebodyAddedDoesNotBlockTheManifests(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.Apply(bundle("site", manifests(deployment("web", flow.Pods("web:1"), "replicas: 0"))))
	s.AwaitReady("bundle/site")
	spoke.Kubectl("patch", "deployment/web", "-p", `{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null},"template":{"spec":{"containers":[
		{"name":"main","workingDir":"/theirs","livenessProbe":{"httpGet":{"port":80},"periodSeconds":7}}]}}}}`)

	s.Apply(bundle("site", manifests(deployment("web", flow.Pods("web:2", "livenessProbe: {tcpSocket: {port: 80}}"), "replicas: 0", "strategy: {rollingUpdate: {maxSurge: 2}}"))))
	s.AwaitReady("bundle/site")
	spec := rig.Get[appsv1.Deployment](spoke, "web").Spec
	container := spec.Template.Spec.Containers[0]
	rig.Must(t, rig.Equal(appsv1.RollingUpdateDeploymentStrategyType, spec.Strategy.Type), rig.Equal(nil, container.LivenessProbe.HTTPGet),
		rig.Equal(7, container.LivenessProbe.PeriodSeconds), rig.Equal("/theirs", container.WorkingDir))
	s.AwaitEvents("Drift", "livenessProbe.httpGet", "in the way of its manifest; removed")

	t.Log("Somebody's limit is no such branch")
	spoke.Kubectl("set", "resources", "deployment/web", "--limits=cpu=1")
	s.Apply(bundle("site", manifests(deployment("web", flow.Pods("web:3", "resources: {requests: {cpu: 2}}"), "replicas: 0"))))
	s.AwaitStalled("bundle/site", "less than or equal to cpu limit")
}

func TestAdoptionRestartsNothingAndLeavesWhatTheManifestNeverStated(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.Apply(bundle("site", manifests(witness)))
	s.AwaitReady("bundle/site")
	spoke.Apply(deployment("web", flow.Pods("web:1", "env: [{name: DEBUG, value: '1'}, {name: THEIRS, value: '1'}, {name: KEEP, value: '1'}]"), "replicas: 2"))
	before := rig.Get[appsv1.Deployment](spoke, "web")

	s.Apply(bundle("site", "adopt: Always", manifests(deployment("web", flow.Pods("web:1", "env: [{name: DEBUG, value: '1'}, {name: KEEP, value: '1'}]")))))
	s.AwaitReady("bundle/site")
	rig.Must(t, rig.Equal(before.Spec, rig.Get[appsv1.Deployment](spoke, "web").Spec))

	s.Apply(bundle("site", "adopt: Always", manifests(deployment("web", flow.Pods("web:1", "env: [{name: KEEP, value: '1'}]")))))
	rig.Await(spoke, "web", environment("THEIRS=1", "KEEP=1"), rig.Replicas(2))

	t.Log("Nor does that go when the object is written whole, or with a hotfix that the manifest takes up in part")
	spoke.Kubectl("set", "env", "deployment/web", "--field-manager=kubectl-client-side-apply", "FIX=1", "MORE=1")
	s.Apply(bundle("site", "adopt: Always", manifests(deployment("web", flow.Pods("web:1", "env: [{name: FIX, value: '1'}]"), "strategy: {type: Recreate}"))))
	rig.Await(spoke, "web", environment("THEIRS=1", "FIX=1", "MORE=1"), rig.Replicas(2))
}

func TestWhatAnEarlierReleaseLeftBehindGoesWithTheNextChangeAndNotBefore(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.Apply(bundle("site", manifests(witness)))
	s.AwaitReady("bundle/site")
	spoke.Apply(deployment("adopted", flow.Pods("web:1", "env: [{name: DEBUG, value: '1'}, {name: KEEP, value: '1'}]"), "replicas: 2"))
	installed := rig.Get[appsv1.Deployment](spoke, "adopted").ManagedFields
	send := func(image string) {
		s.Apply(bundle("site", "adopt: Always", manifests(
			deployment("adopted, labels: {team: a}", flow.Pods(image, "env: [{name: KEEP, value: '1'}]")),
			deployment("made, labels: {team: a}", flow.Pods(image)))))
		s.AwaitReady("bundle/site")
	}
	send("web:1")

	t.Log("Format 1 left kubectl a manager of what nave adopted, and set a strategy with a patch, which no apply takes back")
	kubectl := installed[slices.IndexFunc(installed, func(m metav1.ManagedFieldsEntry) bool { return m.Manager == "kubectl-client-side-apply" })]
	entry, err := json.Marshal(kubectl)
	rig.Must(t, err)
	remnant := slices.IndexFunc(rig.Get[appsv1.Deployment](spoke, "adopted").ManagedFields, func(m metav1.ManagedFieldsEntry) bool { return m.Manager == "before-adoption" })
	spoke.Kubectl("patch", "deployment/adopted", "--type=json", "-p", fmt.Sprintf(`[{"op":"replace","path":"/metadata/managedFields/%d","value":%s}]`, remnant, entry))
	spoke.Kubectl("patch", "deployment/made", "--field-manager=nave", "-p", `{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}`)
	for _, name := range []string{"adopted", "made"} {
		before := rig.Get[appsv1.Deployment](spoke, name)
		spoke.Kubectl("label", "deployment/"+name, "team=b", "--overwrite")
		repaired := rig.Await(spoke, name, func(d *appsv1.Deployment) error { return rig.Equal("a", d.Labels["team"]) })
		rig.Must(t, rig.Equal(before.Spec, repaired.Spec))
	}

	send("web:2")
	rig.Await(spoke, "adopted", environment("KEEP=1"), rig.Replicas(2))
	rig.Must(t, rig.Equal(appsv1.RollingUpdateDeploymentStrategyType, rig.Get[appsv1.Deployment](spoke, "made").Spec.Strategy.Type))
}

func TestARepeatedVariableIsAppliedWithKubectlsWarning(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(bundle("site", manifests(deployment("web", flow.Pods("web:1", "env: [{name: MODE, value: a}, {name: MODE, value: b}]")))))
	s.AwaitReady("bundle/site")
	rig.Must(t, environment("MODE=a", "MODE=b")(rig.Get[appsv1.Deployment](s.On(eu), "web")))
	s.AwaitEvents("AppliedWithWarning", "MODE")
}

func TestAScalerMayGoToZeroAndTheManifestStillCan(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	send := func(image string, replicas int) {
		t.Helper()
		s.Apply(bundle("site", manifests(witness, deployment("web", flow.Pods(image), fmt.Sprint("replicas: ", replicas)))))
		s.AwaitReady("bundle/site")
	}
	has := func(replicas int32) {
		t.Helper()
		rig.Must(t, rig.Replicas(replicas)(rig.Get[appsv1.Deployment](spoke, "web")))
	}
	send("web:1", 1)
	spoke.Apply(flow.Object("autoscaling/v2", "HorizontalPodAutoscaler", "scaler", "spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}"))
	spoke.Kubectl("scale", "deployment/web", "--replicas=0")
	awaitPass(spoke)
	send("web:2", 1)
	has(0)

	t.Log("A manifest that goes to zero is obeyed, and one that stays there leaves the scaler alone")
	spoke.Kubectl("scale", "deployment/web", "--replicas=2")
	send("web:2", 0)
	has(0)
	spoke.Kubectl("scale", "deployment/web", "--replicas=2")
	awaitPass(spoke)
	send("web:3", 0)
	has(2)
	spoke.Kubectl("scale", "deployment/web", "--replicas=0")
	send("web:3", 3)
	has(3)
	rig.Must(t, rig.Expect(!strings.Contains(strings.Join(s.Events("Drift"), ""), "replicas"), "the scaler was fought: %v", s.Events("Drift")))
}

func TestReplicasPassToAnAutoscalerAndBackWithTheChangeThatBringsOrDropsIt(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	web := func(spec ...string) string { return deployment("web", flow.Pods("web:1"), spec...) }
	scaler := flow.Object("autoscaling/v2", "HorizontalPodAutoscaler", "web", "spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")
	for _, content := range [][]string{{web("replicas: 2")}, {web(), scaler}, {web("replicas: 1"), scaler}} {
		s.Apply(bundle("site", manifests(content...)))
		s.AwaitReady("bundle/site")
		rig.Must(t, rig.Replicas(2)(rig.Get[appsv1.Deployment](spoke, "web")))
	}
	s.Apply(bundle("site", manifests(web("replicas: 1"))))
	rig.Await(spoke, "web", rig.Replicas(1))
}

func TestAPortWithAnEmptyProtocolIsOnePortAndAServiceThatStaysHeadlessSaysSo(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	service := func(metadata, spec string) string {
		return flow.Object("v1", "Service", "web"+metadata, "spec: {ports: [{port: 80, protocol: ''}]"+spec+"}")
	}
	for _, image := range []string{"web:1", "web:2"} {
		s.Apply(bundle("site", manifests(deployment("web", flow.Pods(image, "ports: [{containerPort: 80, protocol: ''}]"), "replicas: 0"), service("", ", clusterIP: None"))))
		s.AwaitReady("bundle/site")
	}
	rig.Must(t, rig.Equal(1, len(rig.Get[appsv1.Deployment](spoke, "web").Spec.Template.Spec.Containers[0].Ports)))

	s.Apply(bundle("site", manifests(service("", ""))))
	s.AwaitStalled("bundle/site", "ImmutableField", "spec.clusterIP")
	s.Apply(bundle("site", manifests(service(", annotations: {nave.dev/recreate: 'true'}", ""))))
	s.AwaitReady("bundle/site")
	rig.Must(t, rig.Expect(rig.Get[corev1.Service](spoke, "web").Spec.ClusterIP != corev1.ClusterIPNone, "the Service is still headless"))
}

func TestARefusalNamesEveryUnknownField(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(bundle("site", manifests(deployment("web", flow.Pods("web:1"), "foo: 1", "bar: 1", "baz: 1"))))
	s.AwaitStalled("bundle/site", "Invalid", "spec.foo", "spec.bar", "spec.baz")
}

func TestAValueThatCanOnlyGrowStaysGrownButAManifestCannotShrinkIt(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke, within := s.On(eu), ", namespace: "+s.Namespace
	schema := `{type: object, properties: {spec: {type: object, properties: {copies: {type: integer},
		disk: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf, message: a disk does not shrink}]}}}}}`
	send := func(label string, disk int) string {
		return applyClusterBundle(s, manifests(
			strings.Replace(witness, "witness", "witness"+within, 1),
			flow.Object("storage.k8s.io/v1", "StorageClass", s.Namespace, "provisioner: example.com/none", "allowVolumeExpansion: true"),
			flow.Object("v1", "PersistentVolume", s.Namespace, "spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}, storageClassName: "+s.Namespace+"}"),
			flow.Object("v1", "PersistentVolumeClaim", "data"+within+", labels: {version: "+label+"}",
				"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: "+s.Namespace+"}"),
			gadgetCRD(s, version("v1", schema, "storage: true")),
			flow.Object(group(s)+"/v1", "Gadget", "db"+within+", labels: {version: "+label+"}", fmt.Sprintf("spec: {copies: 1, disk: %d}", disk))))
	}
	name := send("a", 10)
	s.AwaitReady(name)
	spoke.Kubectl("patch", "pvc/data", "-p", `{"spec":{"resources":{"requests":{"storage":"2Gi"}}}}`)
	spoke.Kubectl("patch", "pv/"+s.Namespace, "-p", `{"spec":{"capacity":{"storage":"2Gi"}}}`)
	spoke.Kubectl("patch", "gadgets."+group(s), "db", "--type=merge", "-p", `{"spec":{"copies":3,"disk":20}}`)
	awaitPass(spoke)
	s.AwaitReady(send("b", 10))
	claim := rig.Get[corev1.PersistentVolumeClaim](spoke, "data")
	rig.Must(t,
		rig.Equal("b 2Gi", claim.Labels["version"]+" "+claim.Spec.Resources.Requests.Storage().String()),
		rig.Equal("2Gi", rig.Get[corev1.PersistentVolume](spoke, s.Namespace).Spec.Capacity.Storage().String()),
		rig.Equal("b 1 20", spoke.Kubectl("get", "gadgets."+group(s), "db", "-o", "jsonpath={.metadata.labels.version} {.spec.copies} {.spec.disk}")))

	s.AwaitReady(send("c", 30))
	s.AwaitStalled(send("d", 25), "a disk does not shrink")
}

func TestAStatefulSetWhoseClaimsHaveGrownIsAdoptedAndGoesOnChanging(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.Apply(bundle("site", manifests(witness)))
	s.AwaitReady("bundle/site")
	statefulSet := func(image, size string) string {
		claims := "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: " + size + "}}}}]"
		return strings.Replace(deployment("db", flow.Pods(image), "replicas: 0", "serviceName: db", claims), "Deployment", "StatefulSet", 1)
	}
	spoke.Apply(statefulSet("db:1", "2Gi"))
	for _, image := range []string{"db:1", "db:2", "db:3"} {
		s.Apply(bundle("site", "adopt: Always", manifests(statefulSet(image, "1Gi"))))
		s.AwaitReady("bundle/site")
	}
	spec := rig.Get[appsv1.StatefulSet](spoke, "db").Spec
	rig.Must(t, rig.Equal("db:3 2Gi", spec.Template.Spec.Containers[0].Image+" "+spec.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage().String()))
}

func TestTheExemptionsThatAKSAddsToAWebhookStay(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	send := func(policy, team string) {
		s.AwaitReady(applyClusterBundle(s, manifests(
			strings.Replace(witness, "witness", "witness, namespace: "+s.Namespace, 1),
			flow.Object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", s.Namespace,
				"webhooks: [{name: check."+group(s)+", sideEffects: None, admissionReviewVersions: [v1], failurePolicy: "+policy+", "+
					"namespaceSelector: {matchLabels: {team: "+team+"}}, clientConfig: {service: {name: web, namespace: "+s.Namespace+"}}}]"))))
	}
	webhook := func() admissionv1.ValidatingWebhook {
		return rig.Get[admissionv1.ValidatingWebhookConfiguration](spoke, s.Namespace).Webhooks[0]
	}
	narrow := func(key string) {
		spoke.Kubectl("patch", "validatingwebhookconfiguration", s.Namespace, "--field-manager=admissionsenforcer", "--type=json", "-p",
			`[{"op":"add","path":"/webhooks/0/namespaceSelector/matchExpressions","value":[{"key":"`+key+`","operator":"NotIn","values":["aks"]}]}]`)
		awaitPass(spoke)
	}
	send("Fail", "a")
	narrow("example.com/other")
	rig.Must(t, rig.Equal(0, len(webhook().NamespaceSelector.MatchExpressions)))
	narrow("kubernetes.azure.com/managedby")
	send("Ignore", "a")
	rig.Must(t, rig.Equal(admissionv1.Ignore, *webhook().FailurePolicy), rig.Equal(1, len(webhook().NamespaceSelector.MatchExpressions)))
	send("Ignore", "b")
	rig.Must(t, rig.Equal("b", webhook().NamespaceSelector.MatchLabels["team"]))
}

func TestAnIgnoredFieldIsSetOnceAndThenLeftToOthers(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	const ignore = `ignore: [{target: {kind: Deployment}, paths: [/spec/replicas, 'spec.template.spec.containers[main].env[TUNED].value']},
		{target: {name: page}, paths: [data]}]`
	send := func(value string, rules ...string) {
		s.Apply(bundle("site", append(rules, manifests(witness, configMap("page", value),
			deployment("web", flow.Pods("web:"+value, "env: [{name: TUNED, value: '"+value+"'}, {name: OURS, value: '"+value+"'}]"), "replicas: 1")))...))
		s.AwaitReady("bundle/site")
	}
	send("1", ignore)
	rig.Must(t, environment("TUNED=1", "OURS=1")(rig.Get[appsv1.Deployment](spoke, "web")))
	writes := s.SpokeWrites("deployments")
	spoke.Kubectl("scale", "deployment/web", "--replicas=2")
	spoke.Kubectl("set", "env", "deployment/web", "TUNED=theirs")
	awaitPass(spoke)
	rig.Must(t, rig.Equal(0, len(writes())))

	send("2", ignore)
	rig.Await(spoke, "web", environment("TUNED=theirs", "OURS=2"), rig.Replicas(2))
	rig.Must(t, holds("1")(rig.Get[corev1.ConfigMap](spoke, "page")))

	t.Log("Without the rule the manifest holds again")
	send("2")
	rig.Must(t, environment("TUNED=2", "OURS=2")(rig.Get[appsv1.Deployment](spoke, "web")), holds("2")(rig.Get[corev1.ConfigMap](spoke, "page")))

	s.Apply(bundle("site", "ignore: [{paths: [metadata.name]}]", manifests(witness)))
	s.AwaitStalled("bundle/site", "InvalidSpec", "ignore[0].paths[0]")
}

func TestAResourceMovesToANewVersionWhileItsOperatorWritesTheOld(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	schema := func(more string) string {
		return "{type: object, properties: {status: {type: object, properties: {phase: {type: string}}}, spec: {type: object, properties: {size: {type: integer}" + more + "}}}}"
	}
	old := func(storage string) string {
		return version("v1beta1", schema(""), "subresources: {status: {}}", "storage: "+storage)
	}
	send := func(at string, size int, versions ...string) {
		applyClusterBundle(s, manifests(gadgetCRD(s, versions...),
			flow.Object(group(s)+"/"+at, "Gadget", "one, namespace: "+s.Namespace+", annotations: {"+noStatus+"}", fmt.Sprintf("spec: {size: %d}", size))))
		gadget := &unstructured.Unstructured{Object: map[string]any{"apiVersion": group(s) + "/" + at, "kind": "Gadget"}}
		rig.Eventually(t, func() error {
			err := spoke.Fetch("one", gadget)
			got, _, _ := unstructured.NestedInt64(gadget.Object, "spec", "size")
			return rig.Expect(err == nil && got == int64(size), "want the size %d, got %d (%v)", size, got, err)
		})
		spoke.Kubectl("patch", "gadgets.v1beta1."+group(s), "one", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(`{"status":{"phase":"saw-%d"}}`, size))
	}
	send("v1beta1", 1, old("true"))
	for size := 2; size <= 4; size++ {
		send("v1", size, old("false"), version("v1", schema(", policy: {type: string, default: deny}"), "subresources: {status: {}}", "storage: true"))
	}
	s.AwaitReady("clusterbundle/" + s.Namespace)
}
