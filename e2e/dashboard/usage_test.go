//go:build kind

package dashboard_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/screen"
)

// It runs alone, since its pods take much of the fleet.
func TestUsageHasExactFiguresAndTheCommandsCSV(t *testing.T) {
	s := fleet.Scene(t)
	s.Apply(flow.App("shop", "{}", flow.Components(flow.Component("web", flow.Pods("web:1", "resources: {requests: {cpu: 5003m, memory: 1000000001}}")))))
	s.Kubectl("label", "app", "shop", "team=1e5")
	page, folder := visit(t, s), t.TempDir()
	page.Type("5")
	page.Shows(".figures", "10.006", "2,000,000,002 bytes")
	page.Type("/team\r")
	page.Shows("#usage [data-name='1e5']", "10.006", "2,000,000,002 bytes")
	page.Do(chromedp.Reload())
	page.Shows("#usage [data-name='1e5']")
	rig.Must(t, rig.Equal("team", screen.Read[string](page, "document.querySelector('.choices input').value")))
	page.Capture("usage")

	_, err := chromedp.Call(page, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: folder})
	rig.Must(t, err)
	page.Use("#csv")
	printed := s.Nave("usage", "--by", "label=team", "-o", "csv")
	rig.Eventually(t, func() error {
		saved, err := os.ReadFile(filepath.Join(folder, "nave-usage-"+s.Namespace+"-by-label-team.csv"))
		return errors.Join(err, rig.Equal(printed, string(saved)), rig.Mentions(string(saved), "'1e5,false,2,10.006,2000000002"))
	})
}

func TestUsageFollowsAChangeAndCountsWhatAMonitorCoversOnce(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	page, _ := open(t, s)
	page.Type("5")
	page.Shows(".empty", "Nothing is reserved")
	settled(s)
	page.Shows(".figures", "CPU cores1 ", "Memory2 GiB")
	s.Apply(flow.Resource("Monitor", "all", "placement: {}", "selector: {}"))
	s.AwaitReady("monitor/all")
	s.Nave("scale", "app/shop", "--replicas", "3")
	page.Shows(".figures", "CPU cores3 ", "Memory6 GiB", "Pods6 ")

	s.Kubectl("label", "app", "shop", "team=checkout")
	page.Type("/team\r")
	page.Shows(".chart [data-name=checkout]", "6 GiB", "100%")
	page.Type(screen.Markup + "\r")
	page.ShowsAsText("[role=alert]")
	page.Type(kb.Escape + "2")
	page.Shows(cell("all", prod), "Ready", "3/3")
}
