package batch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	worthAStatement = 32 // rows
	maxCombined     = 64 // callers
	combineWithin   = 2 * time.Millisecond
)

// Combiner lets callers that each have a few rows share one statement. All of them
// get its whole result, and each may change only its own part.
type Combiner[In, Out any] struct {
	run         func([]In) (Out, error)
	concernsAll func(error) bool
	callers     atomic.Int32
	waiting     chan *caller[In, Out]
	batcher     sync.WaitGroup
}

type caller[In, Out any] struct {
	in      In
	out     Out
	err     error
	company int
	done    sync.WaitGroup
}

// NewCombiner returns a Combiner that works until Close. After an error that need
// not concern all who shared a run, each of them tries again alone.
func NewCombiner[In, Out any](ctx context.Context, run func(context.Context, []In) (Out, error), concernsAll func(error) bool) *Combiner[In, Out] {
	c := &Combiner[In, Out]{
		run:         func(inputs []In) (Out, error) { return run(ctx, inputs) },
		concernsAll: concernsAll, waiting: make(chan *caller[In, Out], maxItems),
	}
	patience := func(*caller[In, Out]) time.Duration { return combineWithin }
	c.batcher.Go(func() {
		Batcher[*caller[In, Out]]{Most: maxCombined, Patience: patience, Flush: c.flush}.Run(c.waiting)
	})
	return c
}

// Do returns the result of a run that included in. It goes alone if there is no other
// caller, or with so many rows that it would gain little and keep the others waiting.
func (c *Combiner[In, Out]) Do(in In, rows int) (Out, error) {
	defer c.callers.Add(-1)
	if c.callers.Add(1) > 1 && rows < worthAStatement {
		one := &caller[In, Out]{in: in}
		one.done.Add(1)
		c.waiting <- one
		if one.done.Wait(); one.err == nil || one.company == 0 || c.concernsAll(one.err) {
			return one.out, one.err
		}
	}
	return c.run([]In{in})
}

func (c *Combiner[In, Out]) flush(callers []*caller[In, Out]) {
	inputs := make([]In, len(callers))
	for i, one := range callers {
		inputs[i] = one.in
	}
	out, err := c.run(inputs)
	for _, one := range callers {
		one.out, one.err, one.company = out, err, len(callers)-1
		one.done.Done()
	}
}

// Close must come after the last Do.
func (c *Combiner[In, Out]) Close() {
	close(c.waiting)
	c.batcher.Wait()
}
