package process

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"nave.dev/nave/pkg/pace"
)

const (
	lull = 3 * time.Second
	// A process that allocates less than calm in a lull is at rest. It tidies up if it has allocated burst since it last did.
	calm, burst = 512 << 10, 16 << 20
)

// returnMemory gives the system back what a burst has left, which Go would keep for minutes in a process that then
// allocates too little to collect.
func returnMemory(ctx context.Context) {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var seen, tidied uint64
	for pace.Sleep(ctx, lull) {
		metrics.Read(sample)
		allocated := sample[0].Value.Uint64()
		if allocated-seen < calm && allocated-tidied > burst {
			// A sync.Pool lets go at the second collection.
			runtime.GC()
			debug.FreeOSMemory()
			tidied = allocated
		}
		seen = allocated
	}
}
