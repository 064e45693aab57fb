package pace_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/parkinglot-dev/parkinglot/pkg/pace"
	"github.com/parkinglot-dev/parkinglot/test/seeded"
)

var epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func newGate(limits pace.Limits) *pace.Gate {
	limits.Endpoints = []pace.Endpoint{{URL: "a", Weight: 1}}
	limits.Breaker = pace.BreakerLimits{Failures: 5, Cooldown: 30 * time.Second}
	return &pace.Gate{Limits: limits}
}

// simulate drives a gate through stalls, hand-overs and lost dispatches, with
// each call as early or as late as its ticket allows. It returns the arrivals.
func simulate(t *rapid.T, gate *pace.Gate) (arrivals []time.Time) {
	now := epoch
	for range rapid.IntRange(1, 150).Draw(t, "steps") {
		now = now.Add(time.Duration(rapid.SampledFrom([]int{1, 7, 40, 95, 700}).Draw(t, "ms")) * time.Millisecond)
		grant := gate.Grant(now, 0, time.Duration(rapid.SampledFrom([]int{0, 0, 200}).Draw(t, "lead"))*time.Millisecond)
		calls := max(grant.Calls-rapid.IntRange(0, 1).Draw(t, "short"), 0)
		var receipt pace.Receipt
		gate.Ledger, receipt = gate.Charged(grant, 1, calls, now)
		fate := rapid.SampledFrom([]string{"early", "late", "lost"}).Draw(t, "fate")
		for i := range calls {
			switch receipt.Slot = grant.Slot(i); fate {
			case "early":
				arrivals = append(arrivals, grant.Slot(i))
			case "late":
				arrivals = append(arrivals, grant.Deadline(i).Add(10*time.Millisecond))
			default:
				gate.Refund(receipt, now)
			}
		}
		if rapid.Bool().Draw(t, "hand-over") {
			stored, _ := json.Marshal(gate.Ledger)
			if gate.Ledger = (pace.Ledger{}); json.Unmarshal(stored, &gate.Ledger) != nil {
				t.Fatal("the ledger does not survive storage")
			}
		}
	}
	slices.SortFunc(arrivals, time.Time.Compare)
	return arrivals
}

func neverMoreThan(t *rapid.T, arrivals []time.Time, calls int, within time.Duration) {
	for i := calls; i < len(arrivals); i++ {
		if span := arrivals[i].Sub(arrivals[i-calls]); span < within {
			t.Fatalf("%d calls within %v", calls+1, span)
		}
	}
}

func TestNoSecondSeesMoreThanTheRate(t *testing.T) {
	seeded.Check(t, 200, func(t *rapid.T) {
		rate := pace.Rate{Calls: rapid.SampledFrom([]int{30, 60, 108, 1200, 6000, 120_000}).Draw(t, "per minute"), Per: time.Minute}
		neverMoreThan(t, simulate(t, newGate(pace.Limits{Concurrency: 1000, Rate: rate})), int(rate.PerSecond()*1.05+1), time.Second)
	})
}

func TestNoPeriodSeesMoreThanTheQuota(t *testing.T) {
	seeded.Check(t, 200, func(t *rapid.T) {
		quota := pace.Rate{Calls: rapid.IntRange(1, 50).Draw(t, "calls"), Per: time.Duration(rapid.IntRange(1, 5).Draw(t, "seconds")) * time.Second}
		rate := pace.Rate{Calls: rapid.SampledFrom([]int{0, 20}).Draw(t, "rate"), Per: time.Second}
		neverMoreThan(t, simulate(t, newGate(pace.Limits{Concurrency: 7, Quota: quota, Rate: rate})), quota.Calls, quota.Per)
	})
}

func TestABacklogUsesTheWholeRate(t *testing.T) {
	for _, perMinute := range []int{30, 600, 120_000} {
		gate, calls := newGate(pace.Limits{Concurrency: 1000, Rate: pace.Rate{Calls: perMinute, Per: time.Minute}}), 0
		// The dispatcher always comes 20 ms later than it was asked to.
		for now := epoch; now.Sub(epoch) < time.Minute; now = now.Add(20 * time.Millisecond) {
			grant := gate.Grant(now, 0, 0)
			gate.Ledger, _ = gate.Charged(grant, 1, grant.Calls, now)
			if calls += grant.Calls; grant.Calls == 0 {
				now = grant.Wake
			}
		}
		if calls < perMinute {
			t.Errorf("%d calls at %d/m", calls, perMinute)
		}
	}
}

func TestAnHoursOutagePutsAHandfulInDoubtAndEndsGently(t *testing.T) {
	gate, calls, now := newGate(pace.Limits{Concurrency: 8}), 0, epoch
	round := func(failed bool) int {
		now = now.Add(time.Second)
		dispatch, grant := now.Unix(), gate.Grant(now, 0, 0)
		gate.Ledger, _ = gate.Charged(grant, dispatch, grant.Calls, now)
		if second := gate.Grant(now, grant.Calls, 0); second.Calls > 0 {
			t.Fatalf("%d more calls beside %d", second.Calls, grant.Calls)
		}
		for range grant.Calls {
			gate.Observe(pace.Observation{Dispatch: dispatch, Endpoint: "a", Failed: failed}, now)
		}
		return grant.Calls
	}
	for range 3600 {
		calls += round(true)
	}
	if calls != 8+7 {
		t.Errorf("%d calls, want the 8 under way and 7 probes", calls)
	}
	for round(false) == 0 {
		if now.Sub(epoch) > 2*time.Hour {
			t.Fatal("it never probes again")
		}
	}
	var ramp []int
	for range 11 {
		ramp = append(ramp, round(false))
	}
	if !slices.Equal(ramp, []int{1, 2, 3, 4, 4, 5, 6, 7, 8, 8, 8}) {
		t.Errorf("the ramp is %v", ramp)
	}
}

func TestStandbysAreOnlyForQuickCallsThatWaitOnConcurrencyAlone(t *testing.T) {
	const quick = 50 * time.Millisecond
	for name, c := range map[string]struct {
		limits   pace.Limits
		callTime time.Duration
		want     int
	}{
		"quick calls":     {pace.Limits{Concurrency: 16}, quick, 8},
		"instant calls":   {pace.Limits{Concurrency: 16}, time.Millisecond, 15},
		"slow calls":      {pace.Limits{Concurrency: 100}, time.Second, 0},
		"no call yet":     {pace.Limits{Concurrency: 16}, 0, 0},
		"one at a time":   {pace.Limits{Concurrency: 1}, time.Millisecond, 0},
		"plenty of slots": {pace.Limits{Concurrency: 1000}, quick, 0},
		"a rate":          {pace.Limits{Concurrency: 16, Rate: pace.Rate{Calls: 1000, Per: time.Second}}, quick, 0},
		"a quota":         {pace.Limits{Concurrency: 16, Quota: pace.Rate{Calls: 1000, Per: time.Hour}}, quick, 0},
	} {
		gate := newGate(c.limits)
		gate.Ledger.CallTime = c.callTime
		if got := gate.Standbys(epoch); got != c.want {
			t.Errorf("%s: %d standbys, want %d", name, got, c.want)
		}
		for range 5 {
			gate.Observe(pace.Observation{Endpoint: "a", Failed: true}, epoch)
		}
		if got := gate.Standbys(epoch); got != 0 {
			t.Errorf("%s: %d standbys for an endpoint that is down", name, got)
		}
	}
}
