package apps_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

func TestTheSampleRunsReportsAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(s.Sample("app.yaml"))
	status := s.AwaitReady("app/shop")
	if diff := cmp.Diff(v1alpha1.Summary{Clusters: 2, Ready: 2, Updated: 2}, status.Summary); diff != "" {
		t.Error(diff)
	}
	s.AwaitCondition("app/shop", v1alpha1.ConditionAvailable, metav1.ConditionTrue)
	rig.Must(t, s.On(canary).Absent("shop-web", &appsv1.Deployment{}))

	shop := rig.Get[v1alpha1.App](s, "shop")
	for i, cluster := range []string{prodA, prodB} {
		spoke := s.On(cluster)
		web := rig.Get[appsv1.Deployment](spoke, "shop-web")
		site := rig.Get[corev1.ConfigMap](spoke, web.Spec.Template.Spec.Volumes[0].ConfigMap.Name)
		service, endpoint := rig.Get[corev1.Service](spoke, "shop-web"), componentStatus(shop, "web").Endpoints[i]
		rig.Must(t,
			rig.Replicas(3)(web),
			rig.Replicas(1)(rig.Get[appsv1.Deployment](spoke, "shop-cache")),
			rig.Replicas(1)(rig.Get[appsv1.Deployment](spoke, "shop-worker")),
			spoke.Fetch("shop-web", &policyv1.PodDisruptionBudget{}),
			rig.Mentions(site.Data["index.html"], "Hello from the shop"),
			rig.Expect(len(web.OwnerReferences) == 0, "want no owner reference, got %v", web.OwnerReferences),
			rig.Expect(endpoint.Cluster == cluster && endpoint.Ports[0].NodePort == service.Spec.Ports[0].NodePort,
				"want the endpoint of %s, got %+v", cluster, endpoint))
	}
	web := componentStatus(shop, "web")
	rig.Must(t, rig.Expect(web.Replicas == 6 && web.ReadyReplicas == 6 && web.Ready == metav1.ConditionTrue, "got %+v", web),
		rig.Mentions(s.Kubectl("get", "nave"), "shop", "True", "ready on 2 clusters"))

	s.Kubectl("delete", "app", "shop")
	for _, cluster := range []string{prodA, prodB} {
		left := s.On(cluster).Kubectl("get", "deployments,services,configmaps,pdb", "-l", v1alpha1.LabelApp, "-o", "name")
		rig.Must(t, rig.Expect(left == "", "left on %s: %s", cluster, left), s.Mailbox(cluster).Absent(s.AssignmentName("App", "shop"), &v1alpha1.Assignment{}))
		s.On(cluster).In(names.SystemNamespace).AwaitGone(s.AssignmentName("App", "shop"), &v1alpha1.Assignment{})
	}
	rig.Must(t, rig.Expect(s.Kubectl("get", "controllerrevisions", "-o", "name") == "", "revisions are left"))
}

func TestAnEditedOrDeletedObjectIsRepaired(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", flow.Pods("a:1"), "replicas: 2", "service: {ports: [{port: 80}]}"))))
	s.AwaitReady("app/shop")
	spoke := s.On(canary)

	spoke.Kubectl("set", "image", "deployment/shop-web", "main=other:1")
	rig.Await(spoke, "shop-web", rig.Image("a:1"))
	spoke.Kubectl("scale", "deployment/shop-web", "--replicas=5")
	stripped := rig.Await(spoke, "shop-web", rig.Replicas(2))

	spoke.Patch(stripped, `{"metadata":{"labels":null,"annotations":null}}`)
	rig.Await(spoke, "shop-web", func(d *appsv1.Deployment) error {
		return rig.Expect(d.Labels[v1alpha1.LabelOwner] != "" && d.UID == stripped.UID, "want the labels back, got %v", d.Labels)
	})

	service := rig.Get[corev1.Service](spoke, "shop-web")
	spoke.Delete(service)
	rig.Await(spoke, "shop-web", func(again *corev1.Service) error {
		return rig.Expect(again.UID != service.UID, "the old Service is still there")
	})
	s.AwaitReady("app/shop")
}

func TestADependentWaitsToBeCreatedAndToBeUpdated(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(canary)
	shop := func(version, count string) string {
		return flow.App("shop", flow.On(canary), flow.Components(
			flow.Component("web", flow.Pods("web:"+version), "dependsOn: [db]", "replicas: "+count),
			flow.Component("db", flow.ManualPods("db:"+version))))
	}
	webWaits := func(shop *v1alpha1.App) error {
		return rig.Mentions(componentStatus(shop, "web").Message, "waiting for db")
	}

	s.Apply(shop("1", "1"))
	rig.Await(s, "shop", webWaits)
	rig.Must(t, spoke.Absent("shop-web", &appsv1.Deployment{}))
	spoke.Play(spoke.AwaitPendingPod(rig.Of("db")), rig.Running())
	s.AwaitReady("app/shop")

	s.Apply(shop("2", "3"))
	rig.Await(s, "shop", webWaits)
	rig.Await(spoke, "shop-web", rig.Replicas(3), rig.Image("web:1"))
	spoke.Play(spoke.AwaitPendingPod(rig.Of("db")), rig.Running())
	s.AwaitReady("app/shop")
	rig.Await(spoke, "shop-web", rig.Replicas(3), rig.Image("web:2"))
}

func TestARelabelledClusterGetsAndLosesItsShare(t *testing.T) {
	s := fleet.Scene(t)
	s.Apply(s.Sample("app.yaml"))
	s.AwaitReady("app/shop")
	cluster := rig.Get[v1alpha1.SpokeCluster](s, canary)

	s.Patch(cluster, `{"metadata":{"labels":{"tier":"prod"}}}`)
	for _, name := range fleet.Spokes() {
		rig.Await(s.On(name), "shop-web", rig.Replicas(2))
	}
	s.Patch(cluster, `{"metadata":{"labels":{"tier":"canary"}}}`)
	s.On(canary).AwaitGone("shop-web", &appsv1.Deployment{})
	rig.Must(t, rig.Replicas(3)(rig.Get[appsv1.Deployment](s.On(prodA), "shop-web")), rig.Replicas(3)(rig.Get[appsv1.Deployment](s.On(prodB), "shop-web")))
}

func TestASettledFleetWritesOnlyLeasesAndARestartRewritesNothing(t *testing.T) {
	s := fleet.Scene(t)
	s.Apply(s.Sample("app.yaml"))
	s.Apply("{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: value}}")
	s.Apply(flow.App("keyed", "{}", flow.Components(flow.Component("job", "type: Job", flow.Pods("a:1", "envFrom: [{secretRef: {name: key}}]")))))
	s.AwaitReady("app/shop")
	s.AwaitReady("app/keyed")

	// heartbeats waits for two of them a second, and returns all else that was written meanwhile.
	heartbeats := func(count int, meanwhile func()) (others []rig.Write) {
		since := map[string]func() []rig.Write{}
		for _, cluster := range fleet.Clusters() {
			since[cluster] = s.On(cluster).Writes()
		}
		meanwhile()
		isLease := func(w rig.Write) bool { return w.ObjectRef.Resource == "leases" }
		s.AwaitHeartbeats(prodA, count)
		for _, writes := range since {
			others = append(others, slices.DeleteFunc(writes(), isLease)...)
		}
		return others
	}
	// What earlier tests deleted may still be going, and a busy cluster holds its new capacity back for up to 11 s.
	rig.Eventually(t, func() error {
		writes := heartbeats(28, func() {})
		return rig.Expect(len(writes) == 0, "a settled fleet wrote %+v", writes)
	})

	writes := heartbeats(8, func() {
		s.Stop(testbed.Hub)()
		s.Stop(prodA)()
	})
	var failures []error
	for _, write := range slices.DeleteFunc(writes, rig.Write.DryRun) {
		// A tunnel takes a token and its review, neither of which is stored. The testbed's gateway has a new port.
		if ref := write.ObjectRef; ref.Subresource != "token" && ref.Resource != "tokenreviews" && ref.Name != tunnel.Gateway {
			failures = append(failures, errors.New("after a restart, "+write.UserAgent+" wrote "+write.RequestURI))
		}
	}
	rig.Must(t, failures...)
}
