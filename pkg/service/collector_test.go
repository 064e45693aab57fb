package service_test

import (
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/parkinglot-dev/parkinglot/pkg/service"
)

func TestHeadroomDoesNotMultiplyABurst(t *testing.T) {
	goal := func() int {
		runtime.GC()
		sample := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}}
		metrics.Read(sample)
		return int(sample[0].Value.Uint64() >> 20)
	}
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	service.RelaxCollector()
	atRest, burst := goal(), make([]byte, 16<<20)
	if grown := goal() - atRest; atRest < 72 || grown > 26 {
		t.Errorf("the heap's goal is %d MiB at rest, and %d more with 16 alive", atRest, grown)
	}
	runtime.KeepAlive(burst)
}
