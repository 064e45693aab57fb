// Package dispatcher decides when requests are sent. It claims due rows within
// each destination's limits and hands their IDs to the processors; it never
// calls a downstream.
package dispatcher

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/parkinglot-dev/parkinglot/pkg/batch"
	"github.com/parkinglot-dev/parkinglot/pkg/bus/wire"
	"github.com/parkinglot-dev/parkinglot/pkg/lot"
	"github.com/parkinglot-dev/parkinglot/pkg/service"
	"github.com/parkinglot-dev/parkinglot/services/dispatcher/internal/lane"
)

// Service is the dispatcher.
var Service = service.Service{
	Name: "dispatcher", Summary: "releases parked requests on schedule and within limits.",
	OpsListen: ":9092", NeedsNATS: true, Run: run,
}

// A survey finds whatever the messages missed.
const surveyInterval = 400 * time.Millisecond

// dispatcher runs a lane for each busy destination that falls to it.
type dispatcher struct {
	env     *service.Env
	shared  *lane.Shared
	running sync.WaitGroup

	mu      sync.Mutex
	peers   []lot.ID // the dispatchers that are alive, this one among them
	lanes   map[string]*lane.Lane
	stopped bool
}

func run(ctx context.Context, env *service.Env) error {
	shared, stopShared := lane.NewShared(ctx, env)
	defer stopShared()
	d := &dispatcher{env: env, shared: shared, lanes: map[string]*lane.Lane{}}
	stopParked, err := env.Bus.OnParked(func(destination string, message *wire.Parked) {
		d.tell(ctx, destination, lane.News{DueAt: wire.Time(message.GetDueAt()), GateChanged: message.GetGateChanged()})
	})
	if err != nil {
		return err
	}
	defer stopParked()
	stopSettled, err := env.Bus.OnSettled(func(destination string, message *wire.Settled) {
		d.tell(ctx, destination, lane.News{DueAt: wire.Time(message.GetDueAt()), GateChanged: message.GetGateChanged(), Reports: message.GetReports()})
	})
	if err != nil {
		return err
	}
	defer stopSettled()

	env.Registry.MustRegister(lotMetrics{env})
	d.running.Go(func() { d.keepHouse(ctx) })
	d.running.Go(func() { d.shared.SampleUntil(ctx) })
	d.surveyUntil(ctx)
	d.mu.Lock()
	d.stopped = true
	d.mu.Unlock()
	d.running.Wait()
	// Resigning lets the others take over now, not when this one is missed.
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = env.Store.Survey(parting, d.shared.ID, 0)
	return nil
}

func (d *dispatcher) surveyUntil(ctx context.Context) {
	serving := sync.OnceFunc(d.env.Serving)
	for pause := time.Duration(0); batch.Sleep(ctx, pause); {
		began := time.Now()
		if !d.env.Bus.Connected() {
			// Silence passes this one's destinations to a dispatcher that can publish.
			d.setPeers(nil)
			pause = surveyInterval / 8
			continue
		}
		if err := d.survey(ctx); err != nil && ctx.Err() == nil {
			d.env.Complaints.Warn("cannot survey the lot", "error", err)
		}
		serving()
		// A survey walks dead index entries, of which an old snapshot keeps many.
		pause = min(max(surveyInterval, 10*time.Since(began)), d.aliveFor()/2)
	}
}

// Taking over is safe at any moment, so a dead dispatcher is missed quickly.
func (d *dispatcher) aliveFor() time.Duration { return min(d.env.Lease*2/3, 4*time.Second) }

func (d *dispatcher) survey(ctx context.Context) error {
	survey, err := d.env.Store.Survey(ctx, d.shared.ID, d.aliveFor())
	d.shared.ObserveDatabase(err == nil)
	if err != nil {
		return err
	}
	d.setPeers(survey.Dispatchers)
	for _, busy := range survey.Busy {
		d.tell(ctx, busy.Destination, lane.News{DueAt: busy.FirstDue, Revision: busy.Revision, Surveyed: true})
	}
	return nil
}

func (d *dispatcher) setPeers(peers []lot.ID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if slices.Equal(peers, d.peers) {
		return
	}
	d.peers = peers
	for destination, running := range d.lanes {
		if chooseOwner(peers, destination) != d.shared.ID {
			running.Stop()
			delete(d.lanes, destination)
		}
	}
}

func (d *dispatcher) owns(destination string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return chooseOwner(d.peers, destination) == d.shared.ID
}

// chooseOwner ranks the dispatchers for each destination by a hash, so that all
// agree without talking, and few destinations move when one comes or goes.
func chooseOwner(peers []lot.ID, destination string) (owner lot.ID) {
	var best lot.ID
	for _, peer := range peers {
		if rank := lot.Digest(peer[:], []byte(destination)); rank.Compare(best) > 0 {
			best, owner = rank, peer
		}
	}
	return owner
}

// tell passes news to the destination's lane, if that is this dispatcher's.
func (d *dispatcher) tell(ctx context.Context, destination string, news lane.News) {
	d.mu.Lock()
	defer d.mu.Unlock()
	running := d.lanes[destination]
	if running == nil {
		if d.stopped || chooseOwner(d.peers, destination) != d.shared.ID {
			return
		}
		running = lane.New(d.shared, destination)
		d.lanes[destination] = running
		d.running.Go(func() { running.Run(ctx) })
	}
	running.Tell(news)
}
