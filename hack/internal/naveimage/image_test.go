package naveimage

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func compile(t *testing.T, goos string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	cmd := exec.CommandContext(t.Context(), "go", "build", "-o", path, "./testdata/program")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return path
}

func archiveOf(t *testing.T, binary string) []byte {
	t.Helper()
	image, err := Build(binary)
	if err != nil {
		t.Fatal(err)
	}
	var archive bytes.Buffer
	if err := Write(&archive, image, "nave:test"); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

func TestTheImageRunsTheBinaryWithoutRootAndIsReproducible(t *testing.T) {
	binary := compile(t, "linux")
	archive := archiveOf(t, binary)
	if !bytes.Equal(archive, archiveOf(t, binary)) {
		t.Error("two archives of one binary differ")
	}

	image, err := tarball.Image(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }, nil)
	if err != nil {
		t.Fatal(err)
	}
	config, err := image.ConfigFile()
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(config.Config.Entrypoint, []string{"/nave"}) || config.Config.User != "65532:65532" || config.Architecture != runtime.GOARCH {
		t.Errorf("the image's configuration is %+v", config)
	}

	root := mutate.Extract(image)
	defer root.Close()
	files := tar.NewReader(root)
	header, err := files.Next()
	if err != nil {
		t.Fatal(err)
	}
	got, _ := io.ReadAll(files)
	want, _ := os.ReadFile(binary)
	if header.Name != "nave" || header.Mode&0o005 != 0o005 || !bytes.Equal(got, want) {
		t.Errorf("the image holds %s, of mode %o and %d bytes; want nave, executable by all, of %d", header.Name, header.Mode, len(got), len(want))
	}
}

func TestABinaryForAnotherSystemIsRefused(t *testing.T) {
	if _, err := Build(compile(t, "darwin")); err == nil || !strings.Contains(err.Error(), "GOOS=linux") {
		t.Errorf("Build returned %v, want advice to build for Linux", err)
	}
}
