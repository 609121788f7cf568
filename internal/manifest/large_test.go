package manifest

import (
	"context"
	"errors"
	"strings"
	"testing"
)

func TestALargeBundleStopsAtAShutGateAndASmallOneDoesNot(t *testing.T) {
	long := thing + "#" + strings.Repeat(" ", SmallBytes)
	for name, tc := range map[string]struct {
		streams []string
		waits   bool
	}{
		"small":           {streams: []string{thing, gzipped(jsonA)}},
		"long":            {streams: []string{long}, waits: true},
		"long in gzip":    {streams: []string{gzipped(long)}, waits: true},
		"long in the sum": {streams: []string{long[:SmallBytes/2], long[:SmallBytes/2], thing}, waits: true},
		"aliases":         {streams: []string{thing + "a: &a " + strings.Repeat("x", SmallBytes/4) + "\nb: [*a, *a, *a, *a]"}, waits: true},
		"dense YAML":      {streams: []string{thing + "a: [" + strings.Repeat("a,", smallMarks) + "]"}, waits: true},
		"dense JSON":      {streams: []string{strings.TrimSuffix(jsonA, "}") + `,"a":[` + strings.Repeat("{},", smallWeight/mapWeight) + "{}]}"}, waits: true},
	} {
		t.Run(name, func(t *testing.T) {
			read := func(gate error) (reader *Reader, err error) {
				reader = NewReader(WithGate(t.Context(), func() error { return gate }))
				for _, stream := range tc.streams {
					if _, err := reader.Read("in", strings.NewReader(stream)); err != nil {
						return reader, err
					}
				}
				return reader, nil
			}
			shut := errors.New("shut")
			if reader, err := read(shut); (err != nil) != tc.waits || errors.Is(reader.Interrupted(), shut) != tc.waits {
				t.Errorf("at a shut gate, got the error %v and the interruption %v", err, reader.Interrupted())
			}
			if _, err := read(nil); err != nil {
				t.Errorf("at an open gate, got %v", err)
			}
		})
	}
}

func TestReadingStopsWhenItsContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	reader := NewReader(ctx)
	if objects, err := reader.Read("in", strings.NewReader(thing)); err == nil || !errors.Is(reader.Interrupted(), context.Canceled) {
		t.Errorf("got %d objects, the error %v and the interruption %v", len(objects), err, reader.Interrupted())
	}
}
