package testbed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"nave.dev/nave/hack/internal/filelock"
)

// Up starts a fleet and waits until every spoke is Ready on the hub. If it fails or ctx ends, it removes what it made.
//
// A running fleet of the same shape in Options.Dir keeps its clusters and their contents, and gets nave installed
// again. One whose clusters no longer run is replaced.
func Up(ctx context.Context, options Options) (*Fleet, error) {
	options, err := options.complete()
	if err != nil {
		return nil, err
	}
	if options.Dir == "" {
		options.Dir = filepath.Join(os.TempDir(), "nave-fleet-"+randomID())
	}
	if options.Dir, err = filepath.Abs(options.Dir); err != nil {
		return nil, err
	}
	madeDirs := missingDirs(options.Dir)
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, err
	}
	unlock, err := filelock.Acquire(ctx, options.Dir)
	if err != nil {
		return nil, err
	}
	defer unlock()

	existing, err := Open(options.Dir)
	switch {
	case errors.Is(err, ErrNoFleet):
	case err != nil:
		return nil, err
	case existing.running(ctx):
		return existing.reuse(ctx, options)
	case ctx.Err() != nil:
		// An interrupted check says nothing about the clusters.
		return nil, ctx.Err()
	default:
		fmt.Fprintf(options.Progress, "Replacing the fleet in %s, which no longer runs\n", options.Dir)
		if err := existing.remove(ctx); err != nil {
			return nil, err
		}
		madeDirs = existing.record.MadeDirs
	}
	fleet, err := create(ctx, options, madeDirs)
	if err != nil {
		removeEmptyDirs(options.Dir, madeDirs)
	}
	return fleet, err
}

func create(ctx context.Context, options Options, madeDirs int) (*Fleet, error) {
	provider, engine, err := chooseProvider(ctx, options)
	if err != nil {
		return nil, err
	}
	programs, err := provider.findPrograms(ctx, options.Progress, hubVersion)
	if err != nil {
		return nil, err
	}
	spokePrograms, err := provider.findPrograms(ctx, options.Progress, spokeVersion)
	if err != nil {
		return nil, err
	}
	fleet := &Fleet{dir: options.Dir, record: record{
		Provider: provider, Engine: engine, Spokes: options.Spokes, NodeImage: options.NodeImage, HubRunsPods: options.HubRunsPods,
		Nave: options.Nave, HubArgs: options.HubArgs, SpokeArgs: options.SpokeArgs, Detach: options.Detach,
		IdleSpokes: options.IdleSpokes, Durable: options.Durable, APIServerArgs: options.APIServerArgs, Programs: programs, SpokePrograms: spokePrograms,
		ID: randomID(), MadeDirs: madeDirs,
	}}
	if err := fleet.createFiles(); err != nil {
		return nil, err
	}
	if err := fleet.build(ctx, options); err != nil {
		fmt.Fprintln(options.Progress, "Removing the unfinished fleet")
		return nil, errors.Join(err, fleet.remove(context.WithoutCancel(ctx)))
	}
	return fleet, nil
}

func (f *Fleet) build(ctx context.Context, options Options) error {
	if !options.Detach {
		if err := f.startReaper(); err != nil {
			return err
		}
	}
	fmt.Fprintf(options.Progress, "Starting %s with the %s provider\n", strings.Join(f.Clusters(), ", "), f.record.Provider)
	if err := inParallel(ctx, f.Clusters(), f.provider().create); err != nil {
		return err
	}
	if err := f.writeMergedKubeconfig(); err != nil {
		return err
	}
	f.record.Created = true
	if err := f.save(); err != nil || options.Bare {
		return err
	}
	return f.install(ctx, options.Progress)
}

// reuse leaves the fleet in place when it fails, because this call did not make it.
func (f *Fleet) reuse(ctx context.Context, options Options) (*Fleet, error) {
	if !f.record.hasShape(options) {
		return nil, fmt.Errorf("a different fleet (provider %s, spokes %d) is running in %s; take it down first, or choose another directory",
			f.record.Provider, f.record.Spokes, f.dir)
	}
	fmt.Fprintf(options.Progress, "Keeping the clusters that are running in %s\n", f.dir)
	f.reused = true
	f.record.Nave, f.record.HubArgs, f.record.SpokeArgs = options.Nave, options.HubArgs, options.SpokeArgs
	err := f.save()
	if err == nil && !options.Bare {
		err = f.install(ctx, options.Progress)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (r record) hasShape(options Options) bool {
	sameProvider := options.Provider == Auto || options.Provider == r.Provider
	sameImage := r.Provider != Kind || options.NodeImage == "" || options.NodeImage == r.NodeImage
	return sameProvider && sameImage && options.Spokes == r.Spokes && options.HubRunsPods == r.HubRunsPods &&
		options.IdleSpokes == r.IdleSpokes && options.Durable == r.Durable && options.Detach == r.Detach && maps.EqualFunc(options.APIServerArgs, r.APIServerArgs, slices.Equal)
}

func (f *Fleet) running(ctx context.Context) bool {
	return f.record.Created && !slices.ContainsFunc(f.Clusters(), func(name string) bool {
		return !f.provider().running(ctx, name)
	})
}

// inParallel calls do for every name, and cancels the other calls when one fails.
func inParallel(ctx context.Context, names []string, do func(ctx context.Context, name string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, name := range names {
		group.Go(func() error { return do(ctx, name) })
	}
	return group.Wait()
}

func randomID() string { return strings.ToLower(rand.Text()[:8]) }
