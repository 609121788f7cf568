//go:build kind

package release_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/tutorial"
)

func TestAnotherCloneBuildsTheSameBytesAndInstalls(t *testing.T) {
	t.Parallel()
	var sums string
	for _, name := range []string{chartFile, imageFile, archiveFile} {
		sum := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, released(t, name)))), name)
		sums = read(t, released(t, "SHA256SUMS"))
		rig.Must(t, rig.Mentions(sums, sum))
	}
	source, prefix := clone(t), filepath.Join(t.TempDir(), "with space")
	run(t, source, "sh", "-c", `umask 077 && TZ=Asia/Tokyo make dist install PLATFORMS= VERSION="$0" IMAGE="nave:$0" PREFIX="$1"`, version, prefix)
	rig.Must(t, rig.Equal(sums, read(t, filepath.Join(source, "dist/SHA256SUMS"))), os.RemoveAll(source))

	for _, program := range []string{"nave", "kubectl-nave", "nave-demo"} {
		rig.Must(t, rig.Mentions(run(t, prefix, filepath.Join(prefix, "bin", program), "--version"), version))
	}
}

func TestTheArchiveAloneRunsTheTutorialAndEverySample(t *testing.T) {
	t.Parallel()
	unpacked, noEngine := t.TempDir(), t.TempDir()
	run(t, unpacked, "tar", "-xzf", released(t, archiveFile))
	// With no container engine, the demo takes the local provider. The package kind runs the tutorial on the other.
	for _, engine := range []string{"docker", "podman", "nerdctl"} {
		rig.Must(t, os.WriteFile(filepath.Join(noEngine, engine), []byte("#!/bin/sh\nexit 1\n"), 0o755))
	}
	rig.Must(t, os.Symlink(fleet.Kubectl(), filepath.Join(noEngine, "kubectl")))
	t.Cleanup(func() {
		down := exec.CommandContext(context.WithoutCancel(t.Context()), filepath.Join(unpacked, "nave-demo"), "down")
		down.Dir = unpacked
		rig.Must(t, down.Run())
	})

	steps := tutorial.Read(t, filepath.Join(checkout, "docs/tutorial.md")).Simulated()
	// Pulp needs volumes, and the run a step's output. The package kind sees those two through.
	samples := tutorial.Step{Script: `
		kubectl nave version --client
		kubectl create namespace samples
		kubectl apply -n samples -f config/samples/
		kubectl wait -n samples --for=condition=Ready --timeout=3m apps,bundles,monitors,workerpools,sessions,workflows --field-selector metadata.name!=pulp`,
		Prints: []string{"…" + version + "…", "app.nave.dev/shop condition met", "workflowrun.nave.dev/report-monday created"},
	}
	last := len(steps) - 1
	steps = append(steps[:last:last], samples, steps[last])
	steps.Run(t, unpacked, append(os.Environ(), "KUBECACHEDIR="+t.TempDir(), "PATH="+unpacked+":"+noEngine+":"+os.Getenv("PATH")))
}
