package manifest

import (
	"strings"
	"testing"
)

func TestASmallReaderStopsAtLargeContentOnly(t *testing.T) {
	long := thing + "#" + strings.Repeat(" ", SmallBytes)
	for name, tc := range map[string]struct {
		streams []string
		large   bool
	}{
		"small":           {streams: []string{thing, gzipped(jsonA)}},
		"long":            {streams: []string{long}, large: true},
		"long in gzip":    {streams: []string{gzipped(long)}, large: true},
		"long in the sum": {streams: []string{long[:SmallBytes/2], long[:SmallBytes/2], thing}, large: true},
		"aliases":         {streams: []string{thing + "a: &a " + strings.Repeat("x", SmallBytes/4) + "\nb: [*a, *a, *a, *a]"}, large: true},
		"dense YAML":      {streams: []string{thing + "a: [" + strings.Repeat("a,", 40_000) + "]"}, large: true},
		"dense JSON":      {streams: []string{strings.TrimSuffix(jsonA, "}") + `,"a":[` + strings.Repeat("{},", smallWeight/mapWeight) + "{}]}"}, large: true},
	} {
		t.Run(name, func(t *testing.T) {
			read := func(reader *Reader) error {
				for _, stream := range tc.streams {
					if _, err := reader.Read("in", strings.NewReader(stream)); err != nil {
						return err
					}
				}
				return nil
			}
			small := SmallReader()
			if err := read(small); (err != nil) != tc.large || small.Outgrown() != tc.large {
				t.Errorf("a small reader gave the error %v, and is outgrown: %t", err, small.Outgrown())
			}
			if err := read(&Reader{}); err != nil {
				t.Errorf("a full reader gave %v", err)
			}
		})
	}
}
