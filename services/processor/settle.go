package processor

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/parkinglot-dev/parkinglot/pkg/batch"
	"github.com/parkinglot-dev/parkinglot/pkg/bus"
	"github.com/parkinglot-dev/parkinglot/pkg/bus/wire"
	"github.com/parkinglot-dev/parkinglot/pkg/lifecycle"
	"github.com/parkinglot-dev/parkinglot/pkg/lot"
	"github.com/parkinglot-dev/parkinglot/pkg/pace"
	"github.com/parkinglot-dev/parkinglot/pkg/store"
	"github.com/parkinglot-dev/parkinglot/pkg/telemetry"
)

// A slot that waits for a commit is throughput lost, so the fewer a destination
// has, the less its outcomes linger.
const patiencePerSlot = 20 * time.Microsecond

// settler commits finished tasks together.
func (p *processor) settler(ctx context.Context) batch.Batcher[*task] {
	return batch.Batcher[*task]{
		Size: func(t *task) int {
			if t.change.Attempt == nil {
				return 0
			}
			return len(t.change.Attempt.Response.Body)
		},
		Patience: func(t *task) time.Duration {
			if !t.job.Ordering.IsZero() {
				return 0 // its whole key waits with it
			}
			return time.Duration(min(t.destination.Limits.Concurrency, p.Slots)) * patiencePerSlot
		},
		Flush: func(tasks []*task) {
			p.flushing.Add(1)
			defer p.flushing.Add(-1)
			p.freeSlotsEarly(tasks...)
			batch.Isolate(tasks, func(part []*task) error { return p.commit(ctx, part) }, store.Refused, p.finish)
		},
	}
}

// freeSlotsEarly lets the dispatcher claim the next requests while these successes
// are being committed. Their calls are over, so the limit holds downstream.
func (p *processor) freeSlotsEarly(tasks ...*task) {
	if p.flushing.Load() > 1 {
		return // commits do not keep up, and outcomes must not pile up unrecorded
	}
	news := map[string]*wire.Settled{}
	for _, t := range tasks {
		if d := t.destination; !t.freed && d.Limits.Concurrency <= pace.ScarceSlots && d.Cache == nil && !t.dispatch.GetProbe() &&
			t.change.Status == lot.Processed && t.change.Hold == nil && t.job.Ordering.IsZero() {
			t.freed = true
			news[d.Name] = cmp.Or(news[d.Name], &wire.Settled{})
			news[d.Name].Reports = append(news[d.Name].Reports, &wire.Report{Id: t.job.ID[:], Dispatch: t.report.GetDispatch()})
		}
	}
	for destination, message := range news {
		p.Bus.Settled(destination, message)
	}
}

// commit tries until the outcomes are stored, or the database refuses them.
func (p *processor) commit(ctx context.Context, tasks []*task) error {
	changes := make([]*lifecycle.Change, len(tasks))
	for i, t := range tasks {
		changes[i] = t.change
	}
	for {
		_, err := p.Lifecycle.Commit(ctx, changes)
		if err == nil || store.Refused(err) {
			return err
		}
		p.Complaints.Warn("cannot store outcomes; trying on", "error", store.Describe(err))
		if !batch.Sleep(ctx, retryInterval) {
			return err
		}
	}
}

func (p *processor) finish(tasks []*task, err error) {
	for _, t := range tasks {
		if err != nil {
			p.Log.Error("an outcome cannot be stored; the request will be in doubt", "request_id", t.job.ID.String(), "trace_id", t.job.Trace.ID(), "error", store.Describe(err))
		}
		t.observe()
		t.unreserve()
		p.leases.drop(t.job)
		p.slots.release(t.destination.Name, 1)
	}
}

// observe reports the outcome to traces, metrics and the log. A fault's message
// is left out, since a rule may have taken it from a body.
func (t *task) observe() {
	attempt, next := t.change.Attempt, t.change.State
	var fault lot.Fault
	if attempt != nil {
		fault = attempt.Fault
		t.metrics.observe(t, attempt)
	}
	t.span.End(func(d *telemetry.Description) {
		d.Request(t.job.ID, t.job.Parent, t.destination.Name)
		d.Message("process", bus.DispatchSubject+t.destination.Name)

		d.Text("parkinglot.step", string(t.job.Step))
		d.Number("parkinglot.attempt", next.Attempts)
		d.Text("parkinglot.decision", string(next.Status))
		d.Text("parkinglot.queue", next.Queue)
		d.Text("parkinglot.fault.kind", string(fault.Kind))
		d.Failed(string(fault.Kind))
		if attempt != nil {
			d.Text("parkinglot.rule", attempt.Rule)
		}
	})

	level := slog.LevelDebug
	if fault.Kind != "" {
		level = slog.LevelInfo
	}
	if ctx := context.Background(); t.Log.Enabled(ctx, level) {
		t.Log.Log(ctx, level, "call settled", "request_id", t.job.ID.String(), "trace_id", t.job.Trace.ID(), "destination", t.destination.Name,
			"attempt", next.Attempts, "fault", fault.Kind, "http_status", next.HTTPStatus, "status", next.Status)
	}
}
