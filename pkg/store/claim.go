package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/parkinglot-dev/parkinglot/pkg/lot"
	"github.com/parkinglot-dev/parkinglot/pkg/pace"
)

// Floors say, for each priority, that nothing is thought to be due earlier. They
// let a claim skip the index entries of requests long gone, which stay until the
// next vacuum. They are a hint: Survey finds whatever they hide.
type Floors [lot.Priorities]time.Time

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
	Requests []Claimed // in the order in which they should start
	NextDue  time.Time // the first that is due after DueBy, if any
}

// dueRequests lists the requests that a row c of dueFields asks for, by priority and then by
// age. Each priority is a range of its own, so that delayed requests are never stepped over.
func dueRequests(lock string) string {
	return `
	SELECT due.* FROM unnest(ARRAY[floor_0, floor_1, floor_2]) WITH ORDINALITY AS level (floor, number), LATERAL (
		SELECT ctid, id, cache_key FROM parking_lot
		WHERE destination = c.destination AND priority = (number - 1)::smallint AND due_at BETWEEN coalesce(floor, '-infinity') AND c.due_by
			AND (expires_at IS NULL OR expires_at > now())
		ORDER BY due_at, id LIMIT c.most ` + lock + `
	) due`
}

var dueFields = []field[Claim]{
	textField("destination", func(c *Claim) string { return c.Destination }),
	numberField("most", func(c *Claim) int { return c.Limit }),
	timeField("floor_0", func(c *Claim) time.Time { return c.Floors[0] }),
	timeField("floor_1", func(c *Claim) time.Time { return c.Floors[1] }),
	timeField("floor_2", func(c *Claim) time.Time { return c.Floors[2] }),
	timeField("due_by", func(c *Claim) time.Time { return c.DueBy }),
}

// firstDue is the earliest due_at of a destination after a time.
func firstDue(destination, after string) string {
	return `(SELECT min(first.due_at) FROM generate_series(0, 2) AS level, LATERAL (
		SELECT due_at FROM parking_lot WHERE destination = ` + destination + ` AND priority = level::smallint AND due_at > ` + after + `
		ORDER BY due_at LIMIT 1) first)`
}

// It waits for no lock, so one destination cannot hold up the others. due is materialised
// because a locking subquery with LIMIT may run twice. Each claim that was not fenced
// also gives one row without an id, whose due_at is its NextDue.
var claimRequests = newOverRows(`
WITH unfenced AS MATERIALIZED (
	SELECT c.* FROM {rows} c, LATERAL (
		SELECT FROM parking_lot_gate WHERE destination = c.destination AND revision = c.revision FOR NO KEY UPDATE SKIP LOCKED) gate
), charged AS (
	UPDATE parking_lot_gate gate SET ledger = (SELECT ledger FROM unfenced WHERE destination = gate.destination)
	WHERE destination = ANY (ARRAY(SELECT destination FROM unfenced WHERE ledger IS NOT NULL))
), due AS MATERIALIZED (
	SELECT first.ctid, dispatch, start_by, lease_until FROM unfenced c, LATERAL (`+dueRequests("FOR UPDATE SKIP LOCKED")+` LIMIT c.most) first
), claimed AS (
	UPDATE parking_lot l
	SET status = 'DISPATCHED', previous_status = status, shelf = NULL, version = version + 1,
		ready_at = due_at, due_at = NULL, dispatch = due.dispatch, token = NULL, start_by = due.start_by, lease_until = due.lease_until
	FROM due WHERE l.ctid = due.ctid
	RETURNING l.dispatch, id, priority, ready_at, updated_at, parent,
		CASE WHEN traced THEN (SELECT traceparent FROM parking_lot_payload p WHERE p.id = l.id) ELSE '' END
)
SELECT dispatch, NULL AS id, 0::smallint AS priority, `+firstDue("c.destination", "c.due_by")+` AS due_at,
	NULL AS waiting_since, NULL AS parent, '' AS traceparent FROM unfenced c
UNION ALL SELECT * FROM claimed`,
	append(slices.Clip(dueFields),
		numberField("revision", func(c *Claim) int64 { return c.Revision }),
		numberField("dispatch", func(c *Claim) int64 { return c.Dispatch }),
		timeField("start_by", func(c *Claim) time.Time { return c.StartBy }),
		timeField("lease_until", func(c *Claim) time.Time { return c.LeaseUntil }),
		newField("ledger", "jsonb", func(c *Claim) *pace.Ledger { return c.Ledger }, same))...)

// Claim marks due requests DISPATCHED, and returns the hauls by dispatch. A claim whose gate
// has changed, or is being changed, has none.
func (s Session) Claim(ctx context.Context, claims []*Claim) (map[int64]Haul, error) {
	hauls := make(map[int64]Haul, len(claims))
	err := s.send(ctx, func(batch *pgx.Batch) {
		// No call is made before Start has committed, and that flushes this too. A claim
		// that a crash takes back matches no row.
		batch.Queue(`SELECT set_config('synchronous_commit', 'off', true)`)
		var dispatch int64
		var c Claimed
		claimRequests.queue(batch, claims).Query(each(func() {
			haul := hauls[dispatch]
			if c.ID.IsZero() {
				haul.NextDue = c.DueAt
			} else {
				haul.Requests = append(haul.Requests, c)
			}
			hauls[dispatch] = haul
		}, &dispatch, (*idTarget)(&c.ID), (*int16)(&c.Priority), (*timeTarget)(&c.DueAt), (*timeTarget)(&c.WaitingSince), (*idTarget)(&c.Parent), &c.Traceparent))
	})
	for _, haul := range hauls {
		slices.SortFunc(haul.Requests, func(a, b Claimed) int {
			return cmp.Or(cmp.Compare(a.Priority, b.Priority), a.DueAt.Compare(b.DueAt), a.ID.Compare(b.ID))
		})
	}
	return hauls, err
}
