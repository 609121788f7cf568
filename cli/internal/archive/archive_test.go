package archive_test

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"nave.dev/nave/cli/internal/archive"
)

// tree returns every file's content and every link's target below a folder.
func tree(t *testing.T, folder string) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, _ := os.ReadFile(path)
		if target, err := os.Readlink(path); err == nil {
			content = []byte("-> " + target)
		}
		found[strings.TrimPrefix(path, folder+"/")] = string(content)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestUnpackWritesNothingOutsideItsTarget(t *testing.T) {
	folder, file := tar.Header{Name: "./", Typeflag: tar.TypeDir}, func(name string) tar.Header {
		return tar.Header{Name: name, Typeflag: tar.TypeReg, Mode: 0o644, Size: 3}
	}
	for name, c := range map[string]struct {
		entries []tar.Header
		fails   bool
		added   map[string]string
	}{
		"an ordinary folder":        {[]tar.Header{folder, {Name: "./a", Typeflag: tar.TypeDir}, file("./a/b")}, false, map[string]string{"target/a/b": "new"}},
		"a hard link within it":     {[]tar.Header{folder, file("a"), {Name: "b", Typeflag: tar.TypeLink, Linkname: "a"}}, false, map[string]string{"target/a": "new", "target/b": "new"}},
		"a name that climbs":        {[]tar.Header{folder, file("../beside")}, true, nil},
		"an absolute name":          {[]tar.Header{folder, file("/beside")}, true, nil},
		"a link, and a file in it":  {[]tar.Header{folder, {Name: "up", Typeflag: tar.TypeSymlink, Linkname: ".."}, file("up/beside")}, true, nil},
		"a link that was there":     {[]tar.Header{folder, file("exit/beside")}, true, nil},
		"a hard link to outside":    {[]tar.Header{folder, {Name: "a", Typeflag: tar.TypeLink, Linkname: "../beside"}}, true, nil},
		"a file over the folder":    {[]tar.Header{file("beside")}, true, nil},
		"a device":                  {[]tar.Header{folder, {Name: "null", Typeflag: tar.TypeChar}}, false, nil},
		"a file that is cut short":  {[]tar.Header{folder, {Name: "kept", Typeflag: tar.TypeReg, Mode: 0o644, Size: 99}}, true, nil},
		"a link in place of a file": {[]tar.Header{{Name: "a", Typeflag: tar.TypeSymlink, Linkname: "beside"}}, true, nil},
	} {
		base := t.TempDir()
		target := filepath.Join(base, "target")
		for _, err := range []error{
			os.Mkdir(target, 0o755), os.Symlink("..", filepath.Join(target, "exit")),
			os.WriteFile(filepath.Join(base, "beside"), []byte("old"), 0o644), os.WriteFile(filepath.Join(target, "kept"), []byte("old"), 0o644),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		want := tree(t, base)
		for path, content := range c.added {
			want[path] = content
		}
		var stream bytes.Buffer
		writer := tar.NewWriter(&stream)
		for _, header := range c.entries {
			_ = writer.WriteHeader(&header)
			_, _ = writer.Write([]byte("new")[:min(header.Size, 3)])
		}
		_ = writer.Close()

		err := archive.Unpack(&stream, target, func(string) {})
		if diff := cmp.Diff(want, tree(t, base)); diff != "" || (err != nil) != c.fails {
			t.Errorf("%s: got the error %v, and %s", name, err, diff)
		}
	}
}
