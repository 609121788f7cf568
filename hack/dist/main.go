// Command dist writes a release into dist/. It runs at the root of the checkout, and the same source, version and Go give
// the same bytes.
package main

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"nave.dev/nave/pkg/process"
)

const outDir = "dist"

var (
	allPlatforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

	// A version is part of file names, and an image's tag.
	validVersion = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
)

func main() {
	var r release
	flag.StringVar(&r.version, "version", "dev", "version of the release")
	flag.StringVar(&r.image, "image", "nave:dev", "name and tag of its image")
	flag.Parse()
	ctx, stop := process.Interruptible(context.Background())
	err := run(ctx, r, flag.Args())
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, r release, asked []string) (err error) {
	if !validVersion.MatchString(r.version) {
		return fmt.Errorf("VERSION is %q; use letters, digits, dots and hyphens, as in v1.2.3", r.version)
	}
	platforms, err := choosePlatforms(asked)
	if err != nil {
		return err
	}
	if r.scratch, err = os.MkdirTemp("", "nave-dist-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.scratch)
	r.files = map[string][]byte{}
	if err := r.addChart(); err != nil {
		return err
	}
	for _, platform := range platforms {
		if err := r.addPlatform(ctx, platform); err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
	}
	return write(r.files)
}

func choosePlatforms(asked []string) ([]string, error) {
	if slices.Equal(asked, []string{"all"}) {
		return allPlatforms, nil
	}
	if len(asked) == 0 {
		asked = []string{runtime.GOOS + "/" + runtime.GOARCH}
	}
	for _, platform := range asked {
		if !slices.Contains(allPlatforms, platform) {
			return nil, fmt.Errorf("there is no release for %q; set PLATFORMS to all, or to some of %s", platform, strings.Join(allPlatforms, " "))
		}
	}
	return asked, nil
}

// write replaces the previous release, so that the checksums cover all that is there.
func write(files map[string][]byte) error {
	var checksums []byte
	for _, name := range slices.Sorted(maps.Keys(files)) {
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(files[name]), name)
	}
	files["SHA256SUMS"] = checksums
	if err := os.RemoveAll(outDir); err != nil {
		return err
	}
	if err := os.Mkdir(outDir, 0o755); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := os.WriteFile(filepath.Join(outDir, name), files[name], 0o644); err != nil {
			return err
		}
		fmt.Println(filepath.Join(outDir, name))
	}
	return nil
}
