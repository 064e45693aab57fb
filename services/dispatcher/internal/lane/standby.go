package lane

import (
	"slices"
	"time"

	"github.com/parkinglot-dev/parkinglot/pkg/bus/wire"
	"github.com/parkinglot-dev/parkinglot/pkg/lot"
)

// A claim and a start take milliseconds, in which a freed slot would be idle. So a few
// requests are dispatched ahead, and wait in a processor until the lane releases them.
// One that is withdrawn or late counts as a call until it is handed back, which is
// also how a dispatcher that takes over sees it.
type standby struct {
	id        lot.ID
	dispatch  int64
	number    uint32
	releaseBy time.Time
}

const (
	standbyWait   = 250 * time.Millisecond
	releaseMargin = 20 * time.Millisecond // for the way to the processor
	standbyStreak = 32                    // calls that must have ended since the backlog was last empty
	standbyPause  = 10 * time.Second      // after one has waited in vain
)

// calling counts the flights that have a slot.
func (l *Lane) calling() int { return len(l.flights) - len(l.standbys) }

// wantedStandbys returns how many the next claim should add.
func (l *Lane) wantedStandbys(now time.Time) int {
	// In processors that are full, standbys would crowd out the calls that they wait for.
	// A twin of a running call had better wait for the cache.
	if l.streak < standbyStreak || l.lead.value() > 0 || now.Before(l.noStandbysUntil) || l.destination.Cache != nil {
		return 0
	}
	wanted := l.gate.Standbys(now)
	if len(l.standbys) > wanted/2 {
		return 0 // so that each claim carries several
	}
	return wanted - len(l.standbys)
}

// withdrawStandbys is for when the limits or endpoints that they were planned under have changed.
func (l *Lane) withdrawStandbys() {
	for _, s := range slices.CompactFunc(l.standbys, func(a, b standby) bool { return a.dispatch == b.dispatch }) {
		l.Bus.Released(l.name, &wire.Released{Dispatch: s.dispatch, Withdrawn: true})
	}
	l.standbys, l.streak = nil, 0
}

// release gives the free slots to the standbys that have waited longest.
func (l *Lane) release(now time.Time) {
	l.standbys = slices.DeleteFunc(l.standbys, func(s standby) bool {
		late := s.releaseBy.Sub(now) < releaseMargin
		if late {
			l.noStandbysUntil = now.Add(standbyPause)
		}
		return late || l.flights[s.id].dispatch != s.dispatch
	})
	if len(l.standbys) == 0 {
		return
	}
	released := l.standbys[:min(l.gate.Grant(now, l.calling(), 0).Calls, len(l.standbys))]
	l.standbys = l.standbys[len(released):]
	for i, s := range released {
		f := l.flights[s.id]
		f.receipt.Slot = now
		l.flights[s.id] = f
		if i == len(released)-1 || released[i+1].dispatch != s.dispatch {
			l.Bus.Released(l.name, &wire.Released{Dispatch: s.dispatch, UpTo: s.number})
		}
	}
}
