package dispatch

import (
	"runtime"
	"strings"
	"testing"

	"nave.dev/nave/api/v1alpha1"
)

func TestEqualPayloadsTakeMemoryOnceAcrossCollections(t *testing.T) {
	const size, count = 1 << 20, 32
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	var all []*v1alpha1.Assignment
	for range count {
		stored := &v1alpha1.Assignment{}
		stored.Spec.Payload = &v1alpha1.Payload{Inline: strings.Repeat("x", size)}
		compact(stored)
		all = append(all, stored)
		runtime.GC()
	}
	if grown := heap() - before; grown > 4*size || len(all[count-1].Spec.Payload.Inline) != size {
		t.Errorf("%d equal payloads of %d bytes take %d", count, size, grown)
	}
	runtime.KeepAlive(all)
}
