package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"nave.dev/nave/hack/internal/naveimage"
)

// release gathers the files of dist/, by name.
type release struct {
	version, image string
	scratch        string
	files          map[string][]byte
}

func (r release) addPlatform(ctx context.Context, platform string) error {
	system, arch, _ := strings.Cut(platform, "/")
	dir, err := r.build(ctx, system, arch, ".", "./hack/nave-demo")
	if err != nil {
		return err
	}
	var a archive
	a.program("nave", filepath.Join(dir, "nave"))
	// kubectl looks for these two, to run `kubectl nave` and to complete it.
	a.link("kubectl-nave", "nave")
	a.link("kubectl_complete-nave", "nave")
	a.program("nave-demo", filepath.Join(dir, "nave-demo"))
	if system != "linux" {
		if dir, err = r.build(ctx, "linux", arch, "."); err != nil {
			return err
		}
		// nave-demo makes the image for kind out of this.
		a.program("nave-linux", filepath.Join(dir, "nave"))
	}
	a.copy("", ".", "LICENSE")
	a.copy("config/", "config", "samples/*.yaml", "argocd/*.yaml", "monitoring/alerts.yaml", "monitoring/dashboard.json", "monitoring/podmonitor.yaml")
	if r.files[fmt.Sprintf("nave_%s_%s_%s.tar.gz", r.version, system, arch)], err = a.bytes(); err != nil {
		return err
	}
	return r.addImage(arch, filepath.Join(dir, "nave"))
}

// build returns the directory of the programs. Go does not link one again that is there already.
func (r release) build(ctx context.Context, system, arch string, packages ...string) (string, error) {
	dir := filepath.Join(r.scratch, system+"-"+arch) + string(filepath.Separator)
	flags := []string{"build", "-trimpath", "-buildvcs=false", "-ldflags", "-s -w -X nave.dev/nave/pkg/names.Version=" + r.version, "-o", dir}
	cmd := exec.CommandContext(ctx, "go", append(flags, packages...)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch, "GOAMD64=v1", "GOARM64=v8.0")
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("go build: %w", err)
	}
	return dir, nil
}

func (r release) addImage(arch, binary string) error {
	image, err := naveimage.Build(binary)
	if err != nil {
		return err
	}
	var content bytes.Buffer
	err = naveimage.Write(&content, image, r.image)
	r.files[fmt.Sprintf("nave_%s_image_%s.tar", r.version, arch)] = content.Bytes()
	return err
}
