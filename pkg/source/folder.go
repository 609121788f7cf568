package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
)

// folder fetches a folder in Git, unless the known commit is current.
func (v *visit) folder(wanted Wanted) (Stamp, *Content, error) {
	commit, err := v.git.commit()
	if err != nil || commit.String() == wanted.Known.Version {
		return wanted.Known, nil, err
	}
	files, err := v.git.tree()
	if err != nil {
		return Stamp{}, nil, err
	}
	content, err := v.readFolder(files, wanted.Item)
	if err != nil {
		return Stamp{}, nil, fmt.Errorf("at commit %.12s, %w", files.commit, err)
	}
	content.Version = files.commit
	return Stamp{Version: files.commit}, content, nil
}

func (v *visit) readFolder(files *tree, item Item) (*Content, error) {
	folder, err := files.find(item.Path)
	switch {
	case err == nil && folder.file != nil:
		return nil, fmt.Errorf("%s is a file; give its folder in source.git.path", item.Path)
	case errors.Is(err, fs.ErrNotExist) || (err == nil && folder.folder == nil):
		return nil, fmt.Errorf("there is no folder %s; correct source.git.path", item.Path)
	case err != nil:
		return nil, fmt.Errorf("%s %w", item.Path, err)
	case isKustomization(folder):
		built, err := v.kustomize(files, folder)
		if err != nil {
			return nil, err
		}
		objects, err := new(manifest.Reader).Read("the kustomization "+folder.path, bytes.NewReader(built))
		if err != nil {
			return nil, err
		}
		return contentOf(objects, folder, item.Namespace)
	case folder.has(manifest.ChartFile):
		packed, err := v.packChart(files, folder, 0)
		return &Content{Archive: packed}, err
	}
	objects, err := readManifests(files, folder)
	if err != nil {
		return nil, err
	}
	return contentOf(objects, folder, item.Namespace)
}

func isKustomization(folder entry) bool {
	return slices.ContainsFunc(manifest.KustomizationFiles, folder.has)
}

// readManifests reads a folder and those below it, as `nave bundle` does.
func readManifests(files *tree, folder entry) (objects []manifest.Object, _ error) {
	var (
		reader   manifest.Reader
		problems manifest.Problems
	)
	err := files.walk(folder, func(name string, found entry) error {
		origin := path.Join(folder.path, name)
		switch {
		case strings.HasPrefix(path.Base(name), "."):
			return fs.SkipDir
		case found.folder != nil && (isKustomization(found) || found.has(manifest.ChartFile)):
			return fmt.Errorf("%s is a chart or a kustomization within a folder of plain manifests; give it a bundle of its own", origin)
		case found.folder != nil || !manifest.IsFile(name):
			return nil
		case found.file == nil:
			return fmt.Errorf("%s is a link that leads nowhere in the repository", origin)
		}
		data, err := found.read()
		if err != nil {
			return err
		}
		read, err := reader.Read(origin, bytes.NewReader(data))
		objects = append(objects, read...)
		if problems.Add(err); errors.Is(err, manifest.ErrTooLarge) {
			return problems.Err()
		}
		return nil
	})
	return objects, cmp.Or(err, problems.Err())
}

func contentOf(objects []manifest.Object, folder entry, namespace string) (*Content, error) {
	objects, err := settle(objects, namespace)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("the folder %s holds no objects, which is taken for a mistake; to remove what runs, delete the bundle", folder.path)
	}
	content := &Content{}
	for _, object := range objects {
		if object.IsSecret() {
			content.Secrets = append(content.Secrets, object.Line()...)
		} else {
			content.Objects = append(content.Objects, object.Line()...)
		}
	}
	return content, nil
}

// settle does to fetched or rendered objects what `nave bundle` does to those that it is given. It sorts them, so that moving an
// object to another file changes nothing.
func settle(objects []manifest.Object, namespace string) ([]manifest.Object, error) {
	var unread manifest.Notes
	for _, object := range objects {
		manifest.Clean(object.Unstructured)
	}
	objects, err := manifest.TranslateHooks(objects, false, &unread)
	manifest.NameGenerated(objects, &unread)
	manifest.DefaultNamespace(objects, namespace)
	slices.SortStableFunc(objects, func(a, b manifest.Object) int {
		return assignment.RefOf(a.Unstructured).Compare(assignment.RefOf(b.Unstructured))
	})
	return objects, err
}
