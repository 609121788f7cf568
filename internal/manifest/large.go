package manifest

import "context"

// Content is large once it is over one of these. Below them, it takes a few dozen MiB at most.
const (
	// SmallBytes is the most bytes of content that is not large.
	SmallBytes  = 1 << 20
	smallWeight = 16 << 20
	smallMarks  = 40_000
)

type gateKey struct{}

// WithGate returns a context in which work on large content goes on only if gate returns no error. The limits of a bundle
// bound the memory of one piece of work only, and a few hundred KiB of gzip can reach them. gate must not block.
func WithGate(ctx context.Context, gate func() error) context.Context {
	return context.WithValue(ctx, gateKey{}, gate)
}

// EnterLarge is called before memory is spent on large content. With an error, the work stops and is tried again later.
func EnterLarge(ctx context.Context) error {
	if gate, gated := ctx.Value(gateKey{}).(func() error); gated {
		return gate()
	}
	return nil
}
