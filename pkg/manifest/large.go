package manifest

import "errors"

// Content is large once it is over one of these. Below them, it takes a few dozen MiB at most.
const (
	// SmallBytes is the most bytes of content that is not large.
	SmallBytes  = 1 << 20
	smallWeight = 16 << 20
	smallMarks  = 40_000
)

var errLarge = errors.New("the content is large")

// SmallReader returns a Reader that stops before it spends memory on large content. A few hundred KiB of gzip can reach
// the limits of a bundle, so a process that reads many bundles at once tries this first, and reads the large ones in turn.
func SmallReader() *Reader {
	return &Reader{budget: budget{smallOnly: true}}
}

// Outgrown reports whether a SmallReader has stopped at large content. Its errors then say nothing about that content.
func (r *Reader) Outgrown() bool {
	return r.budget.outgrown
}
