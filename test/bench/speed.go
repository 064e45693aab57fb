package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parkinglot-dev/parkinglot/test/harness"
)

func printRates(name string, figures []float64, base float64, of string) {
	fmt.Printf("  %-28s %6.0f/s  (%.0f to %.0f)  %.2f × %s\n", name, quantile(figures, 0.5), figures[0], quantile(figures, 1), quantile(figures, 0.5)/base, of)
}

func (b *bench) throughput() {
	fmt.Printf("\nThroughput: %d requests of 1 KB, %d clients, from the first POST to the last delivery\n", b.requests, *clients)
	contenders := append(b.contenders(), contender{"River with batched inserts", b.rival("river-batched")}, contender{inBatches, b.contenders()[0].start})
	costs := make([]cost, len(contenders))
	figures := b.inTurns(len(contenders), func(t harness.T, i int) float64 {
		s := newSink(t, b.requests, 0)
		to := contenders[i].start(t, s, 1000)
		if i == 0 {
			defer b.profile(t, to.lot)()
		}
		if to.lot != nil {
			defer b.meter(t, to.lot, b.requests, &costs[i])()
		}
		if contenders[i].name == inBatches {
			return to.batchRate(t, s)
		}
		return to.rate(t, s)
	})
	for i, c := range contenders {
		printRates(c.name, figures[i], quantile(figures[1], 0.5), "River")
	}
	fmt.Printf("  One request, singly:    %s\n  One request in a batch: %s\n", costs[0], costs[len(costs)-1])
}

const inBatches = "parkinglot, batch intake"

// batchRate is rate for two clients that send batches of 1,000.
func (to target) batchRate(t harness.T, s *sink) float64 {
	const size = 1000
	began := time.Since(epoch)
	var next atomic.Int64
	var senders sync.WaitGroup
	for range 2 {
		senders.Go(func() {
			for first := int(next.Add(size)) - size; first < len(s.arrivals); first = int(next.Add(size)) - size {
				lines := make([]byte, 0, size*(bodyBytes+16))
				for n := first; n < min(first+size, len(s.arrivals)); n++ {
					lines = append(append(append(lines, `{"body":`...), body(n)...), "}\n"...)
				}
				target{url: strings.Replace(to.url, "/park/", "/batches/", 1), key: to.key}.send(t, first, lines)
			}
		})
	}
	senders.Wait()
	return float64(len(s.arrivals)) / (quantile(s.await(t), 1) - began).Seconds()
}

func (b *bench) intake() {
	fmt.Printf("\nIntake alone: %d requests of 1 KB, %d clients, with nothing sent on\n", b.requests/2, *clients)
	contenders := []contender{b.contenders()[0], {"River's Insert", b.rival("river-idle")}}
	figures := b.inTurns(len(contenders), func(t harness.T, i int) float64 {
		to := contenders[i].start(t, newSink(t, 0, 0), 1000)
		if to.lot != nil {
			steer(t, to.lot, "bench", "pause")
		}
		began := time.Now()
		to.flood(t, b.requests/2)
		return float64(b.requests/2) / time.Since(began).Seconds()
	})
	for i, c := range contenders {
		printRates(c.name, figures[i], quantile(figures[1], 0.5), "River")
	}
}

// profile takes CPU profiles if that was asked for, and returns how to wait for them.
func (b *bench) profile(t harness.T, lot *harness.Lot) (wait func()) {
	var taking sync.WaitGroup
	for i := 0; b.profiles != "" && lot != nil && i < len(lot.Replicas()); i++ {
		taking.Go(func() {
			profile, err := harness.Fetch(lot.Replicas()[i].OpsURL + "/debug/pprof/profile?seconds=5")
			harness.Check(t, err)
			name := []string{"persister", "dispatcher", "processor"}[i] + ".pprof"
			harness.Check(t, os.WriteFile(filepath.Join(b.profiles, name), []byte(profile), 0o600))
		})
	}
	return taking.Wait
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func (b *bench) latency() {
	const perSecond, requests = 200, 1000
	fmt.Printf("\nLatency: from POST to delivery at %d requests a second\n", perSecond)
	contenders := b.contenders()
	tails := make([][]float64, len(contenders))
	medians := b.inTurns(len(contenders), func(t harness.T, i int) float64 {
		s := newSink(t, requests, 0)
		delays := contenders[i].start(t, s, 1000).trickle(t, s, perSecond)
		tails[i] = append(tails[i], milliseconds(quantile(delays, 0.99)))
		return milliseconds(quantile(delays, 0.5))
	})
	for i, c := range contenders {
		fmt.Printf("  %-28s median %.1f ms, p99 %.1f ms\n", c.name, quantile(medians[i], 0.5), median(tails[i]))
	}
}

func (b *bench) concurrency() {
	const limit, delay, requests = 16, 50 * time.Millisecond, 1600
	fmt.Printf("\nConcurrency: share of the allowed throughput, with a %v downstream at concurrency %d\n", delay, limit)
	contenders := b.contenders()
	shares := b.inTurns(len(contenders), func(t harness.T, i int) float64 {
		s := newSink(t, requests, delay)
		contenders[i].start(t, s, limit).flood(t, requests)
		times := s.await(t)
		if s.peak.Load() > limit {
			t.Errorf("%s ran %d calls at once", contenders[i].name, s.peak.Load())
		}
		return (requests/limit - 1) * delay.Seconds() / (quantile(times, 1) - times[limit-1]).Seconds()
	})
	for i, c := range contenders {
		fmt.Printf("  %-28s %.1f%%\n", c.name, 100*quantile(shares[i], 0.5))
	}
}

// feature is a way of using parkinglot whose cost is measured.
type feature struct {
	name     string
	settings string
	headers  func(n int, header http.Header)
}

var features = []feature{
	{name: "plain"},
	{name: "idempotency keys", headers: func(n int, h http.Header) { h.Set("Idempotency-Key", strconv.Itoa(n)) }},
	{name: "1,000 ordering keys", headers: func(n int, h http.Header) { h.Set("Lot-Ordering-Key", strconv.Itoa(n%1000)) }},
	{name: "an ordering key each", headers: func(n int, h http.Header) { h.Set("Lot-Ordering-Key", strconv.Itoa(n)) }},
	{name: "rate: 50000/s", settings: "rate: 50000/s"},
	{name: "encrypt", settings: "encrypt: true"},
	{name: "a schema and a rule", settings: "schema: {type: object, required: [n]}\nfaults: [{match: {when: '!response.json.ok'}}]"},
}

func (b *bench) features() {
	fmt.Printf("\nFeatures: throughput as above, with %d requests\n", b.requests/2)
	figures := b.inTurns(len(features), func(t harness.T, i int) float64 {
		s := newSink(t, b.requests/2, 0)
		to := define(t, b.startLot(t, harness.Options{}), "bench", s.url, "concurrency: 1000\n"+features[i].settings)
		to.headers = features[i].headers
		return to.rate(t, s)
	})
	for i, f := range features {
		printRates(f.name, figures[i], quantile(figures[0], 0.5), "plain")
	}
}
