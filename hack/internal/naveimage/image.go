// Package naveimage builds nave's container image out of its binary, with no daemon and no base image.
package naveimage

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"debug/buildinfo"
	"fmt"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const (
	binaryName = "nave"
	// The user is a number so that a kubelet can verify runAsNonRoot.
	user = "65532:65532"
)

// Build returns an image that holds only the binary. The same binary always gives the same image.
func Build(binary string) (v1.Image, error) {
	arch, err := Architecture(binary)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch,
		RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/" + binaryName}, User: user},
	})
	if err != nil {
		return nil, err
	}
	layer, err := layerOf(binary)
	if err != nil {
		return nil, fmt.Errorf("pack %s: %w", binary, err)
	}
	return mutate.AppendLayers(base, layer)
}

// Architecture returns the processor that binary is for, or an error if it could not run alone in a container.
func Architecture(binary string) (string, error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", err
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if settings["GOOS"] != "linux" || settings["CGO_ENABLED"] != "0" {
		return "", fmt.Errorf("%s is not a static Linux program, which an image needs; build it with GOOS=linux CGO_ENABLED=0", binary)
	}
	return settings["GOARCH"], nil
}

// Write writes an archive that `docker load` and `kind load image-archive` accept.
func Write(w io.Writer, image v1.Image, tag string) error {
	reference, err := name.NewTag(tag)
	if err != nil {
		return fmt.Errorf("%q is not an image name such as nave:v1: %w", tag, err)
	}
	return tarball.Write(reference, image, w)
}

func layerOf(binary string) (v1.Layer, error) {
	content, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	if err := archive.WriteHeader(&tar.Header{Name: binaryName, Mode: 0o555, Size: int64(len(content))}); err != nil {
		return nil, err
	}
	if _, err := archive.Write(content); err != nil {
		return nil, err
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(layer.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressionLevel(gzip.BestSpeed), tarball.WithCompressedCaching)
}
