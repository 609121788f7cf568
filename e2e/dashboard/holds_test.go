//go:build kind

package dashboard_test

import (
	"context"
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestAResourceSaysWhatHoldsItBackAndAnApproverLetsItIn(t *testing.T) {
	s := fleet.Scene(t)
	settled(s)
	s.ResetAtEnd(prod)
	s.Patch(rig.Get[v1alpha1.SpokeCluster](s, prod), `{"spec": {"requireApproval": true}}`)
	s.Nave("freeze", canary, "--for", "1h", "--reason", "<b>stocktaking</b>")
	t.Cleanup(func() { rig.Must(t, fleet.Nave(context.WithoutCancel(t.Context()), "unfreeze", canary).Run()) })
	s.Apply(flow.App("shop", "{}", flow.Components(flow.Component("web", flow.Pods("web:2")))))
	page, _ := open(t, s)

	page.Use("#attention [data-need=approval] a")
	page.Shows("#holds [data-reason=Frozen]", canary, "frozen until", "<b>stocktaking</b>")
	page.Capture("holds")
	page.Use("#holds .approve")
	page.Shows(".diff .added", "image: web:2")
	page.Shows(".diff header", "on "+prod)
	confirm(page, "is approved for "+prod)
	page.Shows("#approvals", prod, s.AwaitNotReady("app/shop", "Frozen").Approvals[0].By)
	page.Lacks("#holds .approve")
}
