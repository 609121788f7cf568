//go:build kind

package dashboard_test

import (
	"strings"
	"testing"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/screen"
	"nave.dev/nave/hack/testbed"
)

var tokyo = time.FixedZone("JST", 9*60*60)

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
	terminal := page.Tab("/terminal/#/v1/namespaces/" + s.Namespace + "/sessions/shells-shell-")
	terminal.Shows("#session", "shells-shell-")
	terminal.Shows("#expiry", "Expires in")
	terminal.Use("#end")
	terminal.Use("#confirm")
	page.Shows("#sessions", "No Sessions")
}

func TestATerminalShowsItsLocalExpiryAndEndsItsSession(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Documents(flow.Pool(flow.On(canary), 1, 2, flow.Pods("shell:1")), flow.Session("debug", "ttl: 30m")))
	expires := s.AwaitSession("debug", v1alpha1.SessionActive).Status.ExpiresAt
	page := screen.Open(t, s.StartNave("shell", "debug", "--web").AwaitLine("http://"))
	page.MoveTo("Asia/Tokyo")
	page.Shows("#expiry", "Expires in 2", expires.In(tokyo).Format("15:04"))
	shared := screen.Open(t, strings.TrimSpace(s.Nave("shell", "debug", "--share", "--link-ttl=15m")))
	shared.Shows("#expiry", "Expires in 1")
	rig.Must(t, rig.Equal(1, shared.Count("#end[hidden]")))
	page.Use("#end")
	page.Capture("terminal-end")
	page.Use("#keep")
	s.AwaitSession("debug", v1alpha1.SessionActive)
	page.Use("#end")
	page.Use("#confirm")
	page.Shows("#state", "The Session has ended")
	s.AwaitGone("debug", &v1alpha1.Session{})
}

func TestARunIsStartedWithItsParametersAndItsLogHasColour(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Workflow("{}", []string{flow.Component("fetch", flow.ManualPods("step:1"))}, "parameters: [{name: day}, {name: depth, default: '3'}]"))
	page, _ := open(t, s)
	page.Type("3")
	page.Use("#workflows .run")
	page.Shows("dialog", "day", "depth")
	page.Use("dialog .confirm")
	page.Shows("dialog [role=alert]", "day")
	page.Use("dialog [name=day]")
	page.Type("monday")
	page.Use("dialog [list]")
	page.Type(prod)
	page.Capture("run-form")
	page.Use("dialog .confirm")
	page.Shows(".step[data-name=fetch]", "Running")
	name := screen.Read[string](page, "document.querySelector('h1').textContent")
	run := rig.Get[v1alpha1.WorkflowRun](s, name)
	rig.Must(t, rig.Equal(map[string]string{"day": "monday"}, run.Spec.Parameters), rig.Equal(prod, run.Status.Cluster))

	s.On(prod).Play(s.On(prod).AwaitPendingPod(map[string]string{v1alpha1.LabelStep: "fetch"}), rig.Exited(3))
	s.AwaitRun(name, v1alpha1.RunFailed)
	// A simulated node has no log, so the test gives the status the end of one.
	s.Kubectl("patch", "workflowrun", name, "--subresource=status", "--type=json", "-p",
		`[{"op": "add", "path": "/status/steps/0/log", "value": "\u001b[32mok\u001b[0m \u001b[34minfo\u001b[0m \u001b[1;31m`+screen.Markup+`\u001b[0m plain"}]`)
	page.ShowsAsText(".log .fg.bold")
	page.Shows(".log .line", "ok info "+screen.Markup+" plain")
	const colours = "new Set([...document.querySelectorAll('.log .coloured, .log .fg')].map((each) => getComputedStyle(each).color)).size"
	rig.Must(t, rig.Equal(4, screen.Read[int](page, colours)))
	page.Capture("log-colour")
	page.Type("0")
	page.Shows("#attention [data-name="+name+"]", "Failed", prod)
}

// It runs alone, since only a stopped hub keeps a run as it was created.
func TestARunThatHasJustStartedShowsItsWorkflowsSteps(t *testing.T) {
	s := fleet.Scene(t)
	page, _ := open(t, s)
	start := s.Stop(testbed.Hub)
	s.Apply(flow.Documents(diamond(), flow.Run("one")))
	page.Type("3")
	page.Use("#runs [data-name=one] a")
	page.Shows("#graph path[data-from=lint][data-to=publish]")
	rig.Must(t, rig.Equal(0, page.Count("#graph .notice")))
	start()
	page.Shows(".step[data-name=fetch]", "Running")
	rig.Must(t, rig.Equal(0, page.Count("#graph .notice")))
}

func TestTheTimesInTheHubsMessagesAreLocal(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.App("shop", flow.On(prod), "rollout: {stages: [{name: all, soak: 1h}]}", flow.Components(flow.Component("web", flow.Pods("web:1")))))
	end := s.AwaitNotReady("app/shop", "soaking until").Rollout.Stages[0].SoakStartedAt.Add(time.Hour)
	page := visit(t, s)
	page.MoveTo("Asia/Tokyo")
	page.Run("location.assign('#/resources/App/" + s.Namespace + "/shop')")
	page.Shows("#rollout", "Soaking until", end.In(tokyo).Format("15:04:05")+" GMT+9")
}
