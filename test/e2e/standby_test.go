package e2e

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/parkinglot-dev/parkinglot/pkg/api"
	"github.com/parkinglot-dev/parkinglot/test/harness"
)

// It runs alone, since standbys are only for processors that are quick to start a call.
func TestRequestsOnStandbyKeepTheLimitAndGoBackWhenCallsHang(t *testing.T) {
	lot := startLot(t, harness.Options{Processors: 2})
	const limit, quick, all = 4, 150, 200
	// On a busy machine a lane may see no use for standbys, so new destinations try until one does.
	until(t, "no request ever stood by", func() bool {
		hang, open := harness.Barrier(t)
		var calls atomic.Int32
		f := setUpIn(t, lot, fmt.Sprint("concurrency: ", limit), func(w http.ResponseWriter, call harness.Call) {
			if briefly(w, call); calls.Add(1) > quick {
				hang(w, call)
			}
		})
		f.parkMany(all)
		f.down.Await(t, quick+limit)
		f.awaitStats("rest", func(s api.Stats) bool {
			return s.Counts["PROCESSED"] == quick && s.Counts["PROCESSING"] == limit && s.Counts["NEW"] == all-quick-limit
		})
		handedBack := 0
		for _, request := range f.all() {
			if request.Status == api.New && request.Version >= 4 {
				handedBack++
				holds(t, request.Attempts == 0 && !request.MaybeSent, "standing by cost it something: %+v", request)
			}
		}
		open()
		f.eachArrivedOnce(all)
		equal(t, "peak", f.down.Peak(), limit)
		return handedBack > 0
	})
}
