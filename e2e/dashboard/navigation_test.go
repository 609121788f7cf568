//go:build kind

package dashboard_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/screen"
)

func app(name, template string) string {
	return flow.App(name, flow.On(prod), flow.Components(flow.Component(name, template)))
}

func TestTheFirstScreenShowsWhatHasFailedAwaitsApprovalOrIsStuckAndFiltersMatchStates(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	settled(s)
	page, _ := open(t, s)
	page.Shows(".empty", "Nothing needs attention", "1 resource")
	page.Capture("calm")
	s.Apply(flow.Documents(shop(flow.Pods("web:2")), app("broken", flow.ManualPods("api:1")), app("slow", flow.ManualPods("api:1")), app("fine", flow.Pods("api:1"))))
	s.On(prod).Play(s.On(prod).AwaitPendingPod(rig.Of("broken")), rig.Waiting("CreateContainerConfigError", screen.Markup))
	s.AwaitReady("app/fine")
	s.AwaitNotReady("app/slow", "0 of 1")
	page.Shows("#attention [data-name=broken][data-need=failed] [data-cluster]", prod)
	page.ShowsAsText("#attention [data-name=broken]")
	page.Shows("#attention [data-name=shop][data-need=approval]", "the stage prod")
	rig.Must(t, rig.Equal(2, page.Count("#attention tbody tr")))

	page.Run("{ const now = Date.now; Date.now = () => now() + 11 * 60_000 }")
	page.Shows("#attention [data-name=slow][data-need=stuck]", "Stuck", prod, "0 of 1")
	page.Shows("nav [data-name=attention]", "3")
	page.Capture("attention")
	only := func(list string, names ...string) {
		t.Helper()
		read := fmt.Sprintf("[...document.querySelectorAll('%s tbody tr')].map((row) => row.dataset.name)", list)
		rig.Eventually(t, func() error { return rig.Equal(names, screen.Read[[]string](page, read)) })
	}
	page.Use("#needs [data-name=approval]")
	only("#attention", "shop")
	page.Use("#needs [data-name=approval]")
	page.Type("/stuck" + kb.Escape)
	only("#attention", "slow")

	for filter, want := range map[string]string{"failed": "broken", "degraded": "broken", "ready": "fine", "awaiting approval": "shop", "AwaitingApproval": "shop"} {
		page.Type("0")
		page.Shows("#attention")
		page.Type("2")
		page.Shows("#grid")
		page.Type("/" + filter + kb.Escape)
		only("#grid", want)
	}
	page.Run("location.assign('#/resources?clusters=failed')")
	page.Shows(cell("broken", prod), "Failed")
	page.Lacks(cell("shop", canary))
}

func TestBackAndReloadKeepTheFilterAndThePage(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	var monitors []string
	for i := range 22 {
		monitors = append(monitors, flow.Resource("Monitor", fmt.Sprint("watch-", i), "placement: "+flow.On("nowhere"), "selector: {}"))
	}
	s.Apply(flow.Documents(append(monitors, app("other", flow.Pods("api:1")))...))
	page := visit(t, s)
	page.Type("2")
	page.Shows(".pager", "of 23")
	page.Type("/watch" + kb.Escape + "]")
	kept := func() {
		t.Helper()
		page.Shows(".pager", "21–22 of 22")
		rig.Must(t, rig.Equal("watch", screen.Read[string](page, "document.querySelector('main input').value")))
	}
	kept()
	page.Do(chromedp.Reload())
	kept()
	page.Use("#grid tbody th a")
	page.Shows("h1", "watch-")
	page.Run("history.back()")
	kept()
	page.Use("#grid tbody th a")
	page.Use(".back")
	kept()
	page.Type("/" + kb.End + "-")
	page.Shows(".pager", "1–20 of 22")
}

func TestTheNamespaceIsSwitchedByAListOrByNameAndKeptInTheAddress(t *testing.T) {
	t.Parallel()
	s, other := fleet.Scene(t), fleet.Scene(t)
	s.Apply(app("here", flow.Pods("api:1")))
	other.Apply(app("there", flow.Pods("api:1")))
	page := visit(t, s)
	page.Type("2")
	page.Shows("#grid [data-name=here]")
	page.Type("n")
	page.Shows(".options", "All namespaces", s.Namespace, other.Namespace)
	page.Capture("namespaces")
	page.Use(".options [data-name='" + other.Namespace + "']")
	page.Shows("#grid [data-name=there]")
	page.Lacks("#grid [data-name=here]")
	page.Do(chromedp.Reload())
	page.Shows("#grid [data-name=there]")
	page.Type("5")
	page.Shows("#usage", "App/"+other.Namespace+"/there")
	page.Run("history.go(-2)")
	page.Shows("#grid [data-name=here]")
	page.Use("#namespace")
	page.Use(".options [data-name='*']")
	page.Shows("#namespace", "All namespaces")
	page.Shows(".heading", "in all namespaces")

	for _, scene := range []rig.Scene{s, other} {
		scene.Kubectl("create", "rolebinding", "tenant", "--clusterrole=edit", "--user=tenant")
	}
	tenant := visit(t, s, "--as=tenant")
	tenant.Type("2n")
	tenant.Shows("dialog", "You may not list namespaces")
	tenant.Type(other.Namespace + "\r")
	tenant.Use("#grid [data-name=there] a")
	tenant.Use(".pause")
	confirm(tenant, "app/there is paused")
	tenant.Type("n")
	tenant.Shows(".options", s.Namespace, other.Namespace)
	tenant.Capture("namespaces-tenant")

	locked := visit(t, s, "--lock-namespace")
	locked.Run("location.search = 'namespace=" + other.Namespace + "'")
	locked.Shows(".empty", "shows "+s.Namespace+" only")
}
