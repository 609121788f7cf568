package testbed

import (
	"cmp"
	"context"
	"fmt"

	"nave.dev/nave/hack/internal/kindcluster"
	"nave.dev/nave/hack/internal/naveimage"
)

// chooseProvider resolves Auto, and checks that Kind can work before anything is made. Local has no engine.
func chooseProvider(ctx context.Context, options Options) (Provider, kindcluster.Engine, error) {
	if options.Provider == Local {
		return Local, "", nil
	}
	engine, err := prepareKind(ctx, options)
	switch {
	case err == nil:
		return Kind, engine, nil
	case ctx.Err() != nil:
		return "", "", ctx.Err()
	case options.Provider == Kind:
		return "", "", fmt.Errorf("the kind provider cannot run here, so mend this or use the local one: %w", err)
	default:
		fmt.Fprintf(options.Progress, "Not using kind: %v\n", err)
		return Local, "", nil
	}
}

func prepareKind(ctx context.Context, options Options) (kindcluster.Engine, error) {
	engine, err := kindcluster.FindEngine(ctx)
	if err != nil {
		return "", err
	}
	if !options.Bare {
		if _, err := naveimage.Architecture(imageBinary(options.Nave)); err != nil {
			return "", err
		}
	}
	return engine, engine.EnsureImage(ctx, options.Progress, cmp.Or(options.NodeImage, kindcluster.DefaultNodeImage))
}
