//go:build kind

package kind_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
)

func TestAnOperatorAndItsResourceGoOutTogetherAndItsStatusComesBack(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	binary := filepath.Join(t.TempDir(), "greeter")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "./testdata/greeter")
	build.Env, build.Stderr = append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0"), t.Output()
	rig.Must(t, build.Run())
	image, err := fleet.LoadProgram(canary, binary)
	manifests, readErr := os.ReadFile("testdata/greeter.yaml")
	rig.Must(t, err, readErr)

	printed, err := s.In("nave-system").TryNave(strings.Replace(string(manifests), "GREETER_IMAGE", image, 1),
		"bundle", "greeter", "-f", "-", "--cluster-scoped", "--cluster-selector", "tier=canary")
	rig.Must(t, err)
	s.Apply(printed)
	s.Kubectl("patch", "clusterbundle", "greeter", "--type=merge", "-p",
		`{"spec":{"statusFields":[{"name":"answer","target":{"kind":"Greeting"},"jsonPath":".status.answer"}]}}`)
	s.AwaitReady("clusterbundle/greeter")
	rig.Await(s, "greeter", func(b *v1alpha1.ClusterBundle) error {
		return rig.Equal([]v1alpha1.FieldValue{{Name: "answer", Cluster: canary, Object: "Greeting/hello", Value: "Hello, world"}}, b.Status.Fields)
	}, func(b *v1alpha1.ClusterBundle) error {
		return rig.Equal(v1alpha1.HealthHealthy, b.Status.Objects[0].Health)
	})
	s.Kubectl("delete", "clusterbundle", "greeter")
}
