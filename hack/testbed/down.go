package testbed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/hashicorp/go-multierror"

	"nave.dev/nave/hack/internal/filelock"
	"nave.dev/nave/hack/internal/process"
)

const reaperRole process.Role = "reaper"

func init() { reaperRole.Serve(reap) }

// Down removes all that Up made, and nothing else. It may be called twice. It finishes even when ctx has ended, as a
// test's own context has by the time of its clean-up.
func (f *Fleet) Down(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	unlock, err := filelock.Acquire(ctx, f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer unlock()

	// Once the fleet is gone, files and fleets that have come to its directory are somebody else's.
	current, err := Open(f.dir)
	if errors.Is(err, ErrNoFleet) {
		return nil
	}
	if err != nil || current.record.ID != f.record.ID {
		return err
	}
	if err := f.remove(ctx); err != nil {
		return err
	}
	removeEmptyDirs(f.dir, f.record.MadeDirs)
	return nil
}

// remove keeps the files until all else is gone, because they are the only way to find the rest again.
func (f *Fleet) remove(ctx context.Context) error {
	var removals multierror.Group
	removals.Go(func() error { return f.processes().KillAll(ctx) })
	for _, name := range f.Clusters() {
		removals.Go(func() error { return f.provider().destroy(ctx, name) })
	}
	if err := removals.Wait().ErrorOrNil(); err != nil {
		return fmt.Errorf("part of the fleet in %s is left, so mend this and take it down again: %w", f.dir, err)
	}
	return f.removeFiles()
}

// startReaper starts a process that takes the fleet down when this one ends without having done so. A parent-death
// signal alone would leave containers and files, and only Linux has one.
func (f *Fleet) startReaper() error {
	return f.processes().StartRole(reaperRole, process.Spec{
		Name: string(reaperRole), Args: []string{f.dir}, Log: f.statePath("reaper.log"), Survivor: true,
	})
}

func reap(args []string) error {
	fleet, err := Open(args[0])
	if err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	return fleet.Down(context.Background())
}
