package store_test

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/parkinglot-dev/parkinglot/pkg/lot"
	"github.com/parkinglot-dev/parkinglot/pkg/pace"
	"github.com/parkinglot-dev/parkinglot/pkg/store"
	"github.com/parkinglot-dev/parkinglot/test/harness"
)

// neighbours parks three requests in each of the destinations d1 to d4, and returns
// a claim for each. That of dN is dispatch N, and asks for N requests.
func neighbours(t *testing.T) (*store.Store, []*store.Claim) {
	opened := open(t)
	execute(t, opened, `INSERT INTO parking_lot_destination SELECT 'd' || generate_series(1, 4), '{}', 1, now()`)
	execute(t, opened, `INSERT INTO parking_lot_gate SELECT name FROM parking_lot_destination`)
	lotOfOneConnection{opened, t}.park(12, func(n int, a *store.Arrival) { a.Destination = fmt.Sprint("d", n%4+1) })
	var claims []*store.Claim
	for n, later := 1, opened.Now().Add(time.Hour); n <= 4; n++ {
		claims = append(claims, &store.Claim{
			Destination: fmt.Sprint("d", n), Revision: 1, Dispatch: int64(n), Limit: n,
			DueBy: opened.Now(), StartBy: later, LeaseUntil: later.Add(time.Duration(n) * time.Hour), Ledger: &pace.Ledger{RunCalls: n},
		})
	}
	return opened, claims
}

func execute(t *testing.T, opened *store.Store, statement string) {
	t.Helper()
	harness.Check(t, opened.ORM.Exec(statement).Error)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func charges(t *testing.T, opened *store.Store) [4]int {
	gates, err := opened.Gates(t.Context())
	harness.Check(t, err)
	return [4]int{gates["d1"].Ledger.RunCalls, gates["d2"].Ledger.RunCalls, gates["d3"].Ledger.RunCalls, gates["d4"].Ledger.RunCalls}
}

func TestAGateThatChangesStopsOnlyItsOwnClaim(t *testing.T) {
	opened, claims := neighbours(t)
	soon := opened.Now().Add(time.Minute)
	lotOfOneConnection{opened, t}.park(1, func(_ int, a *store.Arrival) { a.Destination, a.ReadyAt = "d4", soon })
	execute(t, opened, `UPDATE parking_lot_gate SET revision = 2, term = 2 WHERE destination = 'd1'`)
	changing := opened.ORM.Begin()
	defer changing.Rollback()
	harness.Check(t, changing.Exec(`UPDATE parking_lot_gate SET paused = true WHERE destination = 'd3'`).Error)

	hauls, err := opened.Claim(t.Context(), claims)
	harness.Check(t, err)
	equal(t, "dispatches", slices.Sorted(maps.Keys(hauls)), []int64{2, 4})
	equal(t, "requests", []int{len(hauls[2].Requests), len(hauls[4].Requests)}, []int{2, 3})
	equal(t, "next due", []time.Time{hauls[2].NextDue, hauls[4].NextDue}, []time.Time{{}, soon})
	equal(t, "charges", charges(t, opened), [4]int{0, 2, 0, 4})

	var books []*store.Books
	for n, claim := range claims {
		books = append(books, &store.Books{Destination: claim.Destination, Term: 1, Ledger: pace.Ledger{RunCalls: 10 + n}})
	}
	saved, err := opened.SaveLedgers(t.Context(), books)
	harness.Check(t, err)
	equal(t, "saved", slices.Sorted(slices.Values(saved)), []string{"d2", "d4"})
	equal(t, "charges", charges(t, opened), [4]int{0, 11, 0, 13})

	awaited := make(chan store.GateState, 1)
	go func() {
		state, _ := opened.AwaitGate(t.Context(), "d3") // a failure gives a gate that is not paused
		awaited <- state
	}()
	harness.Eventually(t, func() error {
		var waits bool
		if err := opened.ORM.Raw(`SELECT bool_or(NOT granted) FROM pg_locks`).Scan(&waits).Error; err != nil || waits || len(awaited) > 0 {
			return err
		}
		return errors.New("the gate is not awaited yet")
	})
	harness.Check(t, changing.Commit().Error)
	equal(t, "paused", (<-awaited).Controls.Paused, true)
}

func TestStartsAndReviewsThatShareAStatementKeepToTheirOwn(t *testing.T) {
	opened, claims := neighbours(t)
	claims[1].Ledger, claims[2].Ledger = nil, nil
	execute(t, opened, `UPDATE parking_lot_gate SET ledger = '{"run_calls": 9}'`)
	hauls, err := opened.Claim(t.Context(), claims)
	harness.Check(t, err)
	equal(t, "charges", charges(t, opened), [4]int{1, 9, 9, 4})
	execute(t, opened, `UPDATE parking_lot_gate SET paused = true WHERE destination = 'd3'`)
	start := func(destination, dispatch, token int64) *store.Start {
		s := &store.Start{Destination: fmt.Sprint("d", destination), Dispatch: dispatch, Token: token, Timeout: time.Duration(destination) * time.Minute, Probe: destination == 1}
		for _, claimed := range hauls[destination].Requests {
			s.IDs = append(s.IDs, claimed.ID)
		}
		return s
	}
	// The dispatch to d2 has come twice, and the one to d4 is not its requests' own.
	starts := []*store.Start{start(1, 1, 11), start(2, 2, 21), start(2, 2, 22), start(3, 3, 31), start(4, 2, 41)}
	locking := opened.ORM.Begin()
	harness.Check(t, locking.Exec(`SELECT FROM parking_lot WHERE destination = 'd2' FOR UPDATE`).Error)
	_, err = opened.Start(t.Context(), starts)
	if harness.Check(t, locking.Rollback().Error); err == nil || store.Away(err) {
		t.Fatalf("beside a locked row the starts gave %v, which would not make each try alone", err)
	}
	var first map[lot.ID]*store.Job
	for range 2 {
		byToken, err := opened.Start(t.Context(), starts)
		harness.Check(t, err)
		jobs := map[lot.ID]*store.Job{}
		for token, own := range byToken {
			for id, job := range own {
				equal(t, "the token that it is listed under", token, job.Token)
				jobs[id] = job
			}
		}
		if equal(t, "jobs", len(jobs), 3); first == nil {
			first = jobs
		}
		for id, job := range jobs {
			equal(t, "whose token", fmt.Sprint("d", job.Token/10), job.Destination)
			equal(t, "the token of a repeat", job.Token, first[id].Token)
			if equal(t, "sending", job.Sending, job.Destination == "d2"); job.Sending {
				equal(t, "timeout", job.CallEndsAt.Sub(job.StartedAt), 2*time.Minute)
			}
		}
	}

	flights, err := opened.ReviewFlights(t.Context(), []*store.Review{
		{Destination: "d1", Floor: claims[1].LeaseUntil}, {Destination: "d2", Floor: claims[1].LeaseUntil}, {Destination: "d3"}, {Destination: "d3"}, {Destination: "d4"},
	})
	harness.Check(t, err)
	returned := map[string][]bool{}
	for destination, found := range flights {
		for _, flight := range found {
			returned[destination] = append(returned[destination], flight.Returned)
		}
	}
	equal(t, "returned", returned, map[string][]bool{"d2": {false, false}, "d3": {true, true, true}, "d4": {false, false, false}})
}
