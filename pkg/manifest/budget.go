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
)

// Text of a few bytes, such as {a: {}}, can take hundreds once decoded, so MaxBytes alone does not bound memory. Each
// value is charged about what it takes on the heap, against an allowance that MaxBytes of real manifests stay under.
const (
	maxWeight = 320 << 20

	valueWeight = 48
	mapWeight   = 288

	// documentWeight stands for the time that it takes to set up a parser.
	documentWeight = 4096

	maxDepth = 200
)

// ErrTooLarge is in every error about a bundle that is over its limits. To read on after it is of no use.
var ErrTooLarge = errors.New("too large for one resource")

var errTooDeep = fmt.Errorf("values are nested more than %d deep", maxDepth)

// budget counts what a bundle has used.
type budget struct {
	bytes, weight, objects int
	spent                  bool
	// smallOnly is for a SmallReader, which is outgrown once it has met large content.
	smallOnly, outgrown bool

	// place is the file that is being read, and warnings are of the keys that it repeats.
	place    string
	warnings []string
}

// warn keeps the first few warnings. It words no others, since to word one may take a pass over the document.
func (b *budget) warn(word func() error) {
	if len(b.warnings) < maxListed {
		b.warnings = append(b.warnings, fmt.Sprintf("%s: %v", b.place, word()))
	}
}

func (b *budget) proveLarge() error {
	if !b.smallOnly {
		return nil
	}
	b.spent, b.outgrown = true, true
	return errLarge
}

func (b *budget) checkLarge() error {
	if b.bytes > SmallBytes || b.weight > smallWeight {
		return b.proveLarge()
	}
	return nil
}

func (b *budget) bytesLeft() int {
	return max(0, MaxBytes-b.bytes)
}

func (b *budget) addBytes(n int) error {
	if b.bytes += n; b.bytes > MaxBytes {
		return b.refuse(fmt.Sprintf("over %d MiB, counted with gzip and YAML aliases expanded", MaxBytes>>20))
	}
	return b.checkLarge()
}

func (b *budget) addWeight(n int) error {
	if b.weight += n; b.weight > maxWeight {
		return b.refuse("too many values, counted with YAML aliases expanded")
	}
	return b.checkLarge()
}

func (b *budget) addObject() error {
	if b.objects++; b.objects > MaxObjects {
		return b.refuse(fmt.Sprintf("over %d objects", MaxObjects))
	}
	return nil
}

func (b *budget) refuse(cause string) error {
	b.spent = true
	return fmt.Errorf("%w: %s", ErrTooLarge, cause)
}
