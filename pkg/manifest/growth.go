package manifest

import "fmt"

const (
	// maxWork bounds the bytes that patches pass over. Each operation of a patch reads its whole object.
	maxWork = 512 << 20
	// stepWork stands for what it costs to set up one operation, however small its object.
	stepWork = 1 << 10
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

// Hold counts content that did not come through Read, and that has limits of its own.
func (r *Reader) Hold(size Size) error {
	r.budget.bytes, r.budget.weight = r.budget.bytes+size.bytes, r.budget.weight+size.weight
	return r.budget.checkLarge()
}

// Grow counts content that is about to be made, or decoded, in the place of other content.
func (r *Reader) Grow(from, to Size) error {
	b := &r.budget
	b.bytes, b.weight = b.bytes+to.bytes-from.bytes, b.weight+to.weight-from.weight
	switch {
	case to.bytes > from.bytes && b.bytes > MaxBytes:
		return b.refuse(fmt.Sprintf("one cluster would get over %d MiB", MaxBytes>>20))
	case to.weight > from.weight && b.weight > maxWeight:
		return b.refuse("one cluster would get too many values")
	}
	return b.checkLarge()
}

// Aside makes a document whose growth does not count afterwards, since the caller keeps nothing that was decoded from it.
func (r *Reader) Aside(produce func() ([]byte, error)) ([]byte, error) {
	defer func(bytes, weight int) { r.budget.bytes, r.budget.weight = bytes, weight }(r.budget.bytes, r.budget.weight)
	return produce()
}

// Work counts one operation of a patch on a document.
func (r *Reader) Work(document []byte) error {
	if r.work += len(document) + stepWork; r.work > maxWork {
		return r.budget.refuse(fmt.Sprintf("the patches would pass over more than %d MiB, counted for each operation and each object; "+
			"use fewer operations, or narrow them with a target", maxWork>>20))
	}
	return nil
}
