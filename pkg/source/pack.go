package source

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/ignore"

	"nave.dev/nave/pkg/assignment"
)

// maxNesting bounds a chain of file:// dependencies, which may go in a circle.
const maxNesting = 10

// packChart does for a folder in Git what `helm dependency build` and `helm package` do. The same files give the same archive.
func (v *visit) packChart(files *tree, folder entry, nesting int) ([]byte, error) {
	if nesting > maxNesting {
		return nil, fmt.Errorf("the dependencies of %s are nested over %d deep, or go in a circle", folder.path, maxNesting)
	}
	contents, err := chartFiles(files, folder)
	if err != nil {
		return nil, err
	}
	packed, err := pack(contents)
	if err != nil {
		return nil, err
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("the chart %s cannot be read: %w", folder.path, err)
	}
	for i, dependency := range missingDependencies(loaded) {
		name := fmt.Sprintf("charts/%s-%d.tgz", dependency.Name, i)
		if contents[name], err = v.dependency(files, folder, locked(loaded, dependency), nesting); err != nil {
			return nil, fmt.Errorf("the dependency %s of %s: %w", dependency.Name, folder.path, err)
		}
	}
	return pack(contents)
}

func chartFiles(files *tree, folder entry) (map[string][]byte, error) {
	rules := ignore.Empty()
	if found, err := files.find(path.Join(folder.path, ignore.HelmIgnore)); err == nil && found.file != nil {
		lines, err := found.read()
		if err == nil {
			rules, err = ignore.Parse(bytes.NewReader(lines))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", found.path, err)
		}
	}
	rules.AddDefaults()
	contents, size := map[string][]byte{}, int64(0)
	return contents, files.walk(folder, func(name string, found entry) (err error) {
		header := tar.Header{Name: name}
		if found.folder != nil {
			header.Typeflag = tar.TypeDir
		}
		switch {
		case rules.Ignore(name, header.FileInfo()):
			return fs.SkipDir
		case found.folder != nil:
			return nil
		case found.file == nil:
			return fmt.Errorf("%s is a submodule, or a link that leads nowhere in the repository; commit its files, or list it in .helmignore", path.Join(folder.path, name))
		}
		if size += found.file.Size; size > archive.MaxDecompressedChartSize {
			return fmt.Errorf("the chart %s has over %d MiB of files; list what it does not need in .helmignore", folder.path, archive.MaxDecompressedChartSize>>20)
		}
		contents[name], err = found.read()
		return err
	})
}

func pack(contents map[string][]byte) ([]byte, error) {
	var plain bytes.Buffer
	writer := tar.NewWriter(&plain)
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		if err := writer.WriteHeader(&tar.Header{Name: "chart/" + name, Mode: 0o644, Size: int64(len(contents[name]))}); err != nil {
			return nil, err
		}
		_, _ = writer.Write(contents[name]) // Writing to memory does not fail.
	}
	_ = writer.Close()
	packed := assignment.Compress(plain.Bytes())
	if len(packed) > maxArchive {
		return nil, fmt.Errorf("the chart's archive is over the limit of %d MiB; list what it does not need in .helmignore", maxArchive>>20)
	}
	return packed, nil
}

// missingDependencies returns those that a chart lists and its charts folder lacks. Aliases of one version are one.
func missingDependencies(parent *chart.Chart) (missing []*chart.Dependency) {
	for _, wanted := range parent.Metadata.Dependencies {
		has := slices.ContainsFunc(parent.Dependencies(), func(present *chart.Chart) bool { return present.Name() == wanted.Name })
		if !has && !slices.ContainsFunc(missing, func(d *chart.Dependency) bool { return d.Name == wanted.Name && d.Version == wanted.Version }) {
			missing = append(missing, wanted)
		}
	}
	return missing
}

// locked returns a dependency with the version that Chart.lock has for it, unless Chart.yaml has moved on from that.
func locked(parent *chart.Chart, wanted *chart.Dependency) chart.Dependency {
	for i := 0; parent.Lock != nil && i < len(parent.Lock.Dependencies); i++ {
		lock := parent.Lock.Dependencies[i]
		if lock != nil && lock.Name == wanted.Name && lock.Repository == wanted.Repository && chartutil.IsCompatibleRange(wanted.Version, lock.Version) {
			return *lock
		}
	}
	return *wanted
}

func (v *visit) dependency(files *tree, parent entry, wanted chart.Dependency, nesting int) ([]byte, error) {
	if relative, local := strings.CutPrefix(wanted.Repository, "file://"); local {
		folder, err := files.find(path.Join(parent.path, relative))
		if err != nil || folder.folder == nil || path.IsAbs(relative) {
			return nil, fmt.Errorf("%s is no folder of the repository", wanted.Repository)
		}
		return v.packChart(files, folder, nesting+1)
	}
	repository, err := parseURL(wanted.Repository)
	if err != nil || repository.Scheme == "ssh" {
		return nil, errors.New("it is not in the charts folder, so its repository has to be a URL that starts with https://, oci:// or file://")
	}
	_, content, err := v.chart(repository, Wanted{Item: Item{Chart: wanted.Name, Version: wanted.Version}})
	if err != nil {
		return nil, err
	}
	return content.Archive, nil
}
