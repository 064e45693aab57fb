package main

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parkinglot-dev/parkinglot/pkg/api"
	"github.com/parkinglot-dev/parkinglot/pkg/batch"
	"github.com/parkinglot-dev/parkinglot/pkg/client"
	"github.com/parkinglot-dev/parkinglot/test/harness"
)

// subject is one request of one destination. A flow's steps have its number.
type subject struct {
	kind
	n int
}

// entry is what the downstream knows of a subject.
type entry struct {
	calls, acts int
	taken       int    // calls that it did not decline
	place       int    // of its first act, among all
	keys        string // the Idempotency-Key of each call, if they differ
	altered     bool
}

// mood is how the downstream misbehaves for a while.
type mood int32

const (
	calm mood = iota
	hanging
	resetting
	throttling
)

// ledger is the downstream. It acts on every call that it takes, however often that comes.
type ledger struct {
	url    string
	plan   plan
	mood   atomic.Int32
	struck atomic.Int64 // calls that a mood has hit

	mu            sync.Mutex
	dice          *rand.Rand
	entries       map[subject]entry
	acts          int
	running, peak map[kind]int
	pacedCalls    []time.Duration
	callbacks     map[int][]callback // by their own time stamps
}

type callback struct {
	status api.Status
	at     time.Duration
}

var epoch = time.Now()

func startLedger(t harness.T, p plan) *ledger {
	l := &ledger{
		plan: p, dice: rand.New(rand.NewPCG(p.seed, 1<<62)), entries: map[subject]entry{},
		running: map[kind]int{}, peak: map[kind]int{}, callbacks: map[int][]callback{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{kind}", l.serve)
	mux.HandleFunc("GET /{kind}/find", l.serve)
	mux.HandleFunc("POST /hook", l.hear)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	l.url = server.URL
	return l
}

// fate decides how a call goes, and whether it is acted on. The lock must be held.
func (l *ledger) fate() (outcome mood, acts bool) {
	switch current := mood(l.mood.Load()); {
	case current != calm && l.dice.IntN(3) == 0:
		outcome = current
		l.struck.Add(1)
	case l.dice.IntN(500) == 0:
		outcome = resetting
	}
	return outcome, outcome == calm || outcome != throttling && l.dice.IntN(2) == 0
}

func (l *ledger) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // half a request is no call
	}
	k := kind(r.PathValue("kind"))
	outcome, found := l.enter(k, r, body)
	switch {
	case outcome == hanging:
		time.Sleep(callTimeout / 2)
	case len(body) >= 4 && body[3]%64 == 0:
		time.Sleep(callTimeout / 4) // so that a fault finds calls under way
	case k == paced || k == calledBack:
		time.Sleep(5 * time.Millisecond) // so that calls overlap, and their limit is put to the test
	}
	// A call that hangs stops counting early: the ledger would notice its end later than the processor.
	l.mu.Lock()
	l.running[k]--
	l.mu.Unlock()
	switch outcome {
	case throttling:
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	case hanging:
		batch.Sleep(r.Context(), 5*callTimeout)
		fallthrough
	case resetting:
		panic(http.ErrAbortHandler)
	case calm:
		fmt.Fprintf(w, `{"found": %t}`, found)
	}
}

func (l *ledger) enter(k kind, r *http.Request, body []byte) (outcome mood, found bool) {
	n, _ := strconv.Atoi(r.URL.Query().Get("reference"))
	var sent []byte
	if len(body) >= 4 {
		n = int(binary.BigEndian.Uint32(body))
		_, sent = l.plan.request(n)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running[k]++
	l.peak[k] = max(l.peak[k], l.running[k])
	if k == paced {
		l.pacedCalls = append(l.pacedCalls, time.Since(epoch))
	}
	outcome, acts := l.fate()
	e := l.entries[subject{k, n}]
	if r.Method == http.MethodGet {
		return outcome, e.acts > 0
	}
	e.calls, e.altered = e.calls+1, e.altered || sent == nil || !bytes.Equal(body, sent)
	if key := r.Header.Get("Idempotency-Key"); !strings.Contains(e.keys, key) {
		e.keys += " " + key
	}
	if outcome != throttling {
		e.taken++
	}
	if acts {
		l.acts++
		e.acts, e.place = e.acts+1, cmp.Or(e.place, l.acts)
	}
	l.entries[subject{k, n}] = e
	return outcome, false
}

func (l *ledger) hear(w http.ResponseWriter, r *http.Request) {
	event, err := client.VerifyCallback(r, signingKey)
	l.mu.Lock()
	defer l.mu.Unlock()
	if outcome, _ := l.fate(); err != nil || outcome != calm {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	n, _ := strconv.Atoi(event.Data.Reference)
	l.callbacks[n] = append(l.callbacks[n], callback{event.Data.Status, event.Timestamp.Sub(epoch)})
	slices.SortFunc(l.callbacks[n], func(a, b callback) int { return cmp.Compare(a.at, b.at) })
}

func (l *ledger) progress() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.entries)
}
