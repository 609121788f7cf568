// Package tutorial runs the commands of a guide, such as docs/tutorial.md, as they are written.
package tutorial

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

const (
	// realPods, as a command's comment, marks its block as one that simulated nodes cannot run.
	realPods = "# needs real pods"

	separator = "--- the next step ---"
)

// Step is a block of commands.
type Step struct {
	Script string
	// Prints are the lines of the block of text that follows it. In one, an ellipsis stands for anything.
	Prints []string
}

// Steps run in one shell. The tutorial's first starts the demo, and its last removes it.
type Steps []Step

// Read returns the steps of a guide.
func Read(t testing.TB, path string) (steps Steps) {
	page, err := os.ReadFile(path)
	rig.Must(t, err)
	for _, block := range regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$").FindAllStringSubmatch(string(page), -1) {
		switch language, content := block[1], block[2]; {
		case language == "sh":
			steps = append(steps, Step{Script: content})
		case language == "text" && len(steps) > 0:
			steps[len(steps)-1].Prints = strings.Split(strings.TrimSpace(content), "\n")
		default:
			t.Fatalf("the tutorial has a block that is neither commands nor their output:\n%s", block[0])
		}
	}
	rig.Must(t, rig.Expect(len(steps) > 2, "the tutorial has %d blocks of commands", len(steps)))
	return steps
}

// Simulated leaves out the steps that need real pods.
func (s Steps) Simulated() Steps {
	return slices.DeleteFunc(slices.Clone(s), func(step Step) bool { return strings.Contains(step.Script, realPods) })
}

// RunOn is Run in an empty folder, with nave and kubectl on the PATH and a fleet's hub as the current context.
func (s Steps) RunOn(t testing.TB, fleet *rig.Fleet) {
	nave, err := testbed.BuildNave(t.Context())
	bin := t.TempDir()
	rig.Must(t, err, os.Symlink(nave, filepath.Join(bin, "nave")), os.Symlink(fleet.Kubectl(), filepath.Join(bin, "kubectl")))
	s.Run(t, t.TempDir(), append(fleet.Environ(testbed.Hub), "KUBECONFIG="+fleet.MergedKubeconfig(), "PATH="+bin+":"+os.Getenv("PATH")))
}

// Run fails the test at the first command that fails, and for each line that a step does not print.
func (s Steps) Run(t testing.TB, dir string, env []string) {
	var script strings.Builder
	for _, step := range s {
		fmt.Fprintf(&script, "%s\necho '%s'\n", step.Script, separator)
	}
	shell := exec.CommandContext(t.Context(), "bash", "-e", "-o", "pipefail", "-c", script.String())
	shell.Dir, shell.Env = dir, env
	out, err := shell.CombinedOutput()
	printed := strings.Split(string(out), separator)
	if last := min(len(printed), len(s)) - 1; err != nil {
		t.Fatalf("%v from\n%s\nwhich printed\n%s", err, s[last].Script, printed[last])
	}
	for i, step := range s {
		for _, line := range step.Prints {
			pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.Join(strings.Fields(line), " ")), "…", ".*")
			if !regexp.MustCompile(pattern).MatchString(strings.Join(strings.Fields(printed[i]), " ")) {
				t.Errorf("want %q from\n%s\nwhich printed\n%s", line, step.Script, printed[i])
			}
		}
	}
}
