package manifest

import (
	"errors"
	"fmt"
)

// The limits of one bundle.
const (
	// MaxBytes bounds its manifests, counted after decompression and with YAML aliases expanded.
	MaxBytes = 32 << 20

	// MaxObjects bounds its objects.
	MaxObjects = 5000

	// SmallBytes is the most that a SmallReader reads.
	SmallBytes = 1 << 20
)

// A few bytes of text, such as {a: {}}, take hundreds once decoded, so MaxBytes alone does not bound memory. A value's
// weight is about what it takes on the heap. MaxBytes of real manifests stay under maxWeight.
const (
	maxWeight   = 320 << 20
	smallWeight = 16 << 20

	valueWeight = 48
	mapWeight   = 288

	maxDepth = 200
)

var (
	// ErrTooLarge is in every error about a bundle that is over its limits. It is of no use to read more after it.
	ErrTooLarge = errors.New("too large for one resource")

	errOutgrown = errors.New("the content is large")
	errTooDeep  = fmt.Errorf("values are nested more than %d deep", maxDepth)
)

// Size is what content counts against the limits of a bundle.
type Size struct {
	bytes, weight int
}

// SizeOf measures valid JSON without decoding it.
func SizeOf(document []byte) Size {
	size, quoted := Size{bytes: len(document), weight: valueWeight}, false
	for i := 0; i < len(document); i++ {
		switch c := document[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{':
			size.weight += mapWeight + valueWeight
		case c == '[' || c == ',':
			size.weight += valueWeight
		}
	}
	return size
}

// Times returns the size of so many copies.
func (s Size) Times(copies int) Size {
	return Size{bytes: s.bytes * copies, weight: s.weight * copies}
}

// SmallReader returns a Reader that stops before it has spent more than a few dozen MiB. A few hundred KiB of gzip can
// reach the limits of a bundle, so a process that reads many bundles at once tries this first, and reads large ones in turn.
func SmallReader() *Reader {
	return &Reader{small: true}
}

// Outgrown reports whether a SmallReader has stopped at large content. Its errors then say nothing about that content.
func (r *Reader) Outgrown() bool {
	return r.outgrown
}

// Hold counts content that did not come through Read, and that has limits of its own.
func (r *Reader) Hold(size Size) error {
	r.used = Size{bytes: r.used.bytes + size.bytes, weight: r.used.weight + size.weight}
	return r.stopIfLarge(r.used.bytes > SmallBytes || r.used.weight > smallWeight)
}

// Grow counts content that is about to be made, or decoded, in the place of other content.
func (r *Reader) Grow(from, to Size) error {
	err := r.Hold(Size{bytes: to.bytes - from.bytes, weight: to.weight - from.weight})
	switch {
	case to.bytes > from.bytes && r.used.bytes > MaxBytes:
		return r.refuse("one cluster would get over %d MiB", MaxBytes>>20)
	case to.weight > from.weight && r.used.weight > maxWeight:
		return r.refuse("one cluster would get too many values")
	}
	return err
}

// Aside makes a document whose growth does not count afterwards, since the caller keeps nothing that was decoded from it.
func (r *Reader) Aside(produce func() ([]byte, error)) ([]byte, error) {
	defer func(before Size) { r.used = before }(r.used)
	return produce()
}

// Work counts one operation of a patch, which reads the whole document.
func (r *Reader) Work(document []byte) error {
	// setUp stands for the cost of an operation on the smallest document.
	const maxWork, setUp = 512 << 20, 1 << 10
	r.work += len(document) + setUp
	if r.work > maxWork {
		return r.refuse("the patches would pass over more than %d MiB, counted for each operation and each object; "+
			"use fewer operations, or narrow them with a target", maxWork>>20)
	}
	return nil
}

// count counts content that Read is about to decode.
func (r *Reader) count(size Size) error {
	err := r.Hold(size)
	switch {
	case size.bytes > 0 && r.used.bytes > MaxBytes:
		return r.refuse("over %d MiB, counted with gzip and YAML aliases expanded", MaxBytes>>20)
	case size.weight > 0 && r.used.weight > maxWeight:
		return r.refuse("too many values, counted with YAML aliases expanded")
	}
	return err
}

func (r *Reader) stopIfLarge(large bool) error {
	if !r.small || !large {
		return nil
	}
	r.stopped, r.outgrown = true, true
	return errOutgrown
}

func (r *Reader) refuse(format string, args ...any) error {
	r.stopped = true
	return fmt.Errorf("%w: %s", ErrTooLarge, fmt.Sprintf(format, args...))
}
