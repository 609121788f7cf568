package testbed

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"nave.dev/nave/hack/internal/filelock"
	"nave.dev/nave/hack/internal/process"
)

const rootPackage = "nave.dev/nave"

// BuildNave returns the path of a nave binary for tests: $NAVE_BINARY if that is set, and otherwise a build of the
// checkout that the working directory is in. A checkout always builds to the same file in the user's cache, so test
// packages share one link and leave nothing to clean up.
func BuildNave(ctx context.Context) (string, error) {
	if path := os.Getenv("NAVE_BINARY"); path != "" {
		return findNave(path)
	}
	checkout, err := runGo(ctx, "list", "-m", "-f", "{{.Dir}}", rootPackage)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "nave", fmt.Sprintf("build-%.6x", sha256.Sum256([]byte(checkout))))
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	unlock, err := filelock.Acquire(ctx, dir)
	if err != nil {
		return "", err
	}
	defer unlock()
	path := filepath.Join(dir, "nave")
	if _, err := runGo(ctx, "build", "-o", path, rootPackage); err != nil {
		return "", err
	}
	return path, nil
}

func runGo(ctx context.Context, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("`go %s` failed (%w):\n%s", strings.Join(args, " "), err, process.Quote(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}
