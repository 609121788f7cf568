// Package archive writes and reads the tar streams of `nave cp`.
package archive

import (
	"archive/tar"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Pack writes a file or a folder under a name. It follows source if that is a link, and no link below it.
func Pack(out io.Writer, source, name string, skipped func(path string)) error {
	source, err := filepath.EvalSymlinks(source)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(out)
	err = filepath.WalkDir(source, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if kind := entry.Type(); !kind.IsRegular() && !kind.IsDir() && kind != fs.ModeSymlink {
			skipped(file)
			return nil
		}
		below, err := filepath.Rel(source, file)
		if err != nil {
			return err
		}
		return add(archive, file, path.Join(name, filepath.ToSlash(below)))
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func add(archive *tar.Writer, file, name string) error {
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	// Readlink fails for anything but a link, and the target is then rightly empty.
	target, _ := os.Readlink(file)
	header, err := tar.FileInfoHeader(info, target)
	if err != nil {
		return err
	}
	header.Name = name
	if err := archive.WriteHeader(header); err != nil || !info.Mode().IsRegular() {
		return err
	}
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	if _, err := io.Copy(archive, content); err != nil {
		return fmt.Errorf("send %s: %w", file, err)
	}
	return nil
}
