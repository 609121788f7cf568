package testbed

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"nave.dev/nave/hack/internal/kubebin"
	"nave.dev/nave/hack/internal/kubeconfig"
	"nave.dev/nave/hack/internal/process"
)

// Fleet is a hub and its spokes. Calls that concern different clusters may run at the same time.
type Fleet struct {
	dir    string
	record record
	reused bool
}

// provider is what differs between Local and Kind.
type provider interface {
	// create makes one cluster and writes its kubeconfig.
	create(ctx context.Context, name string) error
	running(ctx context.Context, name string) bool
	// destroy ends one cluster, however far its creation came.
	destroy(ctx context.Context, name string) error
	// prepareInstall returns the flags that `nave init` and `nave join` need on this provider.
	prepareInstall(ctx context.Context, progress io.Writer) (initFlags, joinFlags []string, err error)
	startNave(ctx context.Context, name string) error
	stopNave(ctx context.Context, name string) error
	// naveLog quotes the end of nave's log, for an error.
	naveLog(ctx context.Context, name string) string
}

func (f *Fleet) provider() provider {
	if f.record.Provider == Kind {
		return kindProvider{f}
	}
	return localProvider{f}
}

// processes are nave's own and the reaper. Each Local cluster has a group of its own.
func (f *Fleet) processes() process.Group {
	return process.Group{Dir: filepath.Join(f.dir, stateDir), Detach: f.record.Detach}
}

// Provider is Local or Kind.
func (f *Fleet) Provider() Provider { return f.record.Provider }

// Reused reports whether Up found the clusters running, and did not make them.
func (f *Fleet) Reused() bool { return f.reused }

// Spokes lists the names of the spokes, from spoke-1 up.
func (f *Fleet) Spokes() []string { return spokeNames(f.record.Spokes) }

func spokeNames(count int) []string {
	var names []string
	for i := 1; i <= count; i++ {
		names = append(names, fmt.Sprintf("spoke-%d", i))
	}
	return names
}

// Clusters lists the names of the hub and the spokes.
func (f *Fleet) Clusters() []string { return append([]string{Hub}, f.Spokes()...) }

// Kubectl is the path of a kubectl binary.
func (f *Fleet) Kubectl() string { return f.record.Programs[kubebin.Kubectl] }

// RESTConfig returns the administrator's access to the named cluster, without a client-side rate limit.
func (f *Fleet) RESTConfig(name string) (*rest.Config, error) {
	if err := f.has(name); err != nil {
		return nil, err
	}
	return kubeconfig.RESTConfig(f.Kubeconfig(name))
}

// Stop ends nave's process for the named cluster and keeps it away until Start. On Local that is a SIGKILL; on Kind
// the Deployment is scaled to zero, and Stop returns when its pods are gone.
func (f *Fleet) Stop(ctx context.Context, name string) error {
	if err := f.has(name); err != nil {
		return err
	}
	return f.provider().stopNave(ctx, name)
}

// Start starts nave's process for the named cluster, unless it runs. It does not wait for nave to act. On a Bare
// fleet, run `nave init` or `nave join` first.
func (f *Fleet) Start(ctx context.Context, name string) error {
	if err := f.has(name); err != nil {
		return err
	}
	return f.provider().startNave(ctx, name)
}

// PID returns the ID of nave's process for the named Local cluster.
func (f *Fleet) PID(name string) (int, error) {
	if err := f.hasOn(Local, name); err != nil {
		return 0, err
	}
	return f.processes().PID(naveProcess(name))
}

// APIServerPID returns the process ID of the named Local cluster's API server.
func (f *Fleet) APIServerPID(name string) (int, error) {
	if err := f.hasOn(Local, name); err != nil {
		return 0, err
	}
	return localProvider{f}.cluster(name).APIServerPID()
}

// LogTail quotes the end of nave's log for the named cluster.
func (f *Fleet) LogTail(ctx context.Context, name string) string {
	return f.provider().naveLog(ctx, name)
}

// StopAPIServer kills the API server of the named Local cluster.
func (f *Fleet) StopAPIServer(ctx context.Context, name string) error {
	if err := f.hasOn(Local, name); err != nil {
		return err
	}
	return localProvider{f}.cluster(name).StopAPIServer(ctx)
}

// DrainAPIServer tells that API server to stop. It serves on for as long as its --shutdown-delay-duration, or until
// StopAPIServer.
func (f *Fleet) DrainAPIServer(name string) error {
	if err := f.hasOn(Local, name); err != nil {
		return err
	}
	return localProvider{f}.cluster(name).DrainAPIServer()
}

// StartAPIServer brings that API server back, with its address and data, and waits until it is ready.
func (f *Fleet) StartAPIServer(ctx context.Context, name string) error {
	if err := f.hasOn(Local, name); err != nil {
		return err
	}
	return localProvider{f}.cluster(name).StartAPIServer(ctx)
}

// Reissue returns a ServiceAccount token of the named Local cluster with another end, since Kubernetes issues none that
// lasts less than ten minutes.
func (f *Fleet) Reissue(name, token string, expires time.Time) (string, error) {
	if err := f.hasOn(Local, name); err != nil {
		return "", err
	}
	return localProvider{f}.cluster(name).Reissue(token, expires)
}

// Pause freezes the container of the named Kind cluster: its API server, its pods and nave.
func (f *Fleet) Pause(ctx context.Context, name string) error {
	if err := f.hasOn(Kind, name); err != nil {
		return err
	}
	return kindProvider{f}.cluster(name).Pause(ctx)
}

// Unpause undoes Pause.
func (f *Fleet) Unpause(ctx context.Context, name string) error {
	if err := f.hasOn(Kind, name); err != nil {
		return err
	}
	return kindProvider{f}.cluster(name).Unpause(ctx)
}

// LoadProgram makes an image of a static Linux binary, loads it into the named Kind cluster, and returns its name.
func (f *Fleet) LoadProgram(name, binary string) (image string, err error) {
	image, archive, err := buildImage(binary)
	if err != nil {
		return "", err
	}
	return image, f.LoadImage(name, archive)
}

// LoadImage loads an image archive into the named Kind cluster.
func (f *Fleet) LoadImage(name string, archive []byte) error {
	if err := f.hasOn(Kind, name); err != nil {
		return err
	}
	return kindProvider{f}.cluster(name).LoadImage(archive)
}

// HubURL is where the pods of a Kind fleet reach its hub.
func (f *Fleet) HubURL() string { return kindProvider{f}.cluster(Hub).InternalURL() }

func (f *Fleet) has(name string) error {
	if !slices.Contains(f.Clusters(), name) {
		return fmt.Errorf("the fleet has no cluster %q; name one of %s", name, strings.Join(f.Clusters(), ", "))
	}
	return nil
}

func (f *Fleet) hasOn(provider Provider, name string) error {
	if f.record.Provider != provider {
		return fmt.Errorf("only the %s provider can do that, and this fleet is %s", provider, f.record.Provider)
	}
	return f.has(name)
}
