//go:build kind

package kind_test

import (
	"os"
	"path/filepath"
	"testing"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/tutorial"
	"nave.dev/nave/hack/testbed"
)

// This fleet is what the tutorial's first step makes and its last removes. The package release runs those two.
func TestTheTutorialRunsWithRealPods(t *testing.T) {
	nave, err := testbed.BuildNave(t.Context())
	bin := t.TempDir()
	rig.Must(t, err, os.Symlink(nave, filepath.Join(bin, "nave")), os.Symlink(fleet.Kubectl(), filepath.Join(bin, "kubectl")))
	steps := tutorial.Read(t, "../..")
	steps[1:len(steps)-1].Run(t, t.TempDir(), append(fleet.Environ(testbed.Hub), "KUBECONFIG="+fleet.MergedKubeconfig(), "PATH="+bin+":"+os.Getenv("PATH")))
}
