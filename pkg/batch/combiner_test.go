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
	const callers, bad, large = 100, 5, 90
	errBad, errDown := errors.New("bad"), errors.New("down")
	for failure, victims := range map[error]int{errBad: 1, errDown: 64} {
		synctest.Test(t, func(t *testing.T) {
			combiner := batch.NewCombiner(t.Context(), func(_ context.Context, inputs []int) ([]int, error) {
				time.Sleep(time.Millisecond)
				if slices.Contains(inputs, bad) {
					return nil, failure
				}
				return inputs, nil
			}, func(err error) bool { return errors.Is(err, errDown) })
			defer combiner.Close()

			sizes := make([]int, callers)
			var calling sync.WaitGroup
			for n := range callers {
				calling.Go(func() {
					together, err := combiner.Do(n, map[bool]int{false: 1, true: 1000}[n == large])
					if sizes[n] = len(together); err == nil && !slices.Contains(together, n) {
						t.Errorf("caller %d got %v", n, together)
					}
				})
				synctest.Wait()
			}
			calling.Wait()
			served := slices.DeleteFunc(slices.Clone(sizes), func(size int) bool { return size == 0 })
			if sizes[0] != 1 || sizes[large] != 1 || sizes[callers-1] < 30 || callers-len(served) != victims {
				t.Errorf("with a run that is %v, the callers' runs had %v inputs", failure, sizes)
			}
		})
	}
}
