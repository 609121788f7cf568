package testbed_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nave.dev/nave/hack/testbed"
)

func TestAutoFallsBackToLocalAndKindDoesNot(t *testing.T) {
	// Finding the Kubernetes programs may need PATH, so the engines are hidden behind clients that fail.
	engines := t.TempDir()
	for _, name := range []string{"docker", "nerdctl", "podman"} {
		must(t, os.WriteFile(filepath.Join(engines, name), []byte("#!/bin/sh\nexit 1\n"), 0o755))
	}
	t.Setenv("PATH", engines+string(os.PathListSeparator)+os.Getenv("PATH"))

	_, err := testbed.Up(t.Context(), testbed.Options{Provider: testbed.Kind, Bare: true})
	if err == nil || !strings.Contains(err.Error(), "no container engine") {
		t.Errorf("Up on kind returned %v, want the missing engine", err)
	}
	fleet, err := testbed.Up(t.Context(), testbed.Options{Provider: testbed.Auto, Bare: true})
	must(t, err)
	if fleet.Provider() != testbed.Local {
		t.Errorf("Auto chose %s", fleet.Provider())
	}
	must(t, fleet.Down(t.Context()))
	must(t, fleet.Down(t.Context()))
}
