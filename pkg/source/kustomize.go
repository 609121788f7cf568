package source

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"time"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/source/internal/child"
)

// A kustomization may use any file of its repository, so the child that builds it gets all that are small enough to be in an object.
const (
	maxKustomizeFile  = 8 << 20
	maxKustomizeFiles = 128 << 20
)

// renderLimits hold for one rendering of a chart or a kustomization.
var renderLimits = child.Limits{Processor: 20 * time.Second, Patience: 2 * time.Minute, Memory: 1 << 30, Output: 2 * manifest.MaxBytes}

type built struct {
	YAML    []byte
	Failure string
}

var kustomizing = child.Program[map[string][]byte, string, built]{Name: "kustomize", Limits: renderLimits, Sealed: true, Start: startKustomize}

// kustomize builds a folder in a child of this child, which lasts as long as the visit.
func (v *visit) kustomize(files *tree, folder entry) ([]byte, error) {
	if v.kustomizer == nil {
		all, err := smallFiles(files)
		if err != nil {
			return nil, err
		}
		v.kustomizer = kustomizing.Open(all)
	}
	result, err := v.kustomizer.Do(context.Background(), folder.path)
	if result.Failure != "" {
		err = errors.New(result.Failure)
	}
	if err != nil {
		return nil, fmt.Errorf("the kustomization %s does not build: %w", folder.path, err)
	}
	return result.YAML, nil
}

func smallFiles(files *tree) (map[string][]byte, error) {
	all, size := map[string][]byte{}, int64(0)
	return all, files.walk(entry{path: ".", folder: files.root}, func(name string, found entry) (err error) {
		if found.file == nil || found.file.Size > maxKustomizeFile {
			return nil
		}
		if size += found.file.Size; size > maxKustomizeFiles {
			return fmt.Errorf("a repository with a kustomization can have at most %d MiB of files", maxKustomizeFiles>>20)
		}
		all[name], err = found.read()
		return err
	})
}

var (
	// remoteBase finds what kustomize says when it has taken a resource for a URL, and failed to get it.
	remoteBase = regexp.MustCompile(`accumulating resources from '([^']+)'.*(no 'git' program on path|operation not permitted)`)
	// quotedContent finds where kustomize's errors print a whole object or patch, which may be a Secret.
	quotedContent = regexp.MustCompile(`(?s)(map\[|\{"|\n|\\n).*`)
)

func startKustomize(files map[string][]byte) func(string) built {
	disk := filesys.MakeFsInMemory()
	for name, data := range files {
		_ = disk.WriteFile("/"+name, data) // It refuses some names, and a kustomization that needs such a file says so.
	}
	return func(folder string) (result built) {
		resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, path.Join("/", folder))
		if err == nil {
			result.YAML, err = resources.AsYaml()
		}
		if err == nil {
			return result
		}
		if remote := remoteBase.FindStringSubmatch(err.Error()); remote != nil {
			return built{Failure: fmt.Sprintf("%s is not in the repository, and a kustomization has no way to the network; commit a copy of it", remote[1])}
		}
		return built{Failure: quotedContent.ReplaceAllString(err.Error(), "...")}
	}
}
