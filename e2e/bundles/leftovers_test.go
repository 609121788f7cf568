package bundles_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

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
