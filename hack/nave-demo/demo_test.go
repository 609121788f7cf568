package main

import (
	"bufio"
	"context"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nave.dev/nave/hack/testbed"
)

const asMainVariable = "DEMO_TEST_AS_MAIN"

// TestMain lets the tests run this binary as nave-demo, which saves linking a second one.
func TestMain(m *testing.M) {
	if os.Getenv(asMainVariable) != "" {
		main()
	}
	m.Run()
}

// user runs nave-demo on one directory, with a kubeconfig of their own.
type user struct {
	t          *testing.T
	dir        string
	kubeconfig string
	env        []string
}

func newUser(t *testing.T) user {
	nave, err := testbed.BuildNave(t.Context())
	must(t, err)
	bin := t.TempDir()
	must(t, os.Symlink(nave, filepath.Join(bin, "nave")))
	u := user{t: t, dir: t.TempDir(), kubeconfig: filepath.Join(t.TempDir(), "config")}
	u.env = append(os.Environ(), asMainVariable+"=1", "KUBECONFIG="+u.kubeconfig, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	u.downAtExit()
	return u
}

// downAtExit removes the demo's detached processes even if the test is killed: a shell runs `down` when its input ends.
func (u user) downAtExit() {
	shell := exec.CommandContext(context.WithoutCancel(u.t.Context()), "sh", "-c", `trap "" INT; cat; exec "$0" down --dir "$1"`, os.Args[0], u.dir)
	shell.Env = u.env
	input, err := shell.StdinPipe()
	must(u.t, err)
	must(u.t, shell.Start())
	u.t.Cleanup(func() {
		must(u.t, input.Close())
		must(u.t, shell.Wait())
	})
}

func (u user) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), os.Args[0], append(args, "--dir", u.dir)...)
	cmd.Env = u.env
	return cmd
}

func (u user) expect(exitCode int, args string, wantOutput ...string) {
	u.t.Helper()
	cmd := u.command(strings.Fields(args)...)
	out, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != exitCode {
		u.t.Fatalf("nave-demo %s exited with %d, want %d:\n%s", args, got, exitCode, out)
	}
	for _, want := range wantOutput {
		if !strings.Contains(string(out), want) {
			u.t.Errorf("nave-demo %s did not say %q:\n%s", args, want, out)
		}
	}
}

func (u user) kubectl(args ...string) string {
	u.t.Helper()
	fleet, err := testbed.Open(u.dir)
	must(u.t, err)
	cmd := exec.CommandContext(u.t.Context(), fleet.Kubectl(), append(args, "--kubeconfig", fleet.MergedKubeconfig())...)
	cmd.Env = fleet.Environ(testbed.Hub)
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("kubectl %v: %v: %s", args, err, out)
	}
	return string(out)
}

func (u user) expectFiles(want ...string) {
	u.t.Helper()
	var got []string
	must(u.t, fs.WalkDir(os.DirFS(u.dir), ".", func(path string, _ fs.DirEntry, err error) error {
		got = append(got, path)
		return err
	}))
	if !slices.Equal(got[1:], want) {
		u.t.Errorf("the directory holds %v, want %v", got[1:], want)
	}
}

func TestTheDemoFromUpToDown(t *testing.T) {
	u := newUser(t)
	must(t, os.Mkdir(filepath.Join(u.dir, "logs"), 0o700))
	for _, name := range []string{"logs/mine.log", "notes.txt"} {
		must(t, os.WriteFile(filepath.Join(u.dir, name), nil, 0o600))
	}

	u.expect(0, "up --provider local --spokes 1", "no container runs", "nave status app/shop", "nave-demo down --dir")
	if labels := u.kubectl("get", "spokeclusters", "spoke-1", "--show-labels"); !strings.Contains(labels, "region=eu") || !strings.Contains(labels, "tier=canary") {
		t.Errorf("spoke-1 lacks its labels:\n%s", labels)
	}
	deployments := u.kubectl("--context=spoke-1", "get", "deployments", "-o=jsonpath={.items[*].metadata.uid}")
	if n := len(strings.Fields(deployments)); n != 3 {
		t.Errorf("the spoke has %d of the sample's 3 Deployments", n)
	}

	u.expect(0, "up --spokes 1", "Keeping the clusters")
	if after := u.kubectl("--context=spoke-1", "get", "deployments", "-o=jsonpath={.items[*].metadata.uid}"); after != deployments {
		t.Errorf("a second up changed the Deployments from %s to %s", deployments, after)
	}
	u.expect(1, "up --spokes 2", "take it down first")

	u.expect(1, "stop spoke-2", "hub, spoke-1")
	u.expect(0, "stop spoke-1")
	u.kubectl("--context=spoke-1", "delete", "deployment", "shop-web")
	u.expect(0, "start spoke-1")
	u.kubectl("--context=spoke-1", "wait", "--for=create", "--timeout=2m", "deployment/shop-web")

	u.expect(0, "down", "Removed")
	u.expectFiles("logs", "logs/mine.log", "notes.txt")
	u.expect(0, "down", "Nothing to remove")
	if _, err := os.Stat(u.kubeconfig); !os.IsNotExist(err) {
		t.Errorf("the user's kubeconfig was written: %v", err)
	}
}

func TestCtrlCLeavesNothing(t *testing.T) {
	u := newUser(t)
	cmd := u.command("up", "--provider", "local", "--spokes", "1")
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.Contains(lines.Text(), "Installing the hub") {
			break
		}
	}
	must(t, cmd.Process.Signal(os.Interrupt))
	_, _ = io.Copy(io.Discard, out)
	_ = cmd.Wait()
	if code := cmd.ProcessState.ExitCode(); code != exitInterrupted {
		t.Errorf("nave-demo exited with %d, want %d", code, exitInterrupted)
	}
	u.expectFiles()
}

func TestBadInputIsRefusedBeforeAnythingIsMade(t *testing.T) {
	u := newUser(t)
	u.expect(1, "up --provider local --spokes 0", "from 1 to 20")
	u.expect(1, "up --provider local --spokes 500", "from 1 to 20")
	u.expect(1, "up --provider minikube", `no provider "minikube"`)
	u.expect(1, "stop", "name one cluster")
	u.expect(1, "start hub", "there is no fleet", "nave-demo up")
	u.expectFiles()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
