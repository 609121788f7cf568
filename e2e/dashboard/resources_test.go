//go:build kind

package dashboard_test

import (
	"testing"

	"github.com/chromedp/chromedp/kb"
	appsv1 "k8s.io/api/apps/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/screen"
)

func TestAChangeIsFollowedFromTheGridThroughItsErrorItsApprovalAndItsUndo(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	page, _ := open(t, s)
	page.Type("2")
	page.Shows(".empty", "No resources in the namespace "+s.Namespace)
	page.Capture("empty")
	first := settled(s)
	invalid := "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: '" + screen.Markup + "'}, rules: [{verbs: []}]}"
	s.Apply(flow.Resource("Bundle", "site", "placement: "+flow.On(canary), flow.List("manifests", invalid)))
	page.Shows(cell("shop", prod), "Ready", "1/1")
	page.Shows(cell("site", prod), "site is not on "+prod)

	s.Apply(shop(flow.ManualPods("web:2")))
	pod := s.On(canary).AwaitPendingPod(rig.Of("web"))
	s.On(canary).Play(pod, rig.Waiting("CreateContainerConfigError", screen.Markup))
	page.Shows(cell("shop", canary), "Failed")
	page.Shows(cell("shop", prod), "Earlier revision")
	page.Type("/shop" + kb.Escape)
	page.Lacks("#grid [data-name=site]")
	page.Type("j" + kb.ArrowRight)
	page.ShowsAsText("#readout")
	page.Capture("grid")
	page.Type("\r")
	page.ShowsAsText("#inspector")
	page.Use(".back")
	page.ShowsAsText("#shares [data-name=" + canary + "]")
	page.Shows("#shares [data-name="+prod+"] .message", "runs 1 of 1 web")
	page.Capture("resource-failing")

	s.On(canary).Play(pod, rig.Running())
	page.Shows("#rollout [data-name=prod]", "Awaiting approval")
	page.Shows("#components", "Ready", "2/2", "an earlier revision runs on "+prod)
	page.Capture("resource")
	page.Use(".approve")
	page.Shows("dialog", rig.Get[v1alpha1.App](s, "shop").Status.Revision)
	s.Apply(shop(flow.Pods("web:3")))
	page.Use("dialog .confirm")
	page.Shows("dialog [role=alert]", "nothing was approved")
	page.Capture("refusal")
	page.Type(kb.Escape)
	page.Lacks("dialog")
	third := rig.Get[v1alpha1.App](s, "shop")
	rig.Must(t, rig.Equal("", third.Annotations[v1alpha1.AnnotationApproved]))
	page.Shows("#rollout", third.Status.Revision, "Awaiting approval")
	page.Use(".approve")
	page.Use("dialog .confirm")
	page.Shows("dialog", "is approved for the stage prod")
	page.Use("dialog .close")
	rig.Await(s.On(prod), "shop-web", rig.Image("web:3"))
	page.Shows(".title", "Ready")

	page.Use(".undo")
	page.Shows("dialog option:checked", first)
	page.Capture("undo")
	page.Type(kb.Escape)
	page.Lacks("dialog")
	rig.Must(t, rig.Equal("", rig.Get[v1alpha1.App](s, "shop").Annotations[v1alpha1.AnnotationUndo]))
	page.Use(".undo")
	page.Use("dialog .confirm")
	rig.Await[appsv1.Deployment](s.On(prod), "shop-web", rig.Image("web:1"))
	page.Shows("#revisions", "undone")
	page.Shows("#components", "Ready", "2/2", "an earlier revision runs on "+canary+", "+prod)
	page.Use("dialog .close")

	page.Lacks("dialog")
	page.Barred(".restart", "undone or rolled back")
	page.Capture("undone")
	page.Type("2")
	page.Use("#grid [data-name=site] a")
	page.ShowsAsText("#objects .name")
	page.Shows("#objects", "Failed", "verbs")
	page.Shows("#shares [data-name="+prod+"]", "Not chosen", "is not in placement.clusters")
	page.Capture("bundle")
	s.Kubectl("delete", "bundle", "site")
	page.Shows(".empty", "is not here")
}

func TestAViewerOfOneNamespaceIsToldWhatIsWithheldAndWhyActionsAreDisabled(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Kubectl("create", "rolebinding", "viewer", "--clusterrole=view", "--user=viewer")
	settled(s)
	s.Apply(flow.Documents(shop(flow.Pods("web:2")), flow.Pool(flow.On(prod), 1, 2, flow.Pods("shell:1")), diamond(), flow.Run("one"), flow.Session("debug")))
	page, _ := open(t, s, "--as=viewer")

	page.Shows("#attention [data-need=approval]", "shop")
	page.Type("2")
	page.Shows(cell("shop", prod), "Earlier revision")
	page.Shows(".notice", "you may not list and watch them: ClusterBundles")
	page.Capture("viewer-grid")
	page.Use("#grid [data-name=shop] a")
	page.Shows("#shares", prod, "runs ")
	for _, action := range []string{".approve", ".pause", ".restart", ".undo"} {
		page.Barred(action, "You may not patch apps in the namespace "+s.Namespace)
	}
	page.Run("document.querySelector('.undo').focus()")
	page.Type("\r")
	page.Capture("viewer-resource")
	rig.Must(t, rig.Equal(0, page.Count("dialog")))

	page.Type("1")
	page.Shows(".empty", "You may not see the clusters")
	page.Type("3")
	page.Barred(".run", "may not create workflowruns")
	page.Use("#runs [data-name=one] a")
	page.Shows("#graph", "those of the Workflow as it is now")
	page.Shows("#graph path[data-from=lint][data-to=publish]")
	page.Type("4")
	page.Barred(".pool .open", "may not create sessions")
	page.Barred(".attach", "may not create serviceaccounts/token for nave-exec")
	page.Barred(".end", "may not delete sessions")
	page.Run("document.querySelector('.attach').focus()")
	page.Capture("viewer-pools")
	page.Type("5")
	page.Shows(".chart", "App/"+s.Namespace+"/shop")
}
