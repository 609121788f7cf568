package manifest

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestALargeBundleWaitsForAnotherAndASmallOneDoesNot(t *testing.T) {
	long := thing + "#" + strings.Repeat(" ", smallBytes)
	for name, tc := range map[string]struct {
		streams []string
		waits   bool
	}{
		"small":           {streams: []string{thing, gzipped(jsonA)}},
		"long":            {streams: []string{long}, waits: true},
		"long in gzip":    {streams: []string{gzipped(long)}, waits: true},
		"long in the sum": {streams: []string{long[:smallBytes/2], long[:smallBytes/2], thing}, waits: true},
		"aliases":         {streams: []string{thing + "a: &a " + strings.Repeat("x", smallBytes/4) + "\nb: [*a, *a, *a, *a]"}, waits: true},
		"dense YAML":      {streams: []string{thing + "a: [" + strings.Repeat("a,", smallMarks) + "]"}, waits: true},
		"dense JSON":      {streams: []string{strings.TrimSuffix(jsonA, "}") + `,"a":[` + strings.Repeat("{},", smallWeight/mapWeight) + "{}]}"}, waits: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				turns := NewTurns()
				start := func(streams ...string) (finished *atomic.Bool, done func()) {
					finished = &atomic.Bool{}
					reader, done := turns.Reader()
					go func() {
						for _, stream := range streams {
							if objects, err := reader.Read("in", strings.NewReader(stream)); err != nil || len(objects) != 1 {
								t.Errorf("got %d objects and the error %v", len(objects), err)
							}
						}
						finished.Store(true)
					}()
					synctest.Wait()
					return finished, done
				}

				_, firstDone := start(long)
				second, secondDone := start(tc.streams...)
				if waits := !second.Load(); waits != tc.waits {
					t.Errorf("waits: %t", waits)
				}
				firstDone()
				synctest.Wait()
				if !second.Load() {
					t.Fatal("it still waits after the first is done")
				}
				secondDone()
				if third, _ := start(long); !third.Load() {
					t.Error("it kept its turn")
				}
			})
		})
	}
}
