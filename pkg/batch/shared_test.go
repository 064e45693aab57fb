package batch_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parkinglot-dev/parkinglot/pkg/batch"
)

func TestSmallCallersShareARunAndABadOneFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const bad, large, callers = 5, 6, 20
		errBad := errors.New("bad")
		shared := batch.Share(t.Context(), func(_ context.Context, inputs []int) ([]int, error) {
			time.Sleep(time.Millisecond)
			if slices.Contains(inputs, bad) {
				return nil, errBad
			}
			return inputs, nil
		}, func(err error) bool { return errors.Is(err, errBad) })
		defer shared.Close()

		company := make([]int, callers)
		var calling sync.WaitGroup
		for n := range callers {
			calling.Go(func() {
				rows := 1
				if n == large {
					rows = 1000
				}
				together, err := shared.Do(n, rows)
				if company[n] = len(together); (n == bad) != (err != nil) || err == nil && !slices.Contains(together, n) {
					t.Errorf("caller %d got %v, %v", n, together, err)
				}
			})
			synctest.Wait()
		}
		calling.Wait()
		if company[0] != 1 || company[large] != 1 || company[callers-1] < callers/4 {
			t.Errorf("the callers' runs had %v inputs", company)
		}
	})
}
