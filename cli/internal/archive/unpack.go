package archive

import (
	"archive/tar"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Unpack writes the archive's single file, or the folder that it starts with, to target. The archive comes from a
// container and is not trusted: nothing is written outside target, no symbolic link or device is created, and an
// existing file stays until its replacement is complete.
func Unpack(in io.Reader, target string, skipped func(path string)) error {
	archive := tar.NewReader(in)
	first, err := archive.Next()
	if err != nil {
		return fmt.Errorf("read what the container sent: %w", err)
	}
	folder, name := target, ""
	switch first.Typeflag {
	case tar.TypeReg:
		folder, name = filepath.Dir(target), filepath.Base(target)
	case tar.TypeDir:
		if err := os.Mkdir(target, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	default:
		return errors.New("it is neither a file nor a folder")
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	if name != "" {
		return writeFile(root, name, first, archive)
	}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read what the container sent: %w", err)
		}
		if err := unpackEntry(root, header, archive, skipped); err != nil {
			return err
		}
	}
}

func unpackEntry(root *os.Root, header *tar.Header, content io.Reader, skipped func(path string)) error {
	name := filepath.Clean(filepath.FromSlash(header.Name))
	if !filepath.IsLocal(name) {
		return fmt.Errorf("the container sent %q, which is outside the folder", header.Name)
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, header.FileInfo().Mode().Perm()|0o700)
	case tar.TypeReg:
		return writeFile(root, name, header, content)
	case tar.TypeLink:
		original, err := root.Open(filepath.FromSlash(header.Linkname))
		if err != nil {
			return err
		}
		defer original.Close()
		return writeFile(root, name, header, original)
	}
	skipped(name)
	return nil
}

func writeFile(root *os.Root, name string, header *tar.Header, content io.Reader) error {
	partial := filepath.Join(filepath.Dir(name), ".nave-cp-"+rand.Text())
	file, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = root.Rename(partial, name)
	}
	if err != nil {
		_ = root.Remove(partial)
		return fmt.Errorf("write %s: %w", name, err)
	}
	return nil
}
