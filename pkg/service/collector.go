package service

import (
	"os"
	"runtime/debug"
)

// ballast is never written, so it takes no memory. The collector counts it all the
// same, so between collections the heap may grow by half of it and half of what is alive.
var ballast []byte //nolint:unused // it only has to be alive

// RelaxCollector gives the heap headroom, unless GOGC or GOMEMLIMIT is set. The services
// keep only a few megabytes alive, and by default would collect dozens of times a second
// under load. A higher GOGC would multiply the memory of every burst too.
func RelaxCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 48<<20)
		debug.SetGCPercent(50)
	}
}
