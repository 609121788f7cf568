package testbed

import (
	"context"
	"io"
	"os"

	"nave.dev/nave/hack/internal/kubebin"
)

// These environment variables name the version of Kubernetes, such as 1.31.4, for the hub and for the spokes of every
// Local fleet.
const (
	hubVersion   = "NAVE_HUB_KUBERNETES"
	spokeVersion = "NAVE_SPOKE_KUBERNETES"
)

// findPrograms returns what the provider needs of Kubernetes, in the version that the variable names, if it is set.
func (p Provider) findPrograms(ctx context.Context, progress io.Writer, variable string) (kubebin.Paths, error) {
	if p == Kind {
		return kubebin.Find(ctx, progress, kubebin.Kubectl)
	}
	names := []string{kubebin.Kubectl, kubebin.APIServer, kubebin.ControllerManager, kubebin.Scheduler}
	if version := os.Getenv(variable); version != "" {
		return kubebin.FindVersion(ctx, progress, version, names...)
	}
	return kubebin.Find(ctx, progress, names...)
}

func (r record) programsOf(cluster string) kubebin.Paths {
	if cluster == Hub || r.SpokePrograms == nil {
		return r.Programs
	}
	return r.SpokePrograms
}
