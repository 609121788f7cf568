package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"al.essio.dev/pkg/shellescape"

	"nave.dev/nave/hack/testbed"
)

// printNextSteps prints commands that can be pasted into a shell as they are.
func printNextSteps(out io.Writer, fleet *testbed.Fleet, nave string, withSample bool) error {
	if fleet.Provider() == testbed.Local {
		fmt.Fprint(out, "The control planes are real, but the nodes are simulated: no container runs.\n\n")
	}
	fmt.Fprintf(out, "Next, try:\n\n  export KUBECONFIG=%s\n", shellescape.Quote(fleet.MergedKubeconfig()))
	if dirs := missingFromPath(nave, fleet.Kubectl()); dirs != "" {
		fmt.Fprintf(out, "  export PATH=%s:\"$PATH\"\n", shellescape.Quote(dirs))
	}
	spoke := fleet.Spokes()[len(fleet.Spokes())-1]
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	step := func(command, effect string) { fmt.Fprintf(table, "  %s\t# %s\n", command, effect) }
	step("kubectl get spokes", "the fleet, as the hub sees it")
	if withSample {
		step("nave status app/"+sampleName, "the sample, by cluster and component")
		step("nave pods", "its pods, on every cluster")
	}
	step("nave-demo stop "+spoke+dirFlag(fleet), "kill an agent; `start` brings it back")
	step("nave-demo down"+dirFlag(fleet), "remove it all")
	return table.Flush()
}

// missingFromPath returns, in PATH's format, the directories that a shell needs to find this nave and some kubectl.
func missingFromPath(nave, kubectl string) string {
	var dirs []string
	if found, _ := exec.LookPath("nave"); found != nave {
		dirs = append(dirs, filepath.Dir(nave))
	}
	if _, err := exec.LookPath("kubectl"); err != nil {
		dirs = append(dirs, filepath.Dir(kubectl))
	}
	return strings.Join(slices.Compact(dirs), string(os.PathListSeparator))
}

func dirFlag(fleet *testbed.Fleet) string {
	if usual, err := filepath.Abs(defaultDir); err == nil && usual == fleet.Dir() {
		return ""
	}
	return " --dir " + shellescape.Quote(fleet.Dir())
}
