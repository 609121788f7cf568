package manifest

// A bundle is large once it is over one of these. Below them, it takes a few dozen MiB at most.
const (
	smallBytes  = 1 << 20
	smallWeight = 16 << 20
	smallMarks  = 40_000
)

// Turns lets one large bundle be read at a time, and small ones beside it. The limits of a bundle bound the memory of
// one reader only, and a few hundred KiB of gzip can reach them.
type Turns struct {
	taken chan struct{}
}

// NewTurns returns turns of which none is taken.
func NewTurns() *Turns {
	return &Turns{taken: make(chan struct{}, 1)}
}

// Reader returns a reader that waits for its turn as soon as its bundle proves large. Call done once, when the work on
// its objects is over, and use no second reader before that.
func (t *Turns) Reader() (reader *Reader, done func()) {
	reader = &Reader{budget: budget{awaitTurn: func() { t.taken <- struct{}{} }}}
	return reader, func() {
		if reader.budget.large {
			<-t.taken
		}
	}
}
