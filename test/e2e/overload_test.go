package e2e

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/parkinglot-dev/parkinglot/pkg/api"
	"github.com/parkinglot-dev/parkinglot/test/harness"
)

// offerBody announces a body and sends none of it. The answer is 100 once memory is set aside for it.
func (f *fixture) offerBody(size int) (net.Conn, *http.Response) {
	f.t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(f.lot.URL, "http://"))
	harness.Check(f.t, err)
	f.t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "POST /v1/park/%s HTTP/1.1\r\nHost: lot\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", f.name, harness.AdminKey, size)
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	harness.Check(f.t, err)
	return conn, answer
}

func TestClientsThatStallFillOnlyTheirShareOfMemory(t *testing.T) {
	t.Parallel()
	f := setUpIn(t, startLot(t, harness.Options{Dispatchers: harness.None, Processors: harness.None}), "", nil)
	for _, share := range []struct{ size, bodies int }{{maxBody, 48}, {32 << 10, 1024}} {
		f.park("a small body, which large ones do not keep out")
		var stalled []net.Conn
		for {
			conn, answer := f.offerBody(share.size) //nolint:bodyclose // it closes with the connection
			if answer.StatusCode != http.StatusContinue {
				equal(t, "the refusal", fmt.Sprint(len(stalled), answer.StatusCode, answer.Header["Retry-After"] != nil), fmt.Sprint(share.bodies, 503, true))
				break
			}
			stalled = append(stalled, conn)
			holds(t, len(stalled) <= share.bodies, "%d bodies of %d bytes were let in", len(stalled), share.size)
		}
		if share.size < maxBody {
			stalled[0].Close()
		}
	}
	until(t, "a client that hung up keeps its share", func() bool { return f.raw("POST", "/v1/park/NAME", "x").status == 202 })
}

func TestOnlyAFewExportsRunAtOnce(t *testing.T) {
	t.Parallel()
	f := setUpIn(t, startLot(t, harness.Options{Dispatchers: harness.None, Processors: harness.None}), "schema: {type: object}\non_invalid: park", nil)
	f.await(f.park("1"), api.Errored)
	blocker, err := harness.Connect(t, f.lot.DatabaseURL).Begin(t.Context())
	harness.Check(t, err)
	defer func() { _ = blocker.Rollback(t.Context()) }()
	harness.Check(t, second(blocker.Exec(t.Context(), "LOCK parking_lot_payload")))

	const allowed = 4
	replies := make(chan reply, allowed+1)
	for range cap(replies) {
		go func() { replies <- f.raw("GET", "/v1/failures", "") }()
	}
	(<-replies).isProblem(t, 503, "too many exports")
	harness.Check(t, blocker.Rollback(t.Context()))
	for range allowed {
		equal(t, "an export's status", (<-replies).status, 200)
	}
}
