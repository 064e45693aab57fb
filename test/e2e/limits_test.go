package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/parkinglot-dev/parkinglot/pkg/api"
	"github.com/parkinglot-dev/parkinglot/pkg/client"
	"github.com/parkinglot-dev/parkinglot/test/harness"
)

// These tests check that limits are never passed. How fully they are used is a
// matter of speed, which test/bench measures. The rates are low, so that a call
// must be held up for half a second on its way before a bound could break.

func (f *fixture) neverMoreThan(calls int, within time.Duration) {
	f.t.Helper()
	times := f.down.Times()
	holds(f.t, harness.BusiestWindow(times, within) <= calls, "more than %d calls within %v: %v", calls, within, times)
}

func TestConcurrencyIsReachedAndNeverPassed(t *testing.T) {
	t.Parallel()
	wait, open := harness.Barrier(t)
	f := setUp(t, "concurrency: 5\nfaults: [{match: {kind: declined}, retry: {limit: 1, interval: 1ms}}]", func(w http.ResponseWriter, call harness.Call) {
		wait(w, call)
		briefly(w, call)
		harness.InTurn(harness.Answer(429, ""))(w, call)
	})
	f.parkMany(60)
	f.down.Await(t, 5)
	open()
	f.awaitCount(api.Processed, 60)
	equal(t, "calls and peak", fmt.Sprint(len(f.down.Calls()), f.down.Peak()), "120 5")
}

func TestDestinationsThatShareStatementsKeepTheirOwnLimits(t *testing.T) {
	t.Parallel()
	const each = 30
	lot := startLot(t, harness.Options{Processors: 2})
	var all []*fixture
	for n := range 24 {
		f := setUpIn(t, lot, fmt.Sprintf("concurrency: %d\nquota: %d/h", n%3+1, each-n%2), briefly)
		f.steer("pause")
		f.parkMany(each)
		all = append(all, f)
	}
	for _, f := range all {
		f.steer("resume")
	}
	for n, f := range all {
		f.awaitCount(api.Processed, each-n%2)
		f.awaitHold("quota")
		equal(t, "calls", len(f.down.Calls()), each-n%2)
		holds(t, f.down.Peak() <= n%3+1, "%d calls at once under a limit of %d", f.down.Peak(), n%3+1)
	}
}

func TestARateHoldsWithRetriesAndAcrossADispatchersDeath(t *testing.T) {
	t.Parallel()
	lot := startLot(t, harness.Options{Processors: 3, Env: shortLease})
	f := setUpIn(t, lot, "rate: 2/s\nfaults: [{match: {kind: declined}, retry: {limit: 1, interval: 1ms}}]", harness.InTurn(harness.Answer(429, "")))
	slow := setUpIn(t, lot, "rate: 1/h", nil)
	spent := setUpIn(t, lot, "quota: 2/h", nil)
	slow.parkMany(3)
	spent.parkMany(3)
	f.parkMany(5)
	f.down.Await(t, 3)
	slow.down.Await(t, 1)
	spent.down.Await(t, 2)
	lot.Dispatcher[0].Kill()
	lot.Add(t, "dispatcher")
	lot.Add(t, "dispatcher")

	f.awaitCount(api.Processed, 5)
	f.neverMoreThan(3, time.Second)
	equal(t, "calls under 1/h and under the quota", fmt.Sprint(len(slow.down.Calls()), len(spent.down.Calls())), "1 2")
}

func TestProcessorsThatReturnCauseNoBurstAndNoLoss(t *testing.T) {
	t.Parallel()
	// One dispatcher, since a quota gets no refund for what another has dispatched.
	lot := startLot(t, harness.Options{Processors: harness.None})
	paced := setUpIn(t, lot, "rate: 2/s\nconcurrency: 100", nil)
	budgeted := setUpIn(t, lot, "quota: 4/h", nil)
	paced.parkMany(7)
	budgeted.parkMany(4)
	paced.awaitStats("dispatches that pile up", func(s api.Stats) bool { return s.Counts["DISPATCHED"] >= 4 })
	until(t, "nothing was taken back", func() bool { return budgeted.all()[0].Version >= 4 })
	for range 3 {
		lot.Add(t, "processor")
	}
	paced.eachArrivedOnce(7)
	paced.neverMoreThan(3, time.Second)
	budgeted.eachArrivedOnce(4)
}

func TestAQuotaIsARollingBudget(t *testing.T) {
	t.Parallel()
	f := setUp(t, "quota: 4/3s", nil)
	f.parkMany(10)
	hold := f.awaitHold("quota").Holds[0]
	holds(t, time.Until(hold.Until) < 5*time.Second, "held until %v", hold.Until)
	f.awaitCount(api.Processed, 10)
	f.neverMoreThan(4, 2500*time.Millisecond)
}

func TestAFullBacklogAnswers429(t *testing.T) {
	t.Parallel()
	f := setUp(t, "max_backlog: 3", nil)
	f.steer("pause")
	first := f.parkCall(client.Call{IdempotencyKey: "k"})
	f.parkMany(2)
	var answer reply
	until(t, "intake goes on", func() bool { answer = f.raw("POST", "/v1/park/NAME", ""); return answer.status != 202 })
	answer.isProblem(t, 429, "max_backlog of 3")
	holds(t, answer.header.Get("Retry-After") != "" && f.stats().Backlog <= 6, "backlog %d", f.stats().Backlog)
	equal(t, "a replay", f.parkCall(client.Call{IdempotencyKey: "k"}), first)
	f.steer("resume")
	f.park("room again")
}

func TestPauseThrottleAndSettingsBiteWhileRunning(t *testing.T) {
	t.Parallel()
	wait, open := harness.Barrier(t)
	f := setUp(t, "concurrency: 2", wait)
	f.steer("pause")
	f.parkMany(12)
	paused := f.awaitStats("an ageing backlog", func(s api.Stats) bool { return s.OldestDueSeconds > 1 })
	equal(t, "holds", paused.Holds, []api.Hold{{Reason: "paused", Detail: "somebody paused it"}})
	holds(t, paused.Backlog == 12 && paused.TimeToDrainSeconds == nil && len(f.down.Calls()) == 0, "%+v", paused)

	f.define("concurrency: 3")
	equal(t, "holds after a change of settings", f.stats().Holds, paused.Holds)
	throttled, err := f.api.Throttle(t.Context(), f.name, api.ThrottleInput{Concurrency: new(1), For: "2s"})
	harness.Check(t, err)
	f.steer("resume")
	calls := f.down.Await(t, 3)
	holds(t, calls[1].At.After(throttled.Throttle.Until.Add(-50*time.Millisecond)), "the throttle was passed")

	harness.Check(t, second(f.api.Throttle(t.Context(), f.name, api.ThrottleInput{Rate: "1/h"})))
	open()
	f.awaitCount(api.Processed, 4)
	drain := *f.stats().TimeToDrainSeconds / 3600
	holds(t, drain > 7 && drain < 9, "%.1f hours to drain 8 requests at 1/h", drain)
	harness.Check(t, second(f.api.Throttle(t.Context(), f.name, api.ThrottleInput{})))
	f.awaitCount(api.Processed, 12)
	equal(t, "peak", f.down.Peak(), 3)

	audit, err := f.api.Audit(t.Context(), client.AuditFilter{Subject: "destination", Name: f.name}, client.Page{})
	harness.Check(t, err)
	var actions []string
	for _, entry := range audit.Items {
		actions = append(actions, entry.Action)
	}
	equal(t, "audit", actions, []string{"throttle", "throttle", "resume", "throttle", "update", "pause", "create"})
}

func TestOneRetryAfterHoldsTheWholeDestination(t *testing.T) {
	t.Parallel()
	f := setUp(t, "concurrency: 1", harness.Answer(429, "", "Retry-After", "999999999999"))
	f.parkMany(3)
	held := f.awaitHold("retry_after").Holds[0]
	holds(t, time.Until(held.Until) > 59*time.Minute && time.Until(held.Until) <= time.Hour, "held until %v", held.Until)
	f.awaitStats("an ageing backlog", func(s api.Stats) bool { return s.OldestDueSeconds > 1.5 })
	equal(t, "calls", len(f.down.Calls()), 1)
	f.down.Handle(nil)
	f.steer("resume")
	f.awaitCount(api.Processed, 3)
}

func TestAHangingDestinationLeavesSlotsForOthers(t *testing.T) {
	t.Parallel()
	lot := startLot(t, harness.Options{Env: []string{"PARKINGLOT_SLOTS=18"}})
	hang, open := harness.Barrier(t)
	stuck, quiet := setUpIn(t, lot, "concurrency: 100", hang), setUpIn(t, lot, "", nil)
	stuck.parkMany(100)
	stuck.down.Await(t, 16)
	quiet.parkMany(20)
	quiet.eachArrivedOnce(20)
	equal(t, "calls that hang", len(stuck.down.Calls()), 16)
	open()
	stuck.eachArrivedOnce(100)
}
