//go:build kind

package dashboard_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/screen"
)

func TestApproveUndoAndHistoryShowTheDiffAndTheLastGoodRevisionButNoSecret(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	version := func(image, password string) string {
		// One edit at a time would make a revision in between.
		secret := "login-" + password[:3]
		s.Apply(flow.Object("v1", "Secret", secret, "stringData: {password: "+password+"}"))
		return shop(flow.Pods(image, "envFrom: [{secretRef: {name: "+secret+"}}]"))
	}
	s.Apply(version("web:1", "old-hunter2"))
	s.AwaitNotReady("app/shop", "approve")
	s.Nave("rollout", "approve", "app/shop")
	good := s.AwaitReady("app/shop").Revision
	s.Apply(version("web:2", "new-hunter3"))
	page, _ := open(t, s)
	showsDiff := func(removed, added string) {
		t.Helper()
		page.Shows(".diff .removed", removed)
		page.Shows(".diff .added", added, "password: (hidden")
		shown := screen.Read[string](page, "document.body.textContent")
		for _, password := range []string{"old-hunter2", "new-hunter3"} {
			encoded := base64.StdEncoding.EncodeToString([]byte(password))
			rig.Must(t, rig.Expect(!strings.Contains(shown, password) && !strings.Contains(shown, encoded), "the page shows %s", password))
		}
	}
	closeDialog := func() {
		page.Type(kb.Escape)
		page.Lacks("dialog")
	}

	page.Use("#attention [data-need=approval] a")
	page.Shows("#revisions [data-name='"+good+"']", "last good")
	page.Use(".approve")
	showsDiff("image: web:1", "image: web:2")
	page.Shows(".diff header", good+"last good", "on "+prod)
	page.Capture("approve-diff")
	closeDialog()

	page.Use(".undo")
	showsDiff("image: web:2", "image: web:1")
	page.Shows("dialog option:checked", good, "last good")
	page.Shows(".diff header", "on "+canary)
	rig.Must(t, rig.Equal(1, page.Count(".diff header")))
	page.Capture("undo-diff")
	closeDialog()

	page.Barred("#revisions [data-name='"+good+"'] .compare", "No earlier revision")
	page.Use("#revisions .compare")
	showsDiff("image: web:1", "image: web:2")
	page.Shows(".diff header", canary+", "+prod)
	page.Capture("history-diff")
	closeDialog()

	page.Use(".approve")
	confirm(page, "is approved")
	page.Shows("#revisions [data-name='"+good+"']", "good before")
}

func TestARolloutIsPausedResumedAndRestartedFromItsPage(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	app := func(image string) string {
		return flow.App("shop", flow.On(prod), flow.Components(flow.Component("web", flow.Pods(image)), flow.Component("cache", flow.Pods("cache:1"))))
	}
	s.Apply(app("web:1"))
	s.AwaitReady("app/shop")
	page, _ := open(t, s)
	page.Type("2")
	page.Use("#grid [data-name=shop] a")
	page.Barred(".undo", "no earlier revision")
	page.Use(".pause")
	confirm(page, "app/shop is paused")

	s.Apply(app("web:2"))
	s.AwaitNotReady("app/shop", "Paused: ")
	page.Shows(".title", "Paused")
	page.Shows("#components", "Ready", "1/1")
	status := s.Nave("status")
	rig.Must(t, rig.Mentions(status, "Paused"), rig.Expect(!strings.Contains(status, "Progressing"), "got %s", status))
	page.Capture("paused")
	page.Use(".resume")
	page.Shows(".diff .added", "image: web:2")
	confirm(page, "app/shop is resumed")
	rig.Await(s.On(prod), "shop-web", rig.Image("web:2"))
	resumed := s.AwaitReady("app/shop").Revision

	page.Use(".restart")
	page.Shows("dialog select", "cache")
	page.Run("document.querySelector('dialog select').focus()")
	page.Type("c")
	page.Capture("restart")
	confirm(page, "is restarting as revision")
	restarted := rig.Get[v1alpha1.App](s, "shop")
	rig.Must(t, rig.Expect(restarted.Status.Revision != resumed && restarted.Annotations[v1alpha1.AnnotationRestart+".cache"] != "", "got %+v", restarted))
}
