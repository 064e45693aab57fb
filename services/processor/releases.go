package processor

import (
	"context"
	"sync"
	"time"

	"github.com/parkinglot-dev/parkinglot/pkg/bus/wire"
)

// A release may come before its dispatch, which is void after less time than this.
const releaseMemory = 3 * time.Second

// releases knows which tickets on standby the dispatchers have given a slot.
type releases struct {
	mu         sync.Mutex
	byDispatch map[int64]*release
}

type release struct {
	upTo      uint32
	withdrawn bool
	changed   chan struct{}
}

// of must be called with the lock held.
func (r *releases) of(dispatch int64) *release {
	if r.byDispatch[dispatch] == nil {
		r.byDispatch[dispatch] = &release{changed: make(chan struct{})}
		time.AfterFunc(releaseMemory, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			delete(r.byDispatch, dispatch)
		})
	}
	return r.byDispatch[dispatch]
}

func (r *releases) hear(_ string, message *wire.Released) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.of(message.GetDispatch())
	close(known.changed)
	*known = release{upTo: max(known.upTo, message.GetUpTo()), withdrawn: message.GetWithdrawn(), changed: make(chan struct{})}
}

// await reports whether the standby is released before ctx ends.
func (r *releases) await(ctx context.Context, dispatch int64, standby uint32) bool {
	for {
		r.mu.Lock()
		known := *r.of(dispatch)
		r.mu.Unlock()
		if known.upTo >= standby || known.withdrawn {
			return known.upTo >= standby
		}
		select {
		case <-known.changed:
		case <-ctx.Done():
			return false
		}
	}
}

// awaitRelease reports whether the task has a slot at its destination.
func (t *task) awaitRelease() bool {
	if t.ticket.GetStandby() == 0 {
		return true
	}
	t.noteReady()
	ctx, cancel := context.WithTimeout(t.draining, t.Store.Until(wire.Time(t.dispatch.GetReleaseBy())))
	defer cancel()
	return t.releases.await(ctx, t.dispatch.GetDispatch(), t.ticket.GetStandby())
}
