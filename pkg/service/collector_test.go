package service_test

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/parkinglot-dev/parkinglot/pkg/service"
	"github.com/parkinglot-dev/parkinglot/test/harness"
)

func TestOnlyASmallHeapGetsHeadroom(t *testing.T) {
	awaitPercent := func(least, most uint64) {
		harness.Eventually(t, func() error {
			runtime.GC()
			sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			if metrics.Read(sample); sample[0].Value.Uint64() < least || sample[0].Value.Uint64() > most {
				return fmt.Errorf("the heap may grow by %d%%", sample[0].Value.Uint64())
			}
			return nil
		})
	}
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	service.RelaxCollector()
	awaitPercent(300, 700)
	large := make([]byte, 64<<20)
	awaitPercent(100, 100)
	runtime.KeepAlive(large)
	awaitPercent(300, 700)
}
