package main

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parkinglot-dev/parkinglot/test/harness"
)

const bodyBytes = 1024

var clients = flag.Int("clients", 64, "clients that send at once, each waiting for its answer")

// A body is JSON that starts with its number, in a fixed width.
const numberAt, numberWidth = len(`{"n":"`), 9

func body(n int) []byte {
	text := fmt.Appendf(make([]byte, 0, bodyBytes), `{"n":"%09d","pad":"`, n)
	// The padding does not repeat, so nobody gains by compressing it.
	for state := uint64(n); len(text) < bodyBytes-2; {
		state = state*6364136223846793005 + 1442695040888963407
		text = strconv.AppendUint(text, state>>20, 36)
	}
	return append(text[:bodyBytes-2], `"}`...)
}

// sink is the downstream. It notes when each request arrives, and fails the run
// if one arrives twice or altered in length.
type sink struct {
	url      string
	arrivals []atomic.Int64 // nanoseconds since epoch
	missing  atomic.Int64
	done     chan struct{}
	running  atomic.Int64
	peak     atomic.Int64
}

var epoch = time.Now()

func newSink(t harness.T, requests int, delay time.Duration) *sink {
	s := &sink{arrivals: make([]atomic.Int64, requests), done: make(chan struct{})}
	s.missing.Store(int64(requests))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived := time.Since(epoch)
		var received [bodyBytes + 1]byte
		length, _ := io.ReadFull(r.Body, received[:])
		n, err := strconv.Atoi(string(received[numberAt : numberAt+numberWidth]))
		if err != nil || length != bodyBytes || s.arrivals[n].Swap(int64(arrived)) != 0 {
			t.Errorf("request %d arrived twice or altered", n)
		} else if s.missing.Add(-1) == 0 {
			close(s.done)
		}
		if delay > 0 {
			if running := s.running.Add(1); running > s.peak.Load() {
				s.peak.Store(running)
			}
			time.Sleep(delay)
			s.running.Add(-1)
		}
		_, _ = io.WriteString(w, `{"ok":true}`)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// await returns the times of arrival, in order, once all have come.
func (s *sink) await(t harness.T) []time.Duration {
	awaitDone(t, s.done)
	times := make([]time.Duration, len(s.arrivals))
	for n := range times {
		times[n] = time.Duration(s.arrivals[n].Load())
	}
	slices.Sort(times)
	return times
}

// target is where a load goes.
type target struct {
	url, key string
	headers  func(n int, header http.Header) // may be nil
	lot      *harness.Lot                    // nil for a rival
}

// line is a connection that is kept open. Go's usual client runs two more goroutines on each,
// which on a small machine takes more CPU from the contenders than their own intake does.
type line struct {
	net.Conn
	reader *bufio.Reader
	out    []byte
}

var lines = struct {
	sync.Mutex
	idle map[string][]*line
}{idle: map[string][]*line{}}

func takeLine(t harness.T, host string) *line {
	lines.Lock()
	defer lines.Unlock()
	if idle := lines.idle[host]; len(idle) > 0 {
		lines.idle[host] = idle[:len(idle)-1]
		return idle[len(idle)-1]
	}
	conn, err := net.Dial("tcp", host)
	harness.Check(t, err)
	t.Cleanup(func() {
		lines.Lock()
		defer lines.Unlock()
		delete(lines.idle, host)
		conn.Close()
	})
	return &line{Conn: conn, reader: bufio.NewReader(conn)}
}

func (l *line) putBack(host string) {
	lines.Lock()
	defer lines.Unlock()
	lines.idle[host] = append(lines.idle[host], l)
}

func (to target) post(t harness.T, n int) { to.send(t, n, body(n)) }

func (to target) send(t harness.T, n int, content []byte) {
	host, path, _ := strings.Cut(strings.TrimPrefix(to.url, "http://"), "/")
	l := takeLine(t, host)
	defer l.putBack(host)
	out := bytes.NewBuffer(l.out[:0])
	fmt.Fprintf(out, "POST /%s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n", path, host, to.key, len(content))
	if to.headers != nil {
		header := http.Header{}
		to.headers(n, header)
		_ = header.Write(out) // a buffer cannot fail
	}
	l.out = append(append(out.Bytes(), "\r\n"...), content...)
	_ = l.SetDeadline(time.Now().Add(time.Minute))
	_, _ = l.Write(l.out) // reading tells
	response, err := http.ReadResponse(l.reader, nil)
	harness.Check(t, err)
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		answer, _ := io.ReadAll(response.Body)
		t.Fatalf("request %d: %s %s", n, response.Status, answer)
	}
	_, _ = io.Copy(io.Discard, response.Body)
}

// flood sends requests from all the clients, each waiting for its answer.
func (to target) flood(t harness.T, requests int) {
	inParallel(requests, func(n int) { to.post(t, n) })
}

func inParallel(requests int, send func(n int)) {
	var next atomic.Int64
	var senders sync.WaitGroup
	for range *clients {
		senders.Go(func() {
			for n := int(next.Add(1)) - 1; n < requests; n = int(next.Add(1)) - 1 {
				send(n)
			}
		})
	}
	senders.Wait()
}

// rate returns requests a second from the first POST to the last delivery.
func (to target) rate(t harness.T, s *sink) float64 {
	began := time.Since(epoch)
	to.flood(t, len(s.arrivals))
	return float64(len(s.arrivals)) / (quantile(s.await(t), 1) - began).Seconds()
}

// trickle sends at an even pace, whatever the answers do, and returns the sorted
// times from each POST to its delivery.
func (to target) trickle(t harness.T, s *sink, perSecond int) []time.Duration {
	delays := make([]time.Duration, len(s.arrivals))
	var senders sync.WaitGroup
	began := time.Now()
	for n := range delays {
		time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / time.Duration(perSecond))))
		delays[n] = -time.Since(epoch)
		senders.Go(func() { to.post(t, n) })
	}
	senders.Wait()
	s.await(t)
	for n := range delays {
		delays[n] += time.Duration(s.arrivals[n].Load())
	}
	slices.Sort(delays)
	return delays
}
