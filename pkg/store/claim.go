package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/parkinglot-dev/parkinglot/pkg/lot"
	"github.com/parkinglot-dev/parkinglot/pkg/pace"
)

// Floors say, for each priority, that nothing is thought to be due earlier. They
// let a claim skip the index entries of requests long gone, which stay until the
// next vacuum. They are a hint: Survey finds whatever they hide.
type Floors [lot.Priorities]time.Time

func (f Floors) parameter() pgtype.FlatArray[time.Time] { return f[:] }

// Claim asks for a destination's oldest due requests.
type Claim struct {
	Destination string
	Revision    int64 // of the gate that the claim was planned under
	Dispatch    int64
	Limit       int
	Floors      Floors
	DueBy       time.Time
	StartBy     time.Time
	LeaseUntil  time.Time
	Ledger      *pace.Ledger // stored with the claim, if set
}

// Claimed is a request that is now DISPATCHED.
type Claimed struct {
	ID           lot.ID
	Priority     lot.Priority
	DueAt        time.Time
	WaitingSince time.Time
	Parent       lot.ID
	Traceparent  string // if its trace is sampled
}

// Haul is the result of a claim.
type Haul struct {
	Fenced   bool      // the gate has changed, and nothing was claimed
	Requests []Claimed // in the order in which they should start
	NextDue  time.Time // the first that is due after DueBy, if any
}

// dueRequests lists up to $4 of destination $1's requests that are due between
// the floors $2 and $3, by priority and then by age. Each priority is a range of
// its own, so that delayed requests are never stepped over.
func dueRequests(lock string) string {
	return `
	SELECT due.* FROM unnest($2::timestamptz[]) WITH ORDINALITY AS level (floor, number), LATERAL (
		SELECT ctid, id, cache_key FROM parking_lot
		WHERE destination = $1 AND priority = (number - 1)::smallint AND due_at BETWEEN floor AND $3
			AND (expires_at IS NULL OR expires_at > now())
		ORDER BY due_at, id LIMIT $4 ` + lock + `
	) due`
}

// The CTE is materialised because a locking subquery with LIMIT may run twice.
var claimRequests = `
WITH claimed AS MATERIALIZED (` + dueRequests("FOR UPDATE SKIP LOCKED") + `
	WHERE EXISTS (SELECT FROM parking_lot_gate WHERE destination = $1 AND revision = $5) LIMIT $4
)
UPDATE parking_lot l
SET status = 'DISPATCHED', previous_status = status, shelf = NULL, version = version + 1,
	ready_at = due_at, due_at = NULL, dispatch = $6, token = NULL, start_by = $7, lease_until = $8
WHERE ctid = ANY (ARRAY(SELECT ctid FROM claimed))
RETURNING id, priority, ready_at, updated_at, parent, CASE WHEN traced THEN (SELECT traceparent FROM parking_lot_payload p WHERE p.id = l.id) ELSE '' END`

// firstDue is the earliest due_at of a destination after a time.
func firstDue(destination, after string) string {
	return `(SELECT min(first.due_at) FROM generate_series(0, 2) AS level, LATERAL (
		SELECT due_at FROM parking_lot WHERE destination = ` + destination + ` AND priority = level::smallint AND due_at > ` + after + `
		ORDER BY due_at LIMIT 1) first)`
}

var selectNextDue = `SELECT ` + firstDue("$1", "$2")

const (
	lockGate   = `SELECT true FROM parking_lot_gate WHERE destination = $1 AND revision = $2 FOR SHARE`
	saveLedger = `UPDATE parking_lot_gate SET ledger = $3 WHERE destination = $1 AND revision = $2 RETURNING true`
)

// Claim marks due requests DISPATCHED.
func (s Session) Claim(ctx context.Context, claim Claim) (haul Haul, err error) {
	var current []bool
	err = s.send(ctx, func(batch *pgx.Batch) {
		// No call is made before Start has committed, and that flushes this too. A claim
		// that a crash takes back matches no row.
		batch.Queue(`SELECT set_config('synchronous_commit', 'off', true)`)
		if claim.Ledger == nil {
			batch.Queue(lockGate, claim.Destination, claim.Revision).Query(into(&current, pgx.RowTo[bool]))
		} else {
			batch.Queue(saveLedger, claim.Destination, claim.Revision, claim.Ledger).Query(into(&current, pgx.RowTo[bool]))
		}
		batch.Queue(claimRequests, claim.Destination, claim.Floors.parameter(), claim.DueBy, claim.Limit,
			claim.Revision, claim.Dispatch, claim.StartBy, claim.LeaseUntil,
		).Query(into(&haul.Requests, func(row pgx.CollectableRow) (c Claimed, err error) {
			err = row.Scan((*idTarget)(&c.ID), (*int16)(&c.Priority), (*timeTarget)(&c.DueAt), (*timeTarget)(&c.WaitingSince), (*idTarget)(&c.Parent), &c.Traceparent)
			return c, err
		}))
		batch.Queue(selectNextDue, claim.Destination, claim.DueBy).QueryRow(func(row pgx.Row) error {
			return row.Scan((*timeTarget)(&haul.NextDue))
		})
	})
	haul.Fenced = len(current) == 0
	slices.SortFunc(haul.Requests, func(a, b Claimed) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), a.DueAt.Compare(b.DueAt), a.ID.Compare(b.ID))
	})
	return haul, err
}

// Flight is a request that takes up one of its destination's slots.
type Flight struct {
	ID         lot.ID
	Dispatch   int64
	ReadyAt    time.Time
	LeaseUntil time.Time
	Returned   bool // it was not started in time, and waits again
	Lapsed     bool // its processor has fallen silent
}

var reviewFlights = `
WITH flight AS MATERIALIZED (
	SELECT id, dispatch, ready_at, status, start_by, lease_until FROM parking_lot WHERE destination = $1 AND lease_until >= $2
), cutoff AS MATERIALIZED (
	SELECT CASE WHEN ` + gateIsShut("$1") + ` THEN 'infinity' ELSE now() END AS at
), late AS MATERIALIZED (
	SELECT id FROM parking_lot
	WHERE id = ANY (ARRAY(SELECT id FROM flight, cutoff WHERE status = 'DISPATCHED' AND start_by < at))
		AND status = 'DISPATCHED' AND start_by < (SELECT at FROM cutoff)
	FOR UPDATE SKIP LOCKED
), returned AS (
	UPDATE parking_lot
	SET status = previous_status, shelf = previous_status, version = version + 1, due_at = ready_at,
		dispatch = NULL, start_by = NULL, lease_until = NULL
	WHERE id = ANY (ARRAY(SELECT id FROM late))
	RETURNING id
)
SELECT id, dispatch, ready_at, lease_until, id IN (SELECT id FROM returned), status = 'PROCESSING' AND lease_until < now() FROM flight`

// ReviewFlights lists a destination's running requests. Dispatches that no
// processor started in time, or before a hold, go back to their place in line
// at no cost. Leases that end before floor are not looked at.
func (s Session) ReviewFlights(ctx context.Context, destination string, floor time.Time) ([]Flight, error) {
	return query(ctx, s, func(row pgx.CollectableRow) (f Flight, err error) {
		err = row.Scan((*idTarget)(&f.ID), &f.Dispatch, (*timeTarget)(&f.ReadyAt), (*timeTarget)(&f.LeaseUntil), &f.Returned, &f.Lapsed)
		return f, err
	}, reviewFlights, destination, floor)
}
