package main

import (
	"bytes"
	"context"
	"io"
	"log"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/labstack/echo/v4"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/parkinglot-dev/parkinglot/pkg/batch"
)

// A rival returns how it takes a body. Neither checks a key or keeps a history.
type rival func(to *forwarder, concurrency int, databaseURL string) (take func(context.Context, []byte) error, err error)

var rivals = map[string]rival{
	"river": riverRival{working: true}.start, "river-batched": riverRival{working: true, batched: true}.start, "river-idle": riverRival{}.start,
	"relay": startRelay,
}

func serveRival(name string, args []string) {
	address, sinkURL, databaseURL := args[0], args[1], args[3]
	concurrency, _ := strconv.Atoi(args[2])
	debug.SetGCPercent(800) // no less than the services give themselves
	to := &forwarder{sinkURL, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: concurrency}}}
	take, err := rivals[name](to, concurrency, databaseURL)
	if err != nil {
		log.Fatal(err)
	}
	e := echo.New()
	e.GET("/", func(c echo.Context) error { return c.NoContent(http.StatusOK) })
	e.POST("/", func(c echo.Context) error {
		received, err := io.ReadAll(c.Request().Body)
		if err == nil {
			err = take(c.Request().Context(), received)
		}
		if err != nil {
			return err
		}
		return c.NoContent(http.StatusAccepted)
	})
	log.Fatal(e.Start(address))
}

type forwarder struct {
	url    string
	client *http.Client
}

type answer struct {
	Status int    `json:"status"`
	Body   string `json:"body"`
}

func (f *forwarder) forward(ctx context.Context, body []byte) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.url, bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := f.client.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	received, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, string(received)}, err
}

func startRelay(to *forwarder, concurrency int, _ string) (func(context.Context, []byte) error, error) {
	waiting := make(chan []byte, 100_000)
	for range concurrency {
		go func() {
			for body := range waiting {
				_, _ = to.forward(background, body) // the sink notices a loss
			}
		}()
	}
	return func(_ context.Context, body []byte) error {
		waiting <- body
		return nil
	}, nil
}

// The body is a string, since jsonb would rewrite it as an object.
type callArgs struct {
	Body string `json:"body"`
}

func (callArgs) Kind() string { return "call" }

type riverRival struct{ working, batched bool }

func (r riverRival) start(to *forwarder, concurrency int, databaseURL string) (func(context.Context, []byte) error, error) {
	pool, err := pgxpool.New(background, databaseURL+"&pool_max_conns=16") // faster here than 4 or 48
	if err != nil {
		return nil, err
	}
	driver := riverpgxv5.New(pool)
	migrator, err := rivermigrate.New(driver, nil)
	if err == nil {
		_, err = migrator.Migrate(background, rivermigrate.DirectionUp, nil)
	}
	if err != nil {
		return nil, err
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[callArgs]) error {
		got, err := to.forward(ctx, []byte(job.Args.Body))
		if err != nil {
			return err
		}
		return river.RecordOutput(ctx, got)
	}))
	queue, err := river.NewClient(driver, &river.Config{
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: concurrency}}, Workers: workers,
		FetchCooldown: 10 * time.Millisecond, FetchPollInterval: 10 * time.Millisecond, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return nil, err
	}
	if r.working {
		err = queue.Start(background)
	}
	if r.batched {
		return batchInserts(queue), err
	}
	return func(ctx context.Context, body []byte) error {
		_, err := queue.Insert(ctx, callArgs{string(body)}, nil)
		return err
	}, err
}

// batchInserts lets concurrent callers share a commit, with the batcher that parkinglot uses.
func batchInserts(queue *river.Client[pgx.Tx]) func(context.Context, []byte) error {
	type insert struct {
		args callArgs
		done chan error
	}
	waiting := make(chan insert, 8192)
	go batch.Batcher[insert]{
		Size: func(one insert) int { return len(one.args.Body) },
		Flush: func(inserts []insert) {
			jobs := make([]river.InsertManyParams, len(inserts))
			for i, one := range inserts {
				jobs[i].Args = one.args
			}
			_, err := queue.InsertManyFast(background, jobs)
			for _, one := range inserts {
				one.done <- err
			}
		},
	}.Run(waiting)
	return func(_ context.Context, body []byte) error {
		one := insert{callArgs{string(body)}, make(chan error, 1)}
		waiting <- one
		return <-one.done
	}
}
