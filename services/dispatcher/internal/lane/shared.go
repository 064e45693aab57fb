package lane

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/parkinglot-dev/parkinglot/pkg/batch"
	"github.com/parkinglot-dev/parkinglot/pkg/lot"
	"github.com/parkinglot-dev/parkinglot/pkg/service"
	"github.com/parkinglot-dev/parkinglot/pkg/store"
)

// Shared is what the lanes of one dispatcher have in common.
type Shared struct {
	*service.Env
	ID lot.ID // the dispatcher's

	claims  *batch.Combiner[*store.Claim, map[int64]store.Haul]
	reviews *batch.Combiner[*store.Review, map[string][]store.Flight]
	saves   *batch.Combiner[*store.Books, []string]

	dispatched, returned, recovered *prometheus.CounterVec

	mu              sync.Mutex
	upSince, seenAt time.Time
	calls           map[string]int // since the last sample, by destination
}

// NewShared names a new dispatcher and registers its counters. Its statements
// outlast ctx, until stop is called once every lane has ended.
func NewShared(ctx context.Context, env *service.Env) (s *Shared, stop func()) {
	lasting := context.WithoutCancel(ctx)
	counter := func(name, help string) *prometheus.CounterVec {
		return env.Metrics.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"destination"})
	}
	s = &Shared{
		Env: env, ID: lot.NewID(env.Store.Now()), calls: map[string]int{},
		claims:  batch.NewCombiner(lasting, env.Store.Claim, store.Away),
		reviews: batch.NewCombiner(lasting, env.Store.ReviewFlights, store.Away),
		saves:   batch.NewCombiner(lasting, env.Store.SaveLedgers, store.Away),

		dispatched: counter("parkinglot_dispatched_total", "Requests handed to the processors."),
		returned:   counter("parkinglot_dispatches_returned_total", "Dispatches that came back unsent, at no cost in attempts."),
		recovered:  counter("parkinglot_leases_lapsed_total", "Calls whose processor fell silent."),
	}
	return s, func() {
		s.claims.Close()
		s.reviews.Close()
		s.saves.Close()
	}
}

// ObserveDatabase notes whether PostgreSQL has just answered.
func (s *Shared) ObserveDatabase(up bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if !up || now.Sub(s.seenAt) > s.Lease*2/3 {
		s.upSince = now
	}
	s.seenAt = now
}

// mayRecover reports whether processors have had a whole lease in which to
// renew or report. After an outage every lease looks lapsed.
func (s *Shared) mayRecover() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seenAt.Sub(s.upSince) >= s.Lease && time.Since(s.seenAt) <= s.Lease*2/3
}
