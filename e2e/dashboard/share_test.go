//go:build kind

package dashboard_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/screen"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/names"
)

// manualDeployment has one pod, with the label app=NAME, whose status the test writes.
func manualDeployment(name string) string {
	return flow.Object("apps/v1", "Deployment", name, "spec: {selector: {matchLabels: {app: "+name+"}}, "+
		"template: {metadata: {labels: {app: "+name+", "+testbed.ManualLabel+": 'true'}}, spec: {containers: [{name: main, image: 'api:1'}]}}}")
}

func TestARedCellLeadsAViewerToTheFailingPodAndToNoSecret(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Object("v1", "Secret", "login", "stringData: {password: hunter2}"))
	s.Apply(flow.Resource("Bundle", "orders", "placement: "+flow.On(prod), "select: [{apiVersion: v1, kind: Secret, name: login}]", flow.List("manifests",
		flow.Object("v1", "ConfigMap", "notes", "data: {note: '"+screen.Markup+"'}"),
		manualDeployment("api"),
		flow.Object("v1", "Service", "later, annotations: {nave.dev/wave: '1'}", "spec: {ports: [{port: 80}]}"))))
	pod := s.On(prod).AwaitPendingPod(map[string]string{"app": "api"})
	s.On(prod).Play(pod, rig.Waiting("ErrImagePull", "no such tag"))
	page := visit(t, s, s.Grant("view", s.Namespace))

	page.Use("nav [data-name=resources]")
	page.Use(cell("orders", prod) + "[data-tone=bad]")
	page.Shows("#tree [aria-pressed=true][data-depth='3']", pod.Name, "ImagePullBackOff")
	page.Shows("#inspector", "Pod "+pod.Name, "no such tag")
	page.Shows("#tree [data-name=later]", "not on the cluster")
	page.Use("#tree [data-depth='2']")
	page.Shows("#events", "SuccessfulCreate", pod.Name)
	page.Use("#tree [data-depth='0']")
	page.Shows("#events", "ScalingReplicaSet", "Deployment api", "SuccessfulCreate")
	page.Capture("all-events")

	page.Use("#tree [data-name=notes]")
	page.Use("#inspector [data-name=YAML]")
	page.ShowsAsText("#yaml")
	page.Do(chromedp.Reload())
	page.Shows("#yaml", "kind: ConfigMap")
	page.Capture("yaml")
	page.Use("#tree [data-name=login]")
	page.Shows("#inspector", "shows no Secret")

	// The tree follows the cluster.
	s.On(prod).Play(pod, rig.Running())
	page.Shows("#tree [data-depth='3']", "Running")
	page.Shows("#tree [data-name=later]", "Healthy")

	page.Use(".heading p a")
	page.Shows("#work [data-name=orders]", "Ready")
	page.Shows("#nodes", "needs the role nave-fleet-viewer")
}

// A pod that crashes may look well for a moment, while its Deployment does not. Here a health rule makes that moment last.
func TestThePageGoesOnFromAnOwnerToItsFailingPodAndStaysThere(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Resource("Bundle", "orders", "placement: "+flow.On(prod), "health: [{apiVersion: apps/v1, kind: Deployment, ready: 'false'}]",
		flow.List("manifests", manualDeployment("api"))))
	pod := s.On(prod).AwaitPendingPod(map[string]string{"app": "api"})
	s.On(prod).Play(pod, rig.Running())
	rig.Eventually(t, func() error {
		return rig.Equal("1", s.On(prod).Kubectl("get", "deployment", "api", "-o", "jsonpath={.status.availableReplicas}"))
	})
	page := visit(t, s)
	page.Use("nav [data-name=resources]")
	page.Use(cell("orders", prod) + "[data-tone=busy]")
	page.Shows("#inspector", "Deployment api")

	s.On(prod).Play(pod, rig.Crashing(1))
	page.Shows("#inspector", "Pod "+pod.Name, "exited with code 1")

	s.On(prod).Play(pod, rig.Running())
	page.Shows("#tree [aria-pressed=true][data-depth='3']", "Running")
}

func TestAClustersPageHasItsNodesAndItsWork(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	settled(s)
	var nodes corev1.NodeList
	rig.Must(t, s.On(prod).Client().List(t.Context(), &nodes))
	as := s.Grant("view", s.Namespace)
	s.GrantTo(as, "nave-fleet-viewer", names.Mailbox(prod))
	page := visit(t, s, as)
	page.Run("location.hash = '#/clusters/" + prod + "'")
	page.Shows("#nodes [data-name='"+nodes.Items[0].Name+"']", "Ready")

	page = visit(t, s)
	page.Use("nav [data-name=clusters]")
	page.Use("#clusters [data-name=" + canary + "] a")
	page.Shows("#view", "tier=canary", "Nodes ready", "CPU cores requested")
	page.Shows("#nodes tbody", "Ready", "GiB")
	page.Shows("#work [data-name=shop]", "Ready", "1/1")
	page.Capture("cluster")
	page.Use("#work [data-name=shop] a")
	page.Shows("#tree", "shop-web", "Running")
}

func TestChoosingAnObjectOrATabKeepsTheTreeOnItsPage(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	var manifests []string
	for i := range 52 {
		manifests = append(manifests, flow.Object("v1", "ConfigMap", fmt.Sprintf("notes-%02d", i), "data: {note: short}"))
	}
	s.Apply(flow.Resource("Bundle", "orders", "placement: "+flow.On(prod), flow.List("manifests", manifests...)))
	page := visit(t, s)
	page.Use("nav [data-name=resources]")
	page.Use(cell("orders", prod) + "[data-tone=good]")
	page.Shows("#tree .pager", "1–50 of 52")

	page.Use("#tree [data-turn=on]")
	page.Use("#tree [data-name=notes-51]")
	page.Shows("#inspector", "ConfigMap notes-51")
	page.Shows("#tree .pager", "51–52 of 52")
	page.Use("#inspector [data-name=YAML]")
	page.Shows("#yaml", "name: notes-51")
	page.Shows("#tree .pager", "51–52 of 52")
}
