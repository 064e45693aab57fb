package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// A connection that goes silent must not hold its caller for ever.
const statementTimeout = 20 * time.Second

// timekeeper gives statementTimeout to all that is not sent as a batch: BEGIN, COMMIT and
// GORM's statements. Their callers' contexts may never end, or may have to outlast one statement.
type timekeeper struct{}

type cancelKey struct{}

func (timekeeper) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	return context.WithValue(ctx, cancelKey{}, cancel)
}

func (timekeeper) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryEndData) {
	// pgx also calls this for the rows of a batch, which have had no start.
	if cancel, started := ctx.Value(cancelKey{}).(context.CancelFunc); started {
		cancel()
	}
}
