package reports

import (
	"context"

	"github.com/parkinglot-dev/parkinglot/pkg/lot"
)

// FaultGroup is a number of unfinished requests with the same fault.
type FaultGroup struct {
	Destination  string
	Queue        string // "" for those that are being retried
	FaultKind    lot.FaultKind
	FaultStatus  int // zero unless they all have the same
	FaultMessage string
	Requests     int
	MaybeSent    int
}

// Faults groups the faults of the unfinished requests that viewer sees, largest
// first. The filter may not name a reference or a batch.
func (r *Reports) Faults(ctx context.Context, viewer lot.Principal, filter Filter, limit int) (groups []FaultGroup, err error) {
	db := confine(r.db(ctx).Table("parking_lot l"), viewer).Where("l.fault_kind <> '' AND l.finished_at IS NULL")
	if viewer.Role == lot.Business {
		db = db.Where("l.queue IN ?", viewer.Queues)
	}
	const group = "destination, queue, fault_kind, fault_message" // what a filter can name
	err = filter.narrow(db).
		Select(group + `, count(*) AS requests, count(*) FILTER (WHERE maybe_sent) AS maybe_sent,
			CASE min(fault_status) WHEN max(fault_status) THEN min(fault_status) ELSE 0 END AS fault_status`).
		Group(group).Order("requests DESC, fault_message").Limit(limit).Scan(&groups).Error
	return groups, err
}
