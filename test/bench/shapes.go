package main

import (
	"fmt"
	"time"

	"github.com/parkinglot-dev/parkinglot/pkg/client"
	"github.com/parkinglot-dev/parkinglot/test/harness"
)

func (b *bench) tracing() {
	fmt.Printf("\nTracing: throughput as above, over OTLP/HTTP\n")
	names := []string{"untraced", "10% sampled", "10%, with a dead collector"}
	figures := b.inTurns(len(names), func(t harness.T, i int) float64 {
		collector, _ := counter(t, 0)
		if i == 2 {
			collector = "http://" + harness.FreeAddress(t)
		}
		var options harness.Options
		if i > 0 {
			options.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector, "OTEL_TRACES_SAMPLER=parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG=0.1"}
		}
		s := newSink(t, b.requests, 0)
		return define(t, b.startLot(t, options), "bench", s.url, "concurrency: 1000").rate(t, s)
	})
	for i, name := range names {
		printRates(name, figures[i], quantile(figures[0], 0.5), "untraced")
	}
}

// sizes varies the body and the number of destinations, from the first POST to the last delivery.
func (b *bench) sizes() {
	fmt.Printf("\nSizes: %d clients, default concurrency, and bodies that do not compress\n", *clients)
	shapes := []struct{ bytes, destinations, requests int }{{100, 1, 20_000}, {100, 1000, 20_000}, {1 << 20, 1, 500}, {1 << 20, 1000, 500}}
	figures := b.inTurns(len(shapes), func(t harness.T, i int) float64 {
		shape := shapes[i]
		downstream, done := counter(t, shape.requests)
		lot, content := b.startLot(t, harness.Options{}), noise(shape.bytes)
		_, err := lot.Admin.Apply(background, manyDestinations(downstream, ""), client.ApplyOptions{})
		harness.Check(t, err)
		began := time.Now()
		inParallel(shape.requests, func(n int) {
			target{url: fmt.Sprint(lot.URL, "/v1/park/d", n%shape.destinations), key: harness.AdminKey}.send(t, n, content)
		})
		awaitDone(t, done)
		return float64(shape.requests) / time.Since(began).Seconds()
	})
	for i, shape := range shapes {
		printRates(fmt.Sprintf("%d B to %d", shape.bytes, shape.destinations), figures[i], quantile(figures[i/2*2], 0.5), "to one")
	}
}

func awaitDone(t harness.T, done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(5 * time.Minute):
		t.Fatalf("some calls never arrived")
	}
}
