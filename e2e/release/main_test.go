//go:build kind

// Package release_test uses what `make dist` writes as a stranger would: the archive with no checkout, and the image and
// the chart with Helm on kind.
package release_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

const (
	checkout = "../.."
	version  = "v0.0.1-test"

	archiveFile = "nave_" + version + "_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz"
	imageFile   = "nave_" + version + "_image_" + runtime.GOARCH + ".tar"
	chartFile   = "nave-0.0.1-test.tgz"
)

var (
	fleet rig.Fleet

	building sync.Once
	distDir  string
)

func TestMain(m *testing.M) {
	if _, err := exec.LookPath("helm"); err != nil {
		fmt.Fprintln(os.Stderr, "These tests need Helm 4 on PATH.")
		os.Exit(1)
	}
	var err error
	if distDir, err = os.MkdirTemp("", "nave-release-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	rig.Main(m, testbed.Options{Provider: testbed.Kind, Spokes: 1, Bare: true, NodeImage: os.Getenv("NAVE_NODE_IMAGE")}, &fleet)
	_ = os.RemoveAll(distDir)
}

// run runs a program in a directory, which has to succeed.
func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", args, err, out, &stderr)
	}
	return string(out)
}

// clone returns a `git clone` of the checkout as it is now, committed or not.
func clone(t *testing.T) string {
	t.Helper()
	origin, cloned := t.TempDir(), t.TempDir()
	tree, err := filepath.Abs(checkout)
	rig.Must(t, err)
	run(t, origin, "git", "init", "--quiet")
	run(t, origin, "git", "--work-tree", tree, "add", "--all")
	run(t, origin, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "commit", "--quiet", "-m", "Test")
	run(t, cloned, "git", "clone", "--quiet", origin, ".")
	return cloned
}

// released returns the path of a file of one release, whose checkout is gone.
func released(t *testing.T, name string) string {
	t.Helper()
	building.Do(func() {
		source := clone(t)
		run(t, source, "make", "dist", "VERSION="+version, "IMAGE=nave:"+version, "PLATFORMS=")
		rig.Must(t, os.CopyFS(distDir, os.DirFS(filepath.Join(source, "dist"))), os.RemoveAll(source))
	})
	return filepath.Join(distDir, name)
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	rig.Must(t, err)
	return string(content)
}

// helm returns a command that reaches a scene's cluster and namespace, and keeps nothing in the user's home.
func helm(s rig.Scene, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.T.Context(), "helm", append(args, "--namespace", s.Namespace)...)
	home := s.T.TempDir()
	cmd.Env = append(fleet.Environ(s.Cluster), "HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home)
	return cmd
}

func tryHelm(s rig.Scene, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := helm(s, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("helm %v: %w: %s", args, err, &stderr)
	}
	return string(out), err
}

func mustHelm(s rig.Scene, args ...string) string {
	s.T.Helper()
	out, err := tryHelm(s, args...)
	rig.Must(s.T, err)
	return out
}

// system is nave's namespace on a cluster that need not have nave yet.
func system(t *testing.T, cluster string) rig.Scene {
	return rig.Scene{T: t, Fleet: &fleet, Cluster: cluster, Namespace: "nave-system"}
}
