package service

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is the least that the heap may grow by between collections.
const headroom = 28 << 20

// RelaxCollector gives the heap headroom, unless GOGC or GOMEMLIMIT is set. The services
// keep only a few megabytes alive, and by default would collect dozens of times a second
// under load. A higher GOGC alone would multiply the memory of large bodies too.
func RelaxCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		retune(struct{}{})
	}
}

// retune runs again after each collection.
func retune(struct{}) {
	const smallestHeap = 4 << 20 // the runtime treats any less as this much
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	debug.SetGCPercent(max(100, int(100*headroom/max(sample[0].Value.Uint64(), smallestHeap))))
	runtime.AddCleanup(new(*byte), retune, struct{}{})
}
