package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Each busy destination is sampled this often, and a chart shows this many samples.
const (
	SampleInterval = 5 * time.Second
	Samples        = 60
)

const addSamples = `
WITH old AS (
	DELETE FROM parking_lot_sample WHERE ctid = ANY (ARRAY(SELECT ctid FROM parking_lot_sample WHERE at < $4 FOR UPDATE SKIP LOCKED))
)
INSERT INTO parking_lot_sample AS sample
SELECT $1, destination, sum(calls), sum(backlog) FROM (
	SELECT *, 0 AS backlog FROM unnest($2::text[], $3::bigint[]) AS counted (destination, calls)
	UNION ALL
	SELECT destination, 0, requests FROM parking_lot_tally WHERE status IN ('NEW', 'ERROR_RETRY', 'PROCESSING')
) part GROUP BY destination HAVING sum(calls) <> 0 OR sum(backlog) > 0 ORDER BY destination
ON CONFLICT (at, destination) DO UPDATE SET calls = sample.calls + excluded.calls`

// Sample records every backlog, and adds one dispatcher's calls in the interval that ends at.
func (s Session) Sample(ctx context.Context, at time.Time, calls map[string]int) error {
	var destinations []string
	var counts []int
	for destination, count := range calls {
		destinations, counts = append(destinations, destination), append(counts, count)
	}
	return s.exec(ctx, addSamples, at, destinations, counts, at.Add(-(Samples+1)*SampleInterval))
}

// Trend is a destination's samples, oldest first.
type Trend struct {
	Calls, Backlog [Samples]int
}

// Trends returns the samples that are complete by now. An idle destination has none.
func (s Session) Trends(ctx context.Context, destinations []string, now time.Time) (map[string]Trend, error) {
	type sample struct {
		At             time.Time
		Destination    string
		Calls, Backlog int
	}
	first := now.Add(-time.Second).Truncate(SampleInterval).Add(-(Samples - 1) * SampleInterval)
	found, err := query(ctx, s, pgx.RowToStructByPos[sample],
		`SELECT * FROM parking_lot_sample WHERE at >= $1 AND at < $2 AND (destination = ANY ($3::text[])) IS TRUE`,
		first, first.Add(Samples*SampleInterval), destinations)
	trends := map[string]Trend{}
	for _, one := range found {
		trend, i := trends[one.Destination], one.At.Sub(first)/SampleInterval
		trend.Calls[i], trend.Backlog[i] = max(one.Calls, 0), one.Backlog
		trends[one.Destination] = trend
	}
	return trends, err
}
