// Package batch lets concurrent callers share a commit.
package batch

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"time"
)

// A batch costs the database about as much as thirty of its rows, so batches
// must grow under load; but an idle lot must not wait for company.
const (
	lingerPerItem = 250 * time.Microsecond
	maxLinger     = 20 * time.Millisecond
	lookAgain     = 3 * time.Millisecond
	plenty        = 200 // items, for which no more company is worth a wait
)

// Linger returns how long to let work pile up, given the size of the last batch.
func Linger(last int) time.Duration {
	return min(time.Duration(max(last-1, 0))*lingerPerItem, maxLinger)
}

// Bounds of one batch. An item that is larger than maxBytes goes alone.
const (
	maxItems = 1000
	maxBytes = 4 << 20
)

// Flushes follow one another, which is what makes batches grow. Only when one
// is slow does another start beside it.
const (
	slowFlush  = 50 * time.Millisecond
	maxFlushes = 4
)

// Batcher gathers items and flushes them together.
type Batcher[T any] struct {
	Most     int                   // items in a batch; zero for maxItems
	Size     func(T) int           // in bytes; nil if that does not matter
	Patience func(T) time.Duration // how long the item may wait for others; nil for not at all
	Flush    func([]T)             // must deal with its own errors
}

// Run flushes what arrives on items until that is closed and all is flushed.
func (b Batcher[T]) Run(items <-chan T) {
	if b.Most = cmp.Or(b.Most, maxItems); b.Size == nil {
		b.Size = func(T) int { return 0 }
	}
	var flushes sync.WaitGroup
	defer flushes.Wait()
	room := make(chan struct{}, maxFlushes)
	slow := time.NewTimer(slowFlush)
	defer slow.Stop()

	last := 0
	for first := range items {
		b.linger(first, items, last)
		room <- struct{}{}
		batch := b.gather(first, items, last)
		last = len(batch)

		done := make(chan struct{})
		flushes.Go(func() {
			b.Flush(batch)
			<-room
			close(done)
		})
		slow.Reset(slowFlush)
		select {
		case <-done:
		case <-slow.C:
		}
	}
}

func (b Batcher[T]) linger(first T, items <-chan T, last int) {
	// Go's timers do not fire much sooner than this.
	const shortestSleep = 500 * time.Microsecond
	if b.Patience != nil {
		until := time.Now().Add(min(Linger(last), b.Patience(first)))
		for len(items) < min(plenty, b.Most) && time.Until(until) >= shortestSleep {
			time.Sleep(min(time.Until(until), lookAgain))
		}
	}
	// Callers that are already running can join at no cost in idle time.
	for waiting := -1; last > 1 && waiting < len(items) && waiting < b.Most; {
		waiting = len(items)
		runtime.Gosched()
	}
}

func (b Batcher[T]) gather(first T, items <-chan T, expected int) []T {
	batch := append(make([]T, 0, expected+1), first)
	for bytes := b.Size(first); len(batch) < b.Most && bytes < maxBytes && len(items) > 0; {
		item := <-items
		batch, bytes = append(batch, item), bytes+b.Size(item)
	}
	return batch
}

// Isolate calls commit on items. Where that fails with an error that blames the
// data, it halves them until the bad ones are alone, so that they cannot fail
// their neighbours. Done gets each part with its result.
func Isolate[T any](items []T, commit func([]T) error, blamesData func(error) bool, done func([]T, error)) {
	err := commit(items)
	if half := len(items) / 2; half > 0 && blamesData(err) {
		Isolate(items[:half], commit, blamesData, done)
		Isolate(items[half:], commit, blamesData, done)
		return
	}
	done(items, err)
}

// Sleep waits for the duration, and reports false if ctx ended first.
func Sleep(ctx context.Context, duration time.Duration) bool {
	if duration <= 0 {
		return ctx.Err() == nil
	}
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
