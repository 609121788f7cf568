//go:build kind

package kind_test

import (
	"fmt"
	"syscall"
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/screen"
)

func TestTheDashboardFollowsAStepsLogAndOpensATerminal(t *testing.T) {
	t.Parallel()
	s := warm(t, prodA)
	// The step outlives its last line, since some releases of containerd lose what they have not read when a container exits.
	talk := fmt.Sprintf("printf '\\033[31m%%s\\033[0m\\n' '%s'; until [ -e /tmp/go ]; do sleep 0.2; done; seq 5000; echo the end; until [ -e /tmp/end ]; do sleep 0.2; done", screen.Markup)
	s.Apply(flow.Documents(flow.Workflow(flow.On(prodA), []string{cold("talk", talk), pooled("after", "echo from a worker", "dependsOn: [talk]")}), flow.Run("one")))
	ui := s.StartNave("ui")
	page := screen.Open(t, ui.AwaitLine("http://"))

	page.Use("nav a[href='#/runs']")
	page.Use("#runs [data-name=one] a")
	page.Use(".step[data-name=talk]")
	page.ShowsAsText(".log .fg")
	page.Capture("log")
	spoke := s.On(prodA)
	pod := spoke.Pods(map[string]string{v1alpha1.LabelStep: "talk"})[0].Name
	spoke.Kubectl("exec", pod, "--", "touch", "/tmp/go")
	page.Shows(".log", "the end", "The last 1,000 lines")
	// The container may end before the exec does.
	_, _ = spoke.TryKubectl("", "exec", pod, "--", "touch", "/tmp/end")
	s.AwaitRun("one", v1alpha1.RunSucceeded)
	rig.Must(t, rig.Equal(1000, page.Count(".log .line")))
	page.Use(".step[data-name=after]")
	page.Shows(".log", "from a worker")

	page.Type("4")
	page.Use(".pool .open")
	terminal := page.Tab("/terminal/")
	terminal.Shows(".xterm-rows", "#")
	terminal.Use(".xterm-helper-textarea")
	terminal.Type("echo answer-$((6 * 7))\r")
	terminal.Shows(".xterm-rows", "answer-42")

	rig.Must(t, ui.Process.Signal(syscall.SIGINT), rig.Equal(0, ui.AwaitExit()))
	terminal.Shows("#state[data-tone=bad]")
	s.AwaitWorkers("shells", v1alpha1.WorkerCounts{Idle: 2})
}

func TestTheFirstScreenLeadsToACrashLoopsLogAndToAFailedPullsEvent(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	// The container outlives its line, since some releases of containerd lose what they have not read when a container exits.
	s.Apply(flow.Documents(
		flow.App("orders", flow.On(prodA), flow.Components(flow.Component("api", running(`printf '\033[31mfatal\033[0m: DATABASE_URL is not set\n'; sleep 1; exit 1`)))),
		flow.App("shop", flow.On(prodB), flow.Components(flow.Component("web", "template: {spec: {containers: [{name: main, image: 'localhost:1/shop:missing'}]}}")))))
	page := screen.Open(t, s.StartNave("ui", s.Grant("view", s.Namespace)).AwaitLine("http://"))

	page.Shows("#attention [data-name=orders]", "CrashLoopBackOff")
	page.Shows("#attention [data-name=shop]", "ImagePullBackOff")
	page.Capture("attention")
	page.Use("#attention [data-name=orders] [data-cluster=" + prodA + "]")
	page.Shows("#inspector", "Pod orders-api-", "exited with code 1")
	page.Shows("#inspector .log", "fatal: DATABASE_URL is not set")
	page.Capture("crash-loop")

	page.Run("history.back()")
	page.Use("#attention [data-name=shop] [data-cluster=" + prodB + "]")
	page.Shows("#inspector", "Pod shop-web-")
	page.Shows("#events", `Failed to pull image "localhost:1/shop:missing"`)
	page.Prefer("dark")
	page.Capture("failed-pull")
}

// In a crash loop, the kubelet often has no log from before the restart, or is removing it. So this container crashes only once.
func TestTheDashboardShowsTheLogFromBeforeARestart(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	// /dev/shm belongs to the pod, and so outlasts the container.
	s.Apply(flow.App("cart", flow.On(prodA), flow.Components(flow.Component("api",
		running("if mkdir /dev/shm/ran; then echo first life; sleep 2; exit 1; fi; echo second life; sleep 3600")))))
	page := screen.Open(t, s.StartNave("ui").AwaitLine("http://"))

	page.Use("nav [data-name=resources]")
	page.Run(fmt.Sprintf("location.hash = '#/resources/App/%s/cart/%s'", s.Namespace, prodA))
	page.Shows("[data-depth='3']", "1/1", "1 restart")
	page.Use("[data-depth='3']")
	page.Use("#inspector [data-name=Log]")
	page.Shows("#inspector .log", "second life")
	page.Run("document.querySelector('#previous').click()")
	page.Shows(".log[aria-label$='last restart']", "first life")
}
