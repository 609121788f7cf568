package bundles_test

import (
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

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
	awaitPass(spoke)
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
