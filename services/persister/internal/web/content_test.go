package web

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/labstack/echo/v4"

	"github.com/parkinglot-dev/parkinglot/pkg/store/reports"
)

// stalling is a client that takes nothing until reads is closed.
type stalling struct {
	http.ResponseWriter
	reads chan struct{}
}

func (s stalling) Write(data []byte) (int, error) {
	<-s.reads
	return len(data), nil
}

func TestDownloadsThatStallFillOnlyTheirShareOfMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bodies, reads, half := NewBodies(), make(chan struct{}), make([]byte, largeBodyMemory/2)
		send := func(to http.ResponseWriter, body []byte) error {
			return bodies.Send(echo.New().NewContext(httptest.NewRequest(http.MethodGet, "/", nil), to), reports.Content{Body: body}, nil)
		}
		expect := func(size int, want error) {
			t.Helper()
			synctest.Wait()
			if err := send(httptest.NewRecorder(), half[:size]); !errors.Is(err, want) {
				t.Errorf("%d bytes gave %v, want %v", size, err, want)
			}
		}
		for range 2 {
			expect(smallBody+1, nil)
			go func() { _ = send(stalling{httptest.NewRecorder(), reads}, half) }()
		}
		expect(smallBody+1, errNoMemory)
		expect(smallBody, nil)
		close(reads)
		expect(smallBody+1, nil)
	})
}
