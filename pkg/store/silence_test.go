package store_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/parkinglot-dev/parkinglot/pkg/store"
	"github.com/parkinglot-dev/parkinglot/test/harness"
)

func TestNoCallerWaitsForEverOnAConnectionThatFallsSilent(t *testing.T) {
	url, ctx := harness.StartPostgres(t).Database(t), context.Background()
	stillWaiting := sync.Map{}
	for name, use := range map[string]func(s *store.Store, silence func()) error{
		"a statement": func(s *store.Store, silence func()) error { silence(); return s.FoldTally(ctx) },
		"a report":    func(s *store.Store, silence func()) error { silence(); return s.ORM.Exec("SELECT 1").Error },
		"a begin": func(s *store.Store, silence func()) error {
			silence()
			return s.Atomically(ctx, func(store.Session) error { return nil })
		},
		"a commit": func(s *store.Store, silence func()) error {
			return s.Atomically(ctx, func(store.Session) error { silence(); return nil })
		},
	} {
		proxy := harness.StartProxy(t, url)
		opened, err := store.Open(ctx, proxy.URL, "test")
		harness.Check(t, err)
		harness.Check(t, opened.FoldTally(ctx)) // so that there is a connection to fall silent
		stillWaiting.Store(name, true)
		go func() {
			if err := use(opened, func() { proxy.Silence(true) }); !store.Away(err) {
				t.Errorf("%s gave %v", name, err)
			}
			proxy.Silence(false)
			opened.Close()
			stillWaiting.Delete(name)
		}()
	}
	harness.Eventually(t, func() (err error) {
		for name := range stillWaiting.Range {
			err = errors.Join(err, fmt.Errorf("%s is waiting", name))
		}
		return err
	})
}
