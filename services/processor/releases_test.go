package processor

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parkinglot-dev/parkinglot/pkg/bus/wire"
)

func TestAStandbyGoesOnlyOnceItsNumberIsReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := releases{byDispatch: map[int64]*release{}}
		r.hear("", &wire.Released{Dispatch: 1, UpTo: 1}) // before the dispatch itself
		fates := []string{"waits", "waits", "waits", "waits"}
		ctx, giveUp := context.WithCancel(t.Context())
		for i, dispatch := range []int64{1, 1, 1, 2} {
			go func() { fates[i] = map[bool]string{true: "goes", false: "back"}[r.await(ctx, dispatch, uint32(i+1))] }()
		}
		expect := func(want ...string) {
			t.Helper()
			if synctest.Wait(); !slices.Equal(fates, want) {
				t.Fatalf("got %v, want %v", fates, want)
			}
		}
		expect("goes", "waits", "waits", "waits")
		r.hear("", &wire.Released{Dispatch: 1, UpTo: 2})
		r.hear("", &wire.Released{Dispatch: 1, Withdrawn: true})
		expect("goes", "goes", "back", "waits")
		giveUp()
		expect("goes", "goes", "back", "back")

		time.Sleep(2 * releaseMemory)
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.byDispatch) > 0 {
			t.Errorf("%d dispatches are still remembered", len(r.byDispatch))
		}
	})
}
