package persister

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/parkinglot-dev/parkinglot/test/harness"
)

func TestAConnectionPastTheLimitHears503UntilAnotherCloses(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	gate := &doorman{Listener: server.Listener, limit: 1}
	server.Listener, server.Config.ConnState = gate, gate.count
	server.Start()
	t.Cleanup(server.Close)

	kept, err := server.Client().Get(server.URL)
	harness.Check(t, err)
	harness.Check(t, kept.Body.Close())
	if _, err := harness.Fetch(server.URL); err == nil || !strings.Contains(err.Error(), "503") || !strings.Contains(err.Error(), "too many connections") {
		t.Fatalf("the second connection got %v", err)
	}
	server.Client().CloseIdleConnections()
	harness.Eventually(t, func() error {
		_, err := harness.Fetch(server.URL)
		return err
	})
}
