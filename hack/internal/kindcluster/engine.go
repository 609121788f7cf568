package kindcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"sigs.k8s.io/kind/pkg/cluster"
)

// DefaultNodeImage has the version of Kubernetes that nave is tested on, where kind's own default follows the newest. The
// digest is from pkg/apis/config/defaults/image.go in kind's history.
const DefaultNodeImage = "kindest/node:v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48"

const answerTimeout = 20 * time.Second

// Engine is the command of a container engine.
type Engine string

const (
	docker  Engine = "docker"
	nerdctl Engine = "nerdctl"
	podman  Engine = "podman"
)

// FindEngine returns the first engine that answers. A client with no daemon behind it does not count.
func FindEngine(ctx context.Context) (Engine, error) {
	for _, engine := range []Engine{docker, nerdctl, podman} {
		probeCtx, cancel := context.WithTimeout(ctx, answerTimeout)
		_, err := engine.run(probeCtx, "ps", "--quiet")
		cancel()
		if err == nil {
			return engine, nil
		}
	}
	return "", errors.New("no container engine (docker, nerdctl or podman) answers")
}

// EnsureImage pulls an image unless the engine has it.
func (e Engine) EnsureImage(ctx context.Context, progress io.Writer, image string) error {
	if _, err := e.run(ctx, "image", "inspect", "--", image); err == nil {
		return nil
	}
	fmt.Fprintf(progress, "Pulling %s\n", image)
	_, err := e.run(ctx, "pull", "--quiet", "--", image)
	return err
}

func (e Engine) run(ctx context.Context, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, string(e), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("`%s %s` failed (%w): %s", e, strings.Join(args, " "), err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}

func (e Engine) option() cluster.ProviderOption {
	switch e {
	case nerdctl:
		return cluster.ProviderWithNerdctl(string(nerdctl))
	case podman:
		return cluster.ProviderWithPodman()
	default:
		return cluster.ProviderWithDocker()
	}
}
