package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/parkinglot-dev/parkinglot/pkg/lot"
)

// Census counts one destination's requests.
type Census struct {
	Counts   map[lot.Status]int
	FirstDue time.Time // zero if none is queued; may lie ahead
}

// Backlog returns how many requests are queued or running.
func (c Census) Backlog() int {
	return c.Counts[lot.New] + c.Counts[lot.ErrorRetry] + c.Counts[lot.Dispatched] + c.Counts[lot.Processing]
}

// OldestDue returns how long the oldest due request has been due.
func (c Census) OldestDue(now time.Time) time.Duration {
	return now.Sub(lot.Sooner(now, c.FirstDue))
}

// The tally counts a running request under its previous status, so those few
// are read from the table and moved across.
var selectCensus = `
WITH counted AS MATERIALIZED (
	SELECT destination, status, sum(requests) AS requests FROM parking_lot_tally WHERE $1 IN ('', destination) GROUP BY 1, 2
), busy AS MATERIALIZED (
	SELECT DISTINCT destination FROM counted WHERE status IN ('NEW', 'ERROR_RETRY') AND requests > 0
)
SELECT destination, status::text, requests::bigint, NULL::timestamptz FROM counted
UNION ALL
SELECT destination, side.status::text, side.sign * running.requests, NULL FROM busy,
	LATERAL (SELECT status, previous_status, count(*) AS requests FROM parking_lot
		WHERE destination = busy.destination AND lease_until IS NOT NULL GROUP BY 1, 2) running,
	LATERAL (VALUES (running.previous_status, -1), (running.status, 1)) AS side (status, sign)
UNION ALL
SELECT destination, 'NEW', 0, ` + firstDue("busy.destination", "'-infinity'") + ` FROM busy`

// Census counts the requests of one destination, or with "" of each that has
// any. The cost does not depend on how many there are.
func (s Session) Census(ctx context.Context, destination string) (map[string]Census, error) {
	all := map[string]Census{}
	err := s.send(ctx, func(batch *pgx.Batch) {
		var name, status string
		var requests int
		var firstDue time.Time
		batch.Queue(selectCensus, destination).Query(each(func() {
			census := all[name]
			if census.Counts == nil {
				census.Counts = map[lot.Status]int{}
			}
			census.Counts[lot.Status(status)] += requests
			census.FirstDue = lot.Sooner(census.FirstDue, firstDue)
			all[name] = census
		}, &name, &status, &requests, (*timeTarget)(&firstDue)))
	})
	return all, err
}
