// Package variety generates valid manifests from a seed, in pairs that differ in a few fields or in many.
package variety

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
)

// Draw settles each choice in a manifest by where that choice is, so that two Draws of one seed agree wherever they are not told to differ.
type Draw struct {
	Seed string
	// Distance is the share of the choices, in percent, that are drawn again.
	Distance int
	// Turn names one choice that takes its next option.
	Turn string

	// Choices lists the choices that were made.
	Choices []string
}

func (d *Draw) roll(at string, options int) int {
	hash := func(salt string) int {
		sum := sha256.Sum256([]byte(d.Seed + at + salt))
		return int(binary.BigEndian.Uint32(sum[:]) >> 1)
	}
	d.Choices = append(d.Choices, at)
	switch {
	case at == d.Turn:
		return (hash("") + 1) % options
	case hash("again?")%100 < d.Distance:
		return hash("again") % options
	}
	return hash("") % options
}

// shape is a generator of a value. Its nil is no value.
type shape func(d *Draw, at string) any

// object is a map of shapes or plain values. The fields under a name that begins with "+" join their parent's.
type object map[string]any

// null stands for a field that is stated as null.
type null struct{}

func (d *Draw) value(template any, at string) any {
	switch template := template.(type) {
	case shape:
		return template(d, at)
	case int:
		return int64(template)
	case object:
		fields := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(template)) {
			content := d.value(template[name], at+"."+name)
			if joined, _ := content.(map[string]any); name[0] == '+' {
				maps.Copy(fields, joined)
			} else if content == (null{}) {
				fields[name] = nil
			} else if content != nil {
				fields[name] = content
			}
		}
		return fields
	case []any:
		items := []any{}
		for i, item := range template {
			if content := d.value(item, fmt.Sprint(at, "[", i, "]")); content != nil {
				items = append(items, content)
			}
		}
		return items
	}
	return template
}

func pick(options ...any) shape {
	return func(d *Draw, at string) any {
		i := d.roll(at, len(options))
		return d.value(options[i], fmt.Sprint(at, "|", i))
	}
}

// maybe is one of the options, or half of the time nothing.
func maybe(options ...any) shape {
	return pick(pick(options...), nil)
}

// rarely is one of the options once in six times.
func rarely(options ...any) shape {
	return pick(pick(options...), nil, nil, nil, nil, nil)
}

// either is a list in its order, or the other way round.
func either(items ...any) shape {
	return func(d *Draw, at string) any {
		list, _ := d.value(items, at).([]any)
		if d.roll(at+"~", 2) == 1 {
			slices.Reverse(list)
		}
		return list
	}
}

func list(items ...any) []any {
	return items
}
