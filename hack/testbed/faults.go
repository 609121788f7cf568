package testbed

import (
	clientv3 "go.etcd.io/etcd/client/v3"

	"nave.dev/nave/hack/internal/process"
)

// StartWith is Start on a Local fleet with the caller's own command line, such as one whose kubeconfig leads through a
// proxy. Stop kills the process like any other.
func (f *Fleet) StartWith(name string, args ...string) error {
	if err := f.hasOn(Local, name); err != nil {
		return err
	}
	return f.processes().Start(process.Spec{
		Name: naveProcess(name), Path: f.record.Nave, Args: args, Env: f.Environ(name), Dir: f.statePath(name), Log: f.LogFile(name),
	})
}

// NaveRuns reports whether nave's process for the named Local cluster is alive.
func (f *Fleet) NaveRuns(name string) bool { return f.processes().Running(naveProcess(name)) }

// Etcd returns a client of the named Local cluster's etcd, which the caller closes. A watch there sees the changes of all
// kinds in one sequence, and misses none while the API server restarts.
func (f *Fleet) Etcd(name string) (*clientv3.Client, error) {
	if err := f.hasOn(Local, name); err != nil {
		return nil, err
	}
	return clientv3.New(clientv3.Config{Endpoints: []string{localProvider{f}.cluster(name).EtcdEndpoint()}})
}
