package bundler

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nave.dev/nave/pkg/manifest"
)

// Read returns the objects of files, folders and "-" as Build would find them, with its notes and warnings. The command is
// what the user ran, for the advice on a chart or a kustomization.
func Read(sources []string, in io.Reader, command string) (objects []manifest.Object, notes, warnings []string, err error) {
	b := &build{Request: Request{Sources: sources, Stdin: in}, command: command}
	objects, err = b.load()
	return objects, b.notes, b.warnings, err
}

// load reads every source. Each has to hold an object: a generator that failed upstream in a pipe must not yield a
// smaller bundle, which would delete the rest from every cluster.
func (b *build) load() ([]manifest.Object, error) {
	var (
		objects  []manifest.Object
		problems manifest.Problems
	)
	reader := manifest.Reader{Warn: func(warning string) { b.warnings = append(b.warnings, warning) }}
	for i, source := range b.Sources {
		if slices.Contains(b.Sources[:i], source) {
			return nil, fmt.Errorf("-f %s is given twice", source)
		}
		files, err := b.filesOf(source)
		problems.Add(err)
		before, failed := len(objects), err != nil
		for _, file := range files {
			read, err := b.read(&reader, file)
			problems.Add(err)
			if errors.Is(err, manifest.ErrTooLarge) {
				return nil, problems.Err()
			}
			objects, failed = append(objects, read...), failed || err != nil
		}
		if !failed && len(objects) == before {
			problems.Add(fmt.Errorf("%s holds no objects, and empty input is taken for a mistake", originOf(source)))
		}
	}
	return objects, problems.Err()
}

const stdin = "-"

func originOf(source string) string {
	if source == stdin {
		return "standard input"
	}
	return source
}

func (b *build) read(reader *manifest.Reader, file string) ([]manifest.Object, error) {
	if file == stdin {
		return reader.Read(originOf(file), b.Stdin)
	}
	in, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return reader.Read(file, in)
}

func (b *build) filesOf(source string) ([]string, error) {
	if source == stdin {
		return []string{stdin}, nil
	}
	info, err := os.Stat(source)
	switch {
	case err != nil && strings.Contains(source, "://"):
		return nil, fmt.Errorf("%s: URLs are not fetched: download it, or pipe it to -f -", source)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", source, errors.Unwrap(err))
	case info.IsDir():
		return b.walk(source)
	}
	return []string{source}, nil
}

// walk lists a folder's manifests sorted by name, without hidden entries such as .git.
func (b *build) walk(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	if err := checkRendered(folder, entries, b.command); err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			below, err := b.walk(path)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		case entry.Type()&fs.ModeSymlink != 0 && isFolder(path):
			b.notes = append(b.notes, path+": left out: links to folders are not followed, so give it its own -f")
		case manifest.IsFile(entry.Name()):
			files = append(files, path)
		}
	}
	return files, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// checkRendered refuses a kustomization or a chart, whose patches, values and templates only look like manifests.
func checkRendered(folder string, entries []fs.DirEntry, command string) error {
	for _, entry := range entries {
		switch {
		case slices.Contains(manifest.KustomizationFiles, entry.Name()):
			return fmt.Errorf("%[1]s is a kustomization: use `kubectl kustomize %[1]s | %[2]s -f -`", folder, command)
		case entry.Name() == manifest.ChartFile:
			return fmt.Errorf("%[1]s is an unrendered Helm chart: use `helm template --include-crds NAME %[1]s | %[2]s -f -`", folder, command)
		}
	}
	return nil
}
