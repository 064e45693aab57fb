package store_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/goleak"

	"github.com/parkinglot-dev/parkinglot/pkg/lot"
	"github.com/parkinglot-dev/parkinglot/pkg/pace"
	"github.com/parkinglot-dev/parkinglot/pkg/store"
	"github.com/parkinglot-dev/parkinglot/test/harness"
)

// lotOfOneConnection makes each statement reuse the plan that it first got.
type lotOfOneConnection struct {
	*store.Store
	t *testing.T
}

func (l lotOfOneConnection) park(count int, adjust func(n int, a *store.Arrival)) {
	arrivals := make([]*store.Arrival, count)
	for n := range arrivals {
		a := &store.Arrival{CreatedAt: l.Now(), Priority: lot.Normal}
		a.ID, a.Destination, a.Status, a.ReadyAt = lot.NewID(l.Now()), "d", lot.New, l.Now()
		adjust(n, a)
		arrivals[n] = a
	}
	_, err := l.Park(l.t.Context(), arrivals)
	harness.Check(l.t, err)
}

// cycle takes five ordered requests from intake to PROCESSED.
func (l lotOfOneConnection) cycle() {
	ctx := l.t.Context()
	l.park(5, func(_ int, a *store.Arrival) { a.Ordering, a.Key, a.Fingerprint = a.ID, a.ID, a.ID })
	soon := l.Now().Add(time.Minute)
	hauls, err := l.Claim(ctx, []*store.Claim{{Destination: "d", Revision: 1, Dispatch: 1, Limit: 100, DueBy: soon, StartBy: soon, LeaseUntil: soon, Ledger: &pace.Ledger{}}})
	harness.Check(l.t, err)
	start := &store.Start{Destination: "d", Dispatch: 1, Token: 1}
	for _, claimed := range hauls[1].Requests {
		start.IDs = append(start.IDs, claimed.ID)
	}
	jobs, err := l.Start(ctx, []*store.Start{start})
	harness.Check(l.t, err)
	_, err = l.ReviewFlights(ctx, []*store.Review{{Destination: "d"}})
	harness.Check(l.t, err)
	_, err = l.SaveLedgers(ctx, []*store.Books{{Destination: "d", Term: 1}})
	harness.Check(l.t, err)
	var changes store.Changes
	for _, job := range jobs {
		job.State = job.Ended(lot.Processed)
		changes.Moves = append(changes.Moves, &store.Move{Request: job.Request, Token: 1})
	}
	if committed, err := l.Commit(ctx, changes); err != nil || len(committed.Moved) != 5 {
		l.t.Fatalf("moved %d: %v", len(committed.Moved), err)
	}
}

// rowsRead counts every row and index entry that has been read so far. A
// connection reports its counts when it closes, or when it is told to.
func (l lotOfOneConnection) rowsRead(observer *pgxpool.Pool) (rows int) {
	harness.Check(l.t, l.ORM.Exec("SELECT pg_stat_force_next_flush()").Error)
	harness.Check(l.t, l.ORM.Exec("SELECT 1").Error)
	harness.Check(l.t, observer.QueryRow(l.t.Context(), `
		SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables) + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)`).Scan(&rows))
	return rows
}

func TestWaitingRowsAddNothingToTheCostOfARequest(t *testing.T) {
	t.Cleanup(func() { goleak.VerifyNone(t) })
	url := harness.StartPostgres(t, "autovacuum=off").Database(t)
	observer := harness.Connect(t, url)
	// Statistics that say "empty" lead to the worst plans.
	for _, statement := range []string{
		`INSERT INTO parking_lot_destination VALUES ('d', '{}', 1, now()), ('paused', '{}', 1, now())`,
		`INSERT INTO parking_lot_gate VALUES ('d')`, `VACUUM ANALYZE`,
	} {
		_, err := observer.Exec(t.Context(), statement)
		harness.Check(t, err)
	}
	opened, err := store.Open(t.Context(), url+"&pool_max_conns=1", "test")
	harness.Check(t, err)
	t.Cleanup(opened.Close)
	l := lotOfOneConnection{opened, t}
	l.cycle()

	const many = 3000
	l.park(many, func(n int, a *store.Arrival) { a.ReadyAt, a.Priority = a.ReadyAt.Add(time.Hour), lot.Priority(n%3) })
	l.park(many, func(_ int, a *store.Arrival) { a.Destination = "paused" })
	l.park(many, func(n int, a *store.Arrival) {
		a.Ordering, a.Key, a.Fingerprint = lot.Digest(fmt.Sprint(n%1000)), a.ID, a.ID
		if n < 1000 {
			a.ReadyAt = a.ReadyAt.Add(time.Hour) // and the rest are blocked behind these
		}
	})
	_, err = observer.Exec(t.Context(), `INSERT INTO parking_lot_gate SELECT 'idle' || generate_series(1, 1000)`)
	harness.Check(t, err)
	before := l.rowsRead(observer)
	l.cycle()
	if read := l.rowsRead(observer) - before; read == 0 || read > 400 {
		t.Errorf("five requests read %d rows", read)
	}
}

func TestALaterChangeHasALaterTimeThoughItsTransactionBeganFirst(t *testing.T) {
	ctx, opened := t.Context(), open(t)
	var request lot.Request
	lotOfOneConnection{opened, t}.park(1, func(_ int, a *store.Arrival) { request = a.Request })
	var times []time.Time
	move := func(session store.Session, next lot.State) error {
		request.Version, request.State = request.Version+1, next
		_, err := session.Commit(ctx, store.Changes{Moves: []*store.Move{{Request: request}}})
		harness.Check(t, err)
		outcomes, err := session.Outcomes(ctx, []lot.ID{request.ID})
		times = append(times, outcomes[0].UpdatedAt)
		return err
	}
	harness.Check(t, opened.Atomically(ctx, func(slow store.Session) error {
		return errors.Join(move(opened.Session, request.Assigned(lot.OperatorQueue)), move(slow, request.Ended(lot.Processed)))
	}))
	if !times[1].After(times[0]) {
		t.Errorf("it was changed at %v", times)
	}
}
