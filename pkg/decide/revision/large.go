package revision

import (
	"context"

	"nave.dev/nave/pkg/manifest"
)

type gateKey struct{}

// WithGate returns a context in which work on large content goes on only if gate returns no error.
func WithGate(ctx context.Context, gate func() error) context.Context {
	return context.WithValue(ctx, gateKey{}, gate)
}

// EnterLarge is called before memory is spent on large content.
func EnterLarge(ctx context.Context) error {
	if gate, gated := ctx.Value(gateKey{}).(func() error); gated {
		return gate()
	}
	return nil
}

// WithReader does work with a small reader, and again with a full one if the content proves large and the gate is open.
func WithReader(ctx context.Context, work func(*manifest.Reader)) error {
	small := manifest.SmallReader()
	work(small)
	if !small.Outgrown() {
		return nil
	}
	err := EnterLarge(ctx)
	if err == nil {
		work(&manifest.Reader{})
	}
	return err
}
