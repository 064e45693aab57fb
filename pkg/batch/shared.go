package batch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	worthAStatement = 32 // rows
	maxSharers      = 64
	sharerPatience  = 2 * time.Millisecond
)

// Shared lets callers that each have a few rows share one statement. All of them
// get its whole result, which they may only read.
type Shared[In, Out any] struct {
	run     func([]In) (Out, error)
	callers atomic.Int32
	waiting chan *sharer[In, Out]
	batcher sync.WaitGroup
}

type sharer[In, Out any] struct {
	in   In
	out  Out
	err  error
	done sync.WaitGroup
}

// Share returns a Shared that works until Close. See Isolate for blamesData.
func Share[In, Out any](ctx context.Context, run func(context.Context, []In) (Out, error), blamesData func(error) bool) *Shared[In, Out] {
	s := &Shared[In, Out]{run: func(inputs []In) (Out, error) { return run(ctx, inputs) }, waiting: make(chan *sharer[In, Out], maxItems)}
	batcher := Batcher[*sharer[In, Out]]{
		Size:     func(*sharer[In, Out]) int { return maxBytes / maxSharers },
		Patience: func(*sharer[In, Out]) time.Duration { return sharerPatience },
		Flush:    func(sharers []*sharer[In, Out]) { s.flush(sharers, blamesData) },
	}
	s.batcher.Go(func() { batcher.Run(s.waiting) })
	return s
}

// Do returns the result of a run that included in. It goes alone if there is no other
// caller, or with so many rows that it would gain little and keep the others waiting.
func (s *Shared[In, Out]) Do(in In, rows int) (Out, error) {
	defer s.callers.Add(-1)
	if s.callers.Add(1) == 1 || rows >= worthAStatement {
		return s.run([]In{in})
	}
	one := &sharer[In, Out]{in: in}
	one.done.Add(1)
	s.waiting <- one
	one.done.Wait()
	return one.out, one.err
}

func (s *Shared[In, Out]) flush(sharers []*sharer[In, Out], blamesData func(error) bool) {
	var out Out
	Isolate(sharers, func(part []*sharer[In, Out]) (err error) {
		inputs := make([]In, len(part))
		for i, one := range part {
			inputs[i] = one.in
		}
		out, err = s.run(inputs)
		return err
	}, blamesData, func(part []*sharer[In, Out], err error) {
		for _, one := range part {
			one.out, one.err = out, err
			one.done.Done()
		}
	})
}

// Close must come after the last Do.
func (s *Shared[In, Out]) Close() {
	close(s.waiting)
	s.batcher.Wait()
}
