package testbed

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"

	"nave.dev/nave/hack/internal/kindcluster"
	"nave.dev/nave/hack/internal/kubeconfig"
	"nave.dev/nave/hack/internal/naveimage"
)

// kindProvider runs each cluster in a container, and nave inside it as a Deployment.
type kindProvider struct{ fleet *Fleet }

func (p kindProvider) cluster(name string) kindcluster.Cluster {
	return kindcluster.Cluster{
		Engine:     p.fleet.record.Engine,
		Name:       "nave-" + p.fleet.record.ID + "-" + name,
		Kubeconfig: p.fleet.statePath("kind-" + name + ".kubeconfig"),
	}
}

func (p kindProvider) create(ctx context.Context, name string) error {
	cluster := p.cluster(name)
	if err := cluster.Create(ctx, cmp.Or(p.fleet.record.NodeImage, kindcluster.DefaultNodeImage), p.fleet.LogFile(name)); err != nil {
		return err
	}
	access, err := kubeconfig.Read(cluster.Kubeconfig)
	if err != nil {
		return err
	}
	access.Name = name
	return kubeconfig.Write(p.fleet.Kubeconfig(name), access)
}

func (p kindProvider) running(ctx context.Context, name string) bool {
	return p.cluster(name).Running(ctx)
}

func (p kindProvider) destroy(_ context.Context, name string) error { return p.cluster(name).Delete() }

func (p kindProvider) prepareInstall(ctx context.Context, progress io.Writer) (initFlags, joinFlags []string, err error) {
	fmt.Fprintln(progress, "Building nave's image and loading it into the clusters")
	tag, archive, err := buildImage(imageBinary(p.fleet.record.Nave))
	if err != nil {
		return nil, nil, err
	}
	err = inParallel(ctx, p.fleet.Clusters(), func(_ context.Context, name string) error {
		return p.cluster(name).LoadImage(archive)
	})
	if err != nil {
		return nil, nil, err
	}
	return []string{"--image", tag}, []string{"--image", tag, "--hub-url", p.fleet.HubURL()}, nil
}

// buildImage tags the image by its content, so that a second Up rolls the Deployments only for a new binary.
func buildImage(binary string) (tag string, archive []byte, err error) {
	image, err := naveimage.Build(binary)
	if err != nil {
		return "", nil, err
	}
	digest, err := image.Digest()
	if err != nil {
		return "", nil, err
	}
	tag = "localhost/nave:" + digest.Hex[:12]
	var buffer bytes.Buffer
	if err := naveimage.Write(&buffer, image, tag); err != nil {
		return "", nil, err
	}
	return tag, buffer.Bytes(), nil
}

// imageBinary is the build of nave that runs in containers. Off Linux, `make build` puts one beside the host's.
func imageBinary(nave string) string {
	if runtime.GOOS == "linux" {
		return nave
	}
	return nave + "-linux"
}

func (p kindProvider) startNave(ctx context.Context, name string) error {
	nave, err := p.fleet.naveDeployment(ctx, name)
	if err != nil {
		return err
	}
	return nave.scaleBack(ctx)
}

func (p kindProvider) stopNave(ctx context.Context, name string) error {
	nave, err := p.fleet.naveDeployment(ctx, name)
	if err != nil {
		return err
	}
	if err := nave.scaleToZero(ctx); err != nil {
		return err
	}
	return p.fleet.processes().Await(ctx, "nave's pods to leave "+name, nave.evict)
}

func (p kindProvider) naveLog(ctx context.Context, name string) string {
	nave, err := p.fleet.naveDeployment(ctx, name)
	if err != nil {
		return err.Error()
	}
	return nave.log(ctx)
}
