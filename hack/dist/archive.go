package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// fixedTime stands for every file's. tar warns of the year 1970.
var fixedTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// archive gathers a .tar.gz that holds nothing of this machine: no time, owner or umask.
type archive struct {
	entries []entry
	err     error
}

type entry struct {
	header  tar.Header
	content []byte
}

func (a *archive) add(name string, mode int64, content []byte) {
	a.entries = append(a.entries, entry{tar.Header{Name: name, Mode: mode, Size: int64(len(content))}, content})
}

func (a *archive) program(name, path string) {
	content, err := os.ReadFile(path)
	a.err = errors.Join(a.err, err)
	a.add(name, 0o755, content)
}

// link adds a hard link, which survives a move of either name.
func (a *archive) link(name, program string) {
	a.entries = append(a.entries, entry{header: tar.Header{Name: name, Mode: 0o755, Typeflag: tar.TypeLink, Linkname: program}})
}

// copy adds the files of dir that match the patterns, with a prefix to their names.
func (a *archive) copy(prefix, dir string, patterns ...string) {
	for _, pattern := range patterns {
		names, err := fs.Glob(os.DirFS(dir), pattern)
		if len(names) == 0 {
			a.err = errors.Join(a.err, err, fmt.Errorf("%s has no %s", dir, pattern))
		}
		for _, name := range names {
			content, err := fs.ReadFile(os.DirFS(dir), name)
			a.err = errors.Join(a.err, err)
			a.add(prefix+name, 0o644, content)
		}
	}
}

func (a *archive) bytes() ([]byte, error) {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	writer := tar.NewWriter(compressor)
	for _, entry := range a.entries {
		entry.header.ModTime = fixedTime
		if err := writer.WriteHeader(&entry.header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(entry.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(a.err, writer.Close(), compressor.Close())
	return out.Bytes(), err
}
