// Package kubebin finds Kubernetes' own programs, and fetches them into the user's cache when the machine has none.
package kubebin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"

	"nave.dev/nave/hack/internal/filelock"
)

// Version is the version of Kubernetes that is fetched unless another is asked for.
const Version = "1.34.3"

// The programs that can be asked for.
const (
	Kubectl           = "kubectl"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
)

const (
	dirVariable    = "NAVE_KUBE_BIN"
	mirrorVariable = "NAVE_KUBE_MIRROR"
	releaseURL     = "https://dl.k8s.io/release"
)

var versionName = regexp.MustCompile(`^\d+\.\d+\.\d+$`)

// Paths maps a program's name to its absolute path.
type Paths map[string]string

// Find returns the named programs, all from the first of these that has them all, so that their versions agree: the
// directory $NAVE_KUBE_BIN, PATH, the cache. It fills the cache from conda-forge where micromamba is installed, and
// otherwise from the Kubernetes release download, or the mirror of it at $NAVE_KUBE_MIRROR.
func Find(ctx context.Context, progress io.Writer, names ...string) (Paths, error) {
	if dir := os.Getenv(dirVariable); dir != "" {
		paths, err := lookUp(dir, names)
		if err != nil {
			return nil, fmt.Errorf("%s must name a directory that holds %v, or be unset: %w", dirVariable, names, err)
		}
		return paths, nil
	}
	if paths, err := lookUp("", names); err == nil {
		return paths, nil
	}
	paths, err := fromCache(ctx, progress, Version, names)
	if err != nil {
		return nil, fmt.Errorf("cannot fetch Kubernetes %s, so put %v on PATH or in a directory named by %s: %w", Version, names, dirVariable, err)
	}
	return paths, nil
}

// FindVersion returns the named programs of one version, such as 1.31.4. It passes over $NAVE_KUBE_BIN and PATH, which may
// hold any version.
func FindVersion(ctx context.Context, progress io.Writer, version string, names ...string) (Paths, error) {
	if !versionName.MatchString(version) {
		return nil, fmt.Errorf("%q is no version of Kubernetes; name one such as %s", version, Version)
	}
	paths, err := fromCache(ctx, progress, version, names)
	if err != nil {
		return nil, fmt.Errorf("cannot fetch Kubernetes %s: %w", version, err)
	}
	return paths, nil
}

// lookUp finds every name in dir, or on PATH when dir is empty.
func lookUp(dir string, names []string) (Paths, error) {
	paths := Paths{}
	for _, name := range names {
		file := name
		if dir != "" {
			file = dir + string(filepath.Separator) + name
		}
		path, err := exec.LookPath(file)
		if err != nil {
			return nil, err
		}
		if paths[name], err = filepath.Abs(path); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func fromCache(ctx context.Context, progress io.Writer, version string, names []string) (Paths, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	cache := filepath.Join(root, "nave", fmt.Sprintf("kubernetes-%s-%s-%s", version, runtime.GOOS, runtime.GOARCH))
	if err := os.MkdirAll(cache, 0o750); err != nil {
		return nil, err
	}
	unlock, err := filelock.Acquire(ctx, cache)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if paths, err := lookUp(cache, names); err == nil {
		return paths, nil
	}
	fmt.Fprintf(progress, "Fetching Kubernetes %s into %s (once)\n", version, cache)
	if err := fill(ctx, progress, version, cache, names); err != nil {
		return nil, err
	}
	return lookUp(cache, names)
}

// fill fetches into a scratch directory and then renames, so that the cache never holds part of a program.
func fill(ctx context.Context, progress io.Writer, version, cache string, names []string) error {
	scratch := filepath.Join(cache, "scratch")
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	fetched, err := fetch(ctx, progress, version, scratch, names)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := os.Rename(filepath.Join(fetched, name), filepath.Join(cache, name)); err != nil {
			return err
		}
	}
	return nil
}

// fetch returns the directory, inside scratch, that it put the programs in.
func fetch(ctx context.Context, progress io.Writer, version, scratch string, names []string) (string, error) {
	if micromamba, err := exec.LookPath("micromamba"); err == nil {
		bin, err := installFromConda(ctx, micromamba, version, filepath.Join(scratch, "conda"))
		if err == nil || ctx.Err() != nil {
			return bin, err
		}
		fmt.Fprintf(progress, "Trying the release download, because %v\n", err)
	}
	dir := filepath.Join(scratch, "release")
	return dir, downloadRelease(ctx, cmp.Or(os.Getenv(mirrorVariable), releaseURL), version, dir, names)
}
