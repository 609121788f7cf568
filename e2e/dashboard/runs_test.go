//go:build kind

package dashboard_test

import (
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/screen"
)

// diamond returns a Workflow whose first step lasts until the test ends it.
func diamond() string {
	const instant = "container: {image: 'step:1'}"
	return flow.Workflow(flow.On(prod), []string{
		flow.Component("fetch", flow.ManualPods("step:1")),
		flow.Component("count", "dependsOn: [fetch]", instant),
		flow.Component("lint", "dependsOn: [fetch]", flow.ManualPods("step:1")),
		flow.Component("publish", "dependsOn: [count, lint]", instant),
	}, flow.List("finally", flow.Component("notify", instant)))
}

func TestARunIsAGraphOfItsOwnStepsAndAPoolGivesASession(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	page, _ := open(t, s)
	page.Type("3")
	page.Shows(".empty", "No runs yet")
	s.Apply(flow.Documents(diamond(), flow.Run("one")))
	page.Shows("#runs [data-name=one]", "Running", prod)
	page.Shows("#workflows [data-name=flow]", "Ready")
	page.Capture("runs")

	s.Apply(flow.Workflow("{}", []string{flow.Component("other", "container: {image: 'step:2'}")}))
	page.Use("#runs [data-name=one] a")
	page.Shows(".step[data-name=fetch]", "Running")
	rig.Must(t, rig.Equal(4, page.Count("#graph path[data-from]")), rig.Equal(2, page.Count("#graph path[data-to=publish]")))
	end := func(step string, code int32, outputs string) {
		exit := rig.Exited(code)
		exit.State.Terminated.Message = outputs
		s.On(prod).Play(s.On(prod).AwaitPendingPod(map[string]string{v1alpha1.LabelStep: step}), exit)
	}
	end("fetch", 0, "title="+screen.Markup)
	page.Shows(".step[data-name=count]", "Succeeded")
	end("lint", 3, "")
	page.Shows(".title", "Failed")
	page.Shows("#step", "lint", "code 3")
	page.Shows(".step[data-name=publish]", "Skipped")
	page.Use(".step[data-name=fetch]")
	page.ShowsAsText(".outputs")
	page.Capture("run")

	page.Type("4")
	page.Shows(".empty", "No pools yet")
	s.Apply(flow.Documents(flow.Pool("{}", 2, 5, flow.Pods("shell:1")), flow.Session("debug")))
	page.Shows(".counts [data-name=claimed]", "1")
	page.Shows("#sessions [data-name=debug]", "Active")
	page.Capture("pools")
	page.Use("#sessions [data-name=debug] .end")
	page.Use("dialog .confirm")
	page.Use("dialog .close")
	s.AwaitGone("debug", &v1alpha1.Session{})
	page.Shows("#sessions", "No Sessions")
	page.Use(".pool .open")
	page.Tab("/terminal/#/v1/namespaces/"+s.Namespace+"/sessions/shells-shell-").Shows("#session", "shells-shell-")
}
