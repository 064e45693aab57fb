package persister

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/parkinglot-dev/parkinglot/pkg/api"
	"github.com/parkinglot-dev/parkinglot/pkg/lot"
	"github.com/parkinglot-dev/parkinglot/services/persister/internal/web"
)

// Each connection takes memory, however slow or idle its client is.
const maxConnections = 12_000

// doorman turns connections away at once while the server has too many.
type doorman struct {
	net.Listener
	limit int32
	open  atomic.Int32
}

// count is the server's ConnState.
func (d *doorman) count(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		d.open.Add(1)
	case http.StateClosed:
		d.open.Add(-1)
	}
}

var crowded = func() []byte {
	problem := api.Encode(web.ProblemOf(lot.Errorf(lot.Unavailable, "this persister has too many connections; nothing was stored, so try again shortly")))
	return fmt.Appendf(nil, "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\n"+
		"Content-Type: application/problem+json\r\nContent-Length: %d\r\n\r\n%s", len(problem), problem)
}()

func (d *doorman) Accept() (net.Conn, error) {
	for {
		conn, err := d.Listener.Accept()
		if err != nil || d.open.Load() < d.limit {
			return conn, err
		}
		go turnAway(conn)
	}
}

// An answer that comes before the request, or a close with the request unread, would look like a broken connection.
func turnAway(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetReadDeadline(time.Now().Add(250 * time.Millisecond))
	_, _ = conn.Read(make([]byte, 1)) // a slow client is answered all the same
	_, _ = conn.Write(crowded)
	_, _ = io.Copy(io.Discard, conn)
}
