package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/parkinglot-dev/parkinglot/pkg/lot"
)

// Whoever moves a flow or one of its steps first locks the payload rows of that
// flow and of those above it. Steps that end in the same instant therefore see
// each other. Flows are locked before turns and requests.
const lockFlows = `
WITH RECURSIVE line (id) AS (
	SELECT unnest($1::uuid[])
	UNION
	SELECT (SELECT parent FROM parking_lot WHERE id = line.id) FROM line WHERE id IS NOT NULL
)
SELECT FROM parking_lot_payload WHERE id = ANY (ARRAY(SELECT id FROM line)) ORDER BY id FOR NO KEY UPDATE`

// LockFlows takes the lock that Commit takes for a move of these flows.
func (s Session) LockFlows(ctx context.Context, flows ...lot.ID) error {
	return s.exec(ctx, lockFlows, uuids(flows))
}

func queueLockFlows(batch *pgx.Batch, moves []*Move) {
	var flows []lot.ID
	for _, move := range moves {
		if move.Flow || move.IsStep() {
			flows = append(flows, move.FlowID())
		}
	}
	if len(flows) > 0 {
		batch.Queue(lockFlows, uuids(flows))
	}
}

// Parked is a request with all that its client sent.
type Parked struct {
	lot.Request
	Payload
	Priority lot.Priority
	Plan     string // a flow's definition
}

var selectParked = `
SELECT ` + requestColumns + `, ` + payloadColumns + `, l.client, l.priority, coalesce(p.plan, '')
FROM parking_lot l, LATERAL (SELECT * FROM parking_lot_payload WHERE id = l.id OFFSET 0) p
WHERE l.id = ANY ($1::uuid[]) ORDER BY l.id FOR NO KEY UPDATE OF l`

func scanParked(row pgx.CollectableRow) (p Parked, err error) {
	err = row.Scan(slices.Concat(requestTargets(&p.Request), p.targets(), []any{&p.Call.Client, (*int16)(&p.Priority), &p.Plan})...)
	return p, err
}

// Lock locks and returns those of the requests that exist.
func (s Session) Lock(ctx context.Context, ids ...lot.ID) ([]Parked, error) {
	return query(ctx, s, scanParked, selectParked, uuids(ids))
}

// Step is a flow's current request for one of its steps.
type Step struct {
	Flow    lot.ID
	Name    string
	Stage   int // counted from 1
	Request lot.ID
	Status  lot.Status // "" if the request has been erased
	Result  Answer     // the one that made it PROCESSED, if any
}

var selectSteps = `
SELECT s.flow, s.name, s.stage, s.request_id, coalesce(l.status::text, ''), ` + answerColumns + `
FROM parking_lot_step s LEFT JOIN LATERAL (SELECT status FROM parking_lot WHERE id = s.request_id OFFSET 0) l ON true
	LEFT JOIN LATERAL (SELECT * FROM parking_lot_attempt
		WHERE request_id = s.request_id AND l.status = 'PROCESSED' AND decision = 'PROCESSED' AND ` + IsAnswer + `
		ORDER BY started_at DESC LIMIT 1) a ON true
WHERE s.flow = ANY ($1::uuid[])`

func scanStep(row pgx.CollectableRow) (step Step, err error) {
	err = row.Scan(append([]any{
		(*idTarget)(&step.Flow), &step.Name, &step.Stage, (*idTarget)(&step.Request), (*string)(&step.Status),
	}, step.Result.targets()...)...)
	return step, err
}

// LockWithSteps is Lock for flows, with the steps that each has reached.
func (s Session) LockWithSteps(ctx context.Context, ids ...lot.ID) (flows []Parked, byFlow map[lot.ID][]Step, err error) {
	var steps []Step
	err = s.send(ctx, func(batch *pgx.Batch) {
		batch.Queue(selectParked, uuids(ids)).Query(into(&flows, scanParked))
		batch.Queue(selectSteps, uuids(ids)).Query(into(&steps, scanStep))
	})
	byFlow = map[lot.ID][]Step{}
	for _, step := range steps {
		byFlow[step.Flow] = append(byFlow[step.Flow], step)
	}
	return flows, byFlow, err
}

// The primary key makes a second start of a stage impossible.
var insertSteps = newOverRows(`INSERT INTO parking_lot_step ({names}) SELECT * FROM {rows} s`,
	idField("request_id", func(a *Arrival) lot.ID { return a.ID }),
	idField("flow", func(a *Arrival) lot.ID { return a.Parent }),
	numberField("stage", func(a *Arrival) int { return a.Stage }),
	textField("name", func(a *Arrival) string { return a.StepName }))

func queueSteps(batch *pgx.Batch, arrivals []*Arrival) {
	var steps []*Arrival
	for _, arrival := range arrivals {
		if arrival.StepName != "" {
			steps = append(steps, arrival)
		}
	}
	insertSteps.queueIfAny(batch, steps)
}

// ForgetSteps makes a flow park a stage and all later ones anew.
func (s Session) ForgetSteps(ctx context.Context, flow lot.ID, fromStage int) error {
	return s.exec(ctx, `DELETE FROM parking_lot_step WHERE flow = $1 AND stage >= $2`, uuid(flow), fromStage)
}
