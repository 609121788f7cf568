package localcluster

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// Offline stops the control plane of a cluster that runs no pods, calls work with etcd's data directory, and starts the
// control plane again at the same address.
func (c Cluster) Offline(ctx context.Context, work func(data string) error) error {
	if c.RunsPods {
		return errors.New("only a cluster that runs no pods can be taken offline")
	}
	for _, part := range []string{controllerManager, apiServer, etcd} {
		if err := c.Processes.Kill(ctx, c.processName(part)); err != nil {
			return err
		}
	}
	if err := errors.Join(os.RemoveAll(filepath.Join(c.Dir, etcdSocket)), work(filepath.Join(c.Dir, etcdData))); err != nil {
		return err
	}
	if err := c.startEtcd(ctx); err != nil {
		return err
	}
	if err := c.StartAPIServer(ctx); err != nil {
		return err
	}
	return c.startControllerManager()
}
