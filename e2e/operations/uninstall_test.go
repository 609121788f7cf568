package operations_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/names"
)

func deployment(name, namespace string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, namespace: %s}, spec: {selector: {matchLabels: {of: %[1]s}}, "+
		"template: {metadata: {labels: {of: %[1]s}}, spec: {containers: [{name: main, image: 'a:1'}]}}}}", name, namespace)
}

// estate is work of every kind, on both spokes.
type estate struct {
	rig.Scene
	// edition is in a ConfigMap, so that a change shows whether the work is managed.
	edition int
	// oneOffs has a name for each spoke, which both its Session and its run have.
	oneOffs []string
}

func (e *estate) bundle() string {
	note := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {edition: '%d'}}", e.edition)
	return flow.Resource("Bundle", "tools", "placement: {}", holding(deployment("tools", e.Namespace), note))
}

// apply applies what one would keep in Git.
func (e *estate) apply() {
	e.T.Helper()
	e.Apply(flow.Documents(
		"{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: value}}",
		flow.App("shop", "{replicaMode: Divide}", "generatedSecrets: [{name: made, keys: [password]}]", flow.Components(
			flow.Component("web", "replicas: 2", flow.Pods("a:1", "envFrom: [{secretRef: {name: key}}, {secretRef: {name: made}}]")),
			flow.Component("db", "type: StatefulSet", "perCluster: true", flow.Pods("db:1")),
			flow.Component("setup", "type: Job", flow.Pods("setup:1")))),
		e.bundle(),
		flow.Pool("{}", 1, 10, flow.Pods("shell:1")),
		flow.Resource("Monitor", "all", "placement: {}", "selector: {}"),
		flow.Workflow("{}", []string{flow.Component("step", flow.ManualPods("step:1"))}),
	))
	// The App comes first, since a namespace that a ClusterBundle makes is closed to tenants.
	e.AwaitReady("app/shop")
	e.Apply(flow.Resource("ClusterBundle", e.Namespace, "placement: {}", holding(deployment("platform", e.Namespace))))
	for _, resource := range []string{"bundle/tools", "workerpool/shells", "monitor/all"} {
		e.AwaitReady(resource)
	}
	e.In("").AwaitReady("clusterbundle/" + e.Namespace)
}

// startOneOffs starts a Session and a run on each spoke.
func (e *estate) startOneOffs() {
	e.T.Helper()
	e.oneOffs = nil
	var manifests []string
	for _, spoke := range fleet.Spokes() {
		name := fmt.Sprint(spoke, "-", e.edition)
		e.oneOffs = append(e.oneOffs, name)
		manifests = append(manifests, flow.Session(name, "placement: "+flow.On(spoke)), flow.Run(name, "placement: "+flow.On(spoke)))
	}
	e.Apply(flow.Documents(manifests...))
	for i, name := range e.oneOffs {
		e.AwaitSession(name, v1alpha1.SessionActive)
		spoke := e.On(fleet.Spokes()[i])
		spoke.Play(spoke.AwaitPendingPod(client.MatchingLabels{v1alpha1.LabelRun: name}), rig.Running())
	}
}

// pods names each pod of the estate by its UID, with its cluster.
func (e *estate) pods() (all []string) {
	e.T.Helper()
	for _, spoke := range fleet.Spokes() {
		for _, pod := range e.On(spoke).Pods(nil) {
			all = append(all, fmt.Sprint(spoke, "/", pod.Name, "/", pod.UID))
		}
	}
	return all
}

// outlives runs a disruption and the mending of it. The work must then be managed again, with the pods that it had.
func (e *estate) outlives(disruption func()) {
	e.T.Helper()
	e.startOneOffs()
	before, onEU, onUS := e.pods(), e.On(eu).Writes(), e.On(us).Writes()
	disruption()
	for _, spoke := range fleet.Spokes() {
		e.AwaitHeartbeats(spoke, 1)
		e.AwaitCluster(spoke, metav1.ConditionTrue)
	}
	e.apply()
	e.edition++
	e.Apply(e.bundle())
	e.AwaitReady("bundle/tools")

	after := e.pods()
	for _, pod := range before {
		rig.Must(e.T, rig.Expect(slices.Contains(after, pod), "the pod %s is gone", pod))
	}
	for _, pod := range after {
		isWorker := strings.Contains(pod, "/shells-")
		rig.Must(e.T, rig.Expect(isWorker || slices.Contains(before, pod), "the pod %s is new", pod))
	}
	for _, write := range slices.Concat(onEU(), onUS()) {
		rig.Must(e.T, rig.Expect(write.Verb != "delete" || write.ObjectRef.Namespace != e.Namespace, "nave deleted %s", write.RequestURI))
	}
}

// reinstall does what the manual says to after an uninstall.
func reinstall(s rig.Scene) {
	s.T.Helper()
	rig.Must(s.T, fleet.Stop(s.T.Context(), testbed.Hub))
	s.Nave("init", "--no-deploy")
	rig.Must(s.T, fleet.Start(s.T.Context(), testbed.Hub))
	for _, spoke := range fleet.Spokes() {
		s.Join(spoke)
	}
}

func TestWorkOutlivesEachOrderOfUninstallingAndIsTakenBack(t *testing.T) {
	e := &estate{Scene: fleet.Scene(t)}
	t.Cleanup(func() {
		rig.Must(t, e.Client().Delete(context.WithoutCancel(t.Context()), &v1alpha1.ClusterBundle{ObjectMeta: named("", e.Namespace)}))
	})
	e.apply()
	for _, way := range []struct {
		name string
		take func(*estate)
	}{
		{"the agents: one's CRD first, and all of the other's manifest", removeAgents},
		{"the CRDs under a running hub, the clusters' first", func(e *estate) {
			e.Kubectl("delete", "crd", "spokeclusters.nave.dev")
			e.Kubectl("delete", "--ignore-not-found", "-f", "../../config/crd")
			reinstall(e.Scene)
		}},
		{"the CRDs with the hub stopped, which holds them up", func(e *estate) {
			e.Stop(testbed.Hub)
			e.Kubectl("delete", "--wait=false", "-f", "../../config/crd")
			awaitFindings(e.Scene, "crds Broken CRDTerminating apps.nave.dev")
			reinstall(e.Scene)
		}},
		{"nave-system, every manifest, and nave uninstall for the rest", removeHub},
	} {
		if !t.Run(way.name, func(sub *testing.T) {
			e.T = sub
			defer func() { e.T = t }()
			e.outlives(func() { way.take(e) })
		}) {
			return
		}
	}
}

func removeAgents(e *estate) {
	e.On(eu).Kubectl("delete", "crd", "assignments.nave.dev")
	e.On(eu).Kubectl("delete", "namespace", names.SystemNamespace, "--wait=false")
	startUS := e.Stop(us)
	_, err := e.On(us).In(names.SystemNamespace).TryKubectl(e.Nave("join", us, "--print", "--no-deploy"), "delete", "--wait=false", "-f", "-")
	rig.Must(e.T, rig.Fails(err, `"default" is forbidden`))
	startEU := e.Stop(eu)
	for _, spoke := range fleet.Spokes() {
		e.Join(spoke)
	}
	startEU()
	startUS()
	for i, name := range e.oneOffs {
		spoke := e.On(fleet.Spokes()[i])
		for _, kind := range []string{"Session", "WorkflowRun"} {
			stored := e.AssignmentName(kind, name)
			rig.Await(spoke.In(names.SystemNamespace), stored, func(a *v1alpha1.Assignment) error {
				return rig.Expect(strings.Contains(a.Spec.Record, `"ledger"`), "%s has no ledger", stored)
			})
		}
		spoke.Play(&spoke.Pods(client.MatchingLabels{v1alpha1.LabelRun: name})[0], rig.Exited(0))
		e.AwaitRun(name, v1alpha1.RunSucceeded)
		e.AwaitSession(name, v1alpha1.SessionActive)
	}
}

func removeHub(e *estate) {
	_, err := e.TryNave("", "uninstall")
	rig.Must(e.T, rig.Fails(err, "pass --yes"))
	e.Kubectl("delete", "namespace", names.SystemNamespace, "--wait=false")
	e.In(names.SystemNamespace).Kubectl("delete", "--wait=false", "--ignore-not-found", "-f", "../../config/hub", "-f", "../../config/crd")
	e.Nave("uninstall", "--yes")
	for _, namespace := range []string{names.SystemNamespace, names.Mailbox(eu), names.Mailbox(us)} {
		e.In("").AwaitGone(namespace, &corev1.Namespace{})
	}
	rig.Must(e.T, e.In("").Absent("apps.nave.dev", &apiextensionsv1.CustomResourceDefinition{}),
		rig.Expect(!strings.Contains(e.Kubectl("get", "crds,clusterroles,clusterrolebindings", "-o", "name"), "nave"), "something of nave's is left"))
	awaitFindings(e.Scene, "crds Broken CRDMissing", "rights Broken ObjectMissing", "hub Warning HubUnseen", "gateway Warning GatewayOff",
		"versions NotChecked HubVersionUnknown", "heartbeats NotChecked NotInstalled", "tunnels NotChecked GatewayOff", "authorities NotChecked NoAuthority")
	reinstall(e.Scene)
}

func TestDeletingAHubNamespaceRemovesOnlyNavesOwnObjects(t *testing.T) {
	e := &estate{Scene: fleet.Scene(t)}
	spoke, neighbour := e.On(eu), fleet.Scene(t)
	neighbour.Apply(web(flow.On(eu), "a:1"))
	e.apply()
	e.startOneOffs()
	spoke.Apply(flow.Documents(deployment("theirs", e.Namespace), deployment("adopted", e.Namespace)))
	pvc := "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	e.Apply(flow.Resource("Bundle", "keeper", "placement: "+flow.On(eu), "adopt: Always", flow.List("manifests", deployment("adopted", e.Namespace), pvc)))
	rig.Await[corev1.PersistentVolumeClaim](spoke, "data")
	rig.Await(spoke, "adopted", func(d *appsv1.Deployment) error {
		return rig.Expect(d.Annotations[v1alpha1.AnnotationAdopted] != "", "not adopted yet")
	})
	neighbour.AwaitReady("app/shop")
	next := rig.Get[appsv1.Deployment](neighbour.On(eu), "shop-web")

	e.Kubectl("delete", "namespace", e.Namespace, "--wait=false")
	rig.Eventually(t, func() error {
		var left []string
		for _, pod := range spoke.Pods(nil) {
			left = append(left, pod.Labels["of"])
		}
		return errors.Join(rig.Equal([]string{"adopted", "platform", "theirs"}, left), rig.Equal(
			"configmap/kube-root-ca.crt\npersistentvolumeclaim/data\ndeployment.apps/adopted\ndeployment.apps/platform\ndeployment.apps/theirs\n",
			spoke.Kubectl("get", "configmaps,secrets,services,persistentvolumeclaims,deployments,statefulsets,jobs", "-o", "name")))
	})
	neighbour.On(eu).Untouched(next)
	rig.Must(t, rig.Expect(rig.Get[corev1.Namespace](spoke.In(""), e.Namespace).DeletionTimestamp == nil, "the spoke's namespace is being deleted"))
	e.Kubectl("delete", "clusterbundle", e.Namespace)
}
