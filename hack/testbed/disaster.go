package testbed

import (
	"context"
	"errors"
	"os"
)

// SnapshotHub copies a Local hub's etcd into a new directory. The hub's API server is away meanwhile.
func (f *Fleet) SnapshotHub(ctx context.Context, dir string) error {
	return f.hubOffline(ctx, func(data string) error { return os.CopyFS(dir, os.DirFS(data)) })
}

// RestoreHub puts such a copy back. Resource versions go back with it, as in a restore without --bump-revision.
func (f *Fleet) RestoreHub(ctx context.Context, dir string) error {
	return f.hubOffline(ctx, func(data string) error { return errors.Join(os.RemoveAll(data), os.CopyFS(data, os.DirFS(dir))) })
}

func (f *Fleet) hubOffline(ctx context.Context, work func(data string) error) error {
	if err := f.hasOn(Local, Hub); err != nil {
		return err
	}
	return localProvider{f}.cluster(Hub).Offline(ctx, work)
}

// ReplaceHub ends a Local hub and nave's process for it, and makes an empty cluster with new keys in its place.
func (f *Fleet) ReplaceHub(ctx context.Context) error {
	if err := f.hasOn(Local, Hub); err != nil {
		return err
	}
	local := localProvider{f}
	if err := errors.Join(local.stopNave(ctx, Hub), local.destroy(ctx, Hub), os.RemoveAll(f.statePath(Hub))); err != nil {
		return err
	}
	return local.create(ctx, Hub)
}
