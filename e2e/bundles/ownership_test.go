package bundles_test

import (
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestPruningAndDeletionSpareClaims(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	claim := flow.Object("v1", "PersistentVolumeClaim", "data", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
	s.Apply(bundle("site", manifests(configMap("kept", "1"), configMap("dropped", "1"), claim)))
	rig.Await[corev1.PersistentVolumeClaim](spoke, "data")
	s.Apply(bundle("site", manifests(configMap("kept", "1"))))
	spoke.AwaitGone("dropped", &corev1.ConfigMap{})
	s.AwaitReady("bundle/site")
	rig.Must(t, rig.Expect(rig.Get[corev1.PersistentVolumeClaim](spoke, "data").DeletionTimestamp == nil, "the claim is being deleted"))

	s.Apply(bundle("site", "deletionPolicy: DeleteAll", manifests(configMap("kept", "1"))))
	s.Kubectl("delete", "bundle", "site")
	rig.Must(t, spoke.Absent("kept", &corev1.ConfigMap{}), spoke.Absent("data", &corev1.PersistentVolumeClaim{}))
}

func TestDriftIsNamedAndThenRepairedOrReported(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.Apply(flow.Documents(
		bundle("repairs", manifests(configMap("repaired", "1"))),
		bundle("reports", "drift: Report", manifests(configMap("reported", "1")))))
	s.AwaitReady("bundle/repairs")
	s.AwaitReady("bundle/reports")

	for _, name := range []string{"repaired", "reported"} {
		spoke.Patch(rig.Get[corev1.ConfigMap](spoke, name), `{"data":{"key":"edited","theirs":"1"}}`)
	}
	rig.Must(t, rig.Equal("1", rig.Await(spoke, "repaired", holds("1")).Data["theirs"]))
	s.AwaitEvents("Drift", eu, "repaired was changed in data.key; repaired", "reported was changed in data.key; left as it is")
	s.AwaitReady("bundle/reports", "1 object drifted")
	rig.Must(t,
		rig.Equal([]string{"data.key"}, rig.Get[v1alpha1.Bundle](s, "reports").Status.Objects[0].Drift),
		holds("edited")(rig.Get[corev1.ConfigMap](spoke, "reported")))
}

func TestFieldsThatOthersOwnAreLeftAlone(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke, within := s.On(eu), ", namespace: "+s.Namespace
	apply := func(version string) {
		changed := ", labels: {version: '" + version + "'}"
		s.AwaitReady(applyClusterBundle(s, manifests(
			deployment("web"+within, flow.Pods("web:"+version), "replicas: 2"),
			flow.Object("autoscaling/v2", "HorizontalPodAutoscaler", "web"+within,
				"spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}"),
			flow.Object("v1", "Service", "web"+within+changed, "spec: {type: NodePort, clusterIP: '', ports: [{port: 80}]}"),
			flow.Object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", s.Namespace+changed,
				"webhooks: [{name: check."+group(s)+", sideEffects: None, admissionReviewVersions: [v1], "+
					"clientConfig: {caBundle: '', service: {name: web"+within+"}}}]"))))
	}
	apply("1")
	service := rig.Get[corev1.Service](spoke, "web")
	spoke.Kubectl("scale", "deployment/web", "--replicas=5")
	spoke.Kubectl("patch", "validatingwebhookconfiguration", s.Namespace, "--type=json", "-p",
		`[{"op":"add","path":"/webhooks/0/clientConfig/caBundle","value":"aW5qZWN0ZWQ="}]`)

	apply("2")
	rig.Await(spoke, "web", rig.Image("web:2"))
	webhook := rig.Get[admissionv1.ValidatingWebhookConfiguration](spoke, s.Namespace)
	rig.Must(t,
		rig.Replicas(5)(rig.Get[appsv1.Deployment](spoke, "web")),
		rig.Equal(service.Spec, rig.Get[corev1.Service](spoke, "web").Spec),
		rig.Equal("2", webhook.Labels["version"]),
		rig.Equal("injected", string(webhook.Webhooks[0].ClientConfig.CABundle)))
}

func TestTheFirstBundleKeepsAnObjectThatTwoWant(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(bundle("first", manifests(configMap("page", "first"))))
	s.AwaitReady("bundle/first")
	s.Apply(bundle("second", "adopt: Always", manifests(configMap("page", "second"))))
	s.AwaitStalled("bundle/second", "Conflict", "Bundle/"+s.Namespace+"/first")
	s.Kubectl("delete", "bundle", "second")
	rig.Must(t, holds("first")(rig.Get[corev1.ConfigMap](s.On(eu), "page")))
}

func TestAnAdoptedObjectIsReleasedAndNeverDeleted(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.Apply(bundle("site", manifests(configMap("ours", "1"))))
	s.AwaitReady("bundle/site")
	spoke.Apply(configMap("theirs", "before"))

	both := manifests(configMap("ours", "1"), configMap("theirs", "after"))
	s.Apply(bundle("site", both))
	s.AwaitStalled("bundle/site", "Conflict", "adopt")
	rig.Must(t, holds("before")(rig.Get[corev1.ConfigMap](spoke, "theirs")))
	s.Apply(bundle("site", "adopt: Always", "deletionPolicy: DeleteAll", both))
	s.AwaitReady("bundle/site")

	s.Kubectl("delete", "bundle", "site")
	theirs := rig.Get[corev1.ConfigMap](spoke, "theirs")
	rig.Must(t, spoke.Absent("ours", &corev1.ConfigMap{}), holds("after")(theirs),
		rig.Equal("", theirs.Labels[v1alpha1.LabelOwner]+theirs.Annotations[v1alpha1.AnnotationOwner]))
}
