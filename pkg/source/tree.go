package source

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

const (
	// maxEntries bounds one walk. Links, and trees that name one subtree many times, can make any number of files out of a few.
	maxEntries = 200_000
	maxLinks   = 40
)

// tree is the files of one commit. Symbolic links are followed as long as they stay within it.
type tree struct {
	root   *object.Tree
	commit string
}

// entry is a file or a folder. Its path has no links.
type entry struct {
	path   string
	file   *object.File
	folder *object.Tree
}

var errSubmodule = errors.New("is in a submodule, which nave does not fetch; name that repository itself")

// find returns fs.ErrNotExist also for a path that leaves the repository, or whose links go in a circle.
func (t *tree) find(name string) (entry, error) {
	at, rest := entry{path: ".", folder: t.root}, strings.Split(path.Clean(name), "/")
	for links := 0; len(rest) > 0; {
		step := rest[0]
		if rest = rest[1:]; step == "." || step == "" {
			continue
		}
		if at.folder == nil || step == ".." || links > maxLinks {
			return entry{}, fs.ErrNotExist
		}
		next, target, err := at.below(step)
		if err != nil {
			return entry{}, err
		}
		if target != "" {
			links++
			rest, next = append(strings.Split(path.Join(at.path, target), "/"), rest...), entry{path: ".", folder: t.root}
		}
		at = next
	}
	return at, nil
}

// below returns an entry of a folder, or else where that links to.
func (e entry) below(name string) (found entry, target string, err error) {
	listed, err := e.folder.FindEntry(name)
	if err != nil {
		return found, "", fs.ErrNotExist
	}
	found.path = path.Join(e.path, name)
	switch listed.Mode {
	case filemode.Submodule:
		err = errSubmodule
	case filemode.Dir:
		found.folder, err = e.folder.Tree(name)
	default:
		found.file, err = e.folder.TreeEntryFile(listed)
	}
	if err == nil && listed.Mode == filemode.Symlink {
		if target, err = found.file.Contents(); target == "" || path.IsAbs(target) {
			err = fs.ErrNotExist
		}
	}
	return found, target, err
}

func (e entry) has(name string) bool {
	_, err := e.folder.FindEntry(name)
	return err == nil
}

func (e entry) read() ([]byte, error) {
	contents, err := e.file.Contents()
	return []byte(contents), err
}

// walk visits all below a folder, by name, each with its path from there. visit may return fs.SkipDir for a folder. It is
// given a zero entry for a submodule, and for a link that leads nowhere.
func (t *tree) walk(from entry, visit func(name string, found entry) error) error {
	count := 0
	var descend func(folder entry, prefix string, above []string) error
	descend = func(folder entry, prefix string, above []string) error {
		for _, listed := range folder.folder.Entries {
			if count++; count > maxEntries {
				return fmt.Errorf("%s has over %d files, which is the limit", from.path, maxEntries)
			}
			found, _ := t.find(path.Join(folder.path, listed.Name))
			if found.folder != nil && slices.Contains(above, found.path) {
				continue
			}
			name := path.Join(prefix, listed.Name)
			err := visit(name, found)
			if err == nil && found.folder != nil {
				err = descend(found, name, append(above, found.path))
			}
			if err != nil && !errors.Is(err, fs.SkipDir) {
				return err
			}
		}
		return nil
	}
	return descend(from, "", []string{from.path})
}
