//go:build kind

package kind_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/creack/pty"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

// warm returns a scene with a pool on one cluster.
func warm(t testing.TB, cluster string) rig.Scene {
	t.Helper()
	s := fleet.Scene(t)
	s.Apply(flow.Pool(flow.On(cluster), 2, 6, flow.Pods(busybox)))
	s.AwaitReady("workerpool/shells")
	return s
}

func TestAShellPipesExitsAsItsCommandAndLeavesNothingForTheNext(t *testing.T) {
	t.Parallel()
	s := warm(t, canary)
	noise := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	echoed, err := s.TryNave(string(noise), "shell", "--pool", "shells", "--", "tee", "/tmp/left")
	rig.Must(t, err, rig.Expect(echoed == string(noise), "got %d other bytes for %d", len(echoed), len(noise)))

	out, err := s.TryNave("ls /tmp/left /var/run/secrets; echo out; exit 42", "shell")
	rig.Must(t, rig.Equal("out\n", out), rig.Fails(err, "exit status 42", "/tmp/left: No such file", "secrets: No such file"))
	s.AwaitWorkers("shells", v1alpha1.WorkerCounts{Idle: 2})
	rig.Eventually(t, func() error { return rig.Equal("", s.Kubectl("get", "sessions", "-o", "name")) })
	rig.Must(t, rig.Equal(2, len(s.Events("Attach"))))
}

func TestATerminalIsRawFollowsItsSizeAndPassesCtrlC(t *testing.T) {
	t.Parallel()
	s := warm(t, prodA)
	shell, terminal := s.StartNaveInTerminal("shell", "--pool", "shells")

	// The loop is one job. Typed bare, each command is a job of its own, and Ctrl-C is lost on one that has just ended.
	shell.Type("sh -c 'while sleep 0.2; do stty size; done'\n")
	shell.AwaitLine("30 100")
	rig.Must(t, pty.Setsize(terminal, &pty.Winsize{Rows: 40, Cols: 120}))
	shell.AwaitLine("40 120")
	shell.Type("\x03")
	rig.Eventually(t, func() error {
		// The interrupt may take typed-ahead input with it.
		shell.Type("echo $((6 * 7))th\n")
		return rig.Mentions(shell.Printed(), "42th")
	})
	shell.Type("exit 3\n")
	rig.Must(t, rig.Equal(3, shell.AwaitExit()))
}

func TestASessionHasItsFilesAndItsEnvironmentAndExpiryClosesItsStreams(t *testing.T) {
	t.Parallel()
	s := warm(t, prodB)
	const awkward = `it's $(id) "x"`
	spec := []string{fmt.Sprintf("env: [{name: NOTE, value: %q}]", awkward), "files: [{secretName: login, key: config, path: '/tmp/a b/config'}]"}
	s.Apply(flow.Documents("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {config: hunter2}}",
		flow.Session("debug", spec...), flow.Session("refused", "files: [{secretName: login, key: config, path: /proc/config}]")))
	seen := s.Nave("shell", "debug", "--", "sh", "-c", `echo "$NOTE"; stat -c %a "$0"; cat "$0"`, "/tmp/a b/config")
	rig.Must(t, rig.Equal(awkward+"\n600\nhunter2", seen))
	s.AwaitSession("refused", v1alpha1.SessionFailed, "FileRefused", "/proc/config")

	shell := s.StartNave("shell", "debug")
	shell.Type("echo open\n")
	shell.AwaitLine("open")
	s.Kubectl("delete", "secret", "login")
	s.Apply(flow.Session("debug", append(spec, "ttl: 1s")...))
	shell.AwaitLine("the Session has ended", "ttl")
	everything := s.Kubectl("get", "sessions,assignments,events", "-A", "-o", "json")
	rig.Must(t, rig.Equal(1, shell.AwaitExit()), rig.Expect(!strings.Contains(everything, "hunter2") && !strings.Contains(everything, "aHVudGVyMg"), "the file shows"))
}

func TestOnceEndsWithItsTerminalEvenIfTheAgentDiesUnderIt(t *testing.T) {
	s := warm(t, canary)
	s.Apply(flow.Session("debug", "once: true"))
	shell := s.StartNave("shell", "debug")
	shell.Type("echo open\n")
	shell.AwaitLine("open")
	_, err := s.TryNave("", "shell", "debug")
	rig.Must(t, rig.Fails(err, "one terminal only"))

	s.Stop(canary)()
	rig.Must(t, rig.Equal(1, shell.AwaitExit()))
	s.AwaitSession("debug", v1alpha1.SessionExpired, "Disconnected")
	s.AwaitWorkers("shells", v1alpha1.WorkerCounts{Idle: 2})
}

func TestOnlyTheLeaderOfTwoHubsTakesCalls(t *testing.T) {
	s := warm(t, canary)
	system := s.On(testbed.Hub).In("nave-system")
	leader := system.Pods(map[string]string{"nave.dev/leader": "true"})[0]
	system.Kubectl("scale", "deployment/nave-hub", "--replicas=2")
	defer system.Kubectl("scale", "deployment/nave-hub", "--replicas=1")
	system.Kubectl("rollout", "status", "deployment/nave-hub", "--timeout=4m")
	for range 8 {
		rig.Must(t, rig.Mentions(s.Nave("pods"), canary))
	}
	system.Kubectl("delete", "pod", leader.Name)
	rig.Eventually(t, func() error {
		_, err := s.TryNave("", "pods")
		return err
	})
	rig.Must(t, rig.Equal(1, len(system.Pods(map[string]string{"nave.dev/leader": "true"}))))
	// Scaling down then takes the standby.
	system.Kubectl("annotate", "pods", "-l", "nave.dev/leader=true", "controller.kubernetes.io/pod-deletion-cost=1")
}
