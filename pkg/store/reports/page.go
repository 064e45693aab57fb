package reports

import (
	"context"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/parkinglot-dev/parkinglot/pkg/api"
	"github.com/parkinglot-dev/parkinglot/pkg/lot"
)

// page is a run of the requests that a filter finds, in the order of their IDs.
type page struct {
	viewer      lot.Principal
	filter      Filter
	from        lot.ID // not itself included; zero for the start
	newestFirst bool
	limit       int
}

// idBeside is how the indexes that lists use end. Only they give its order, so the
// planner cannot walk a whole primary key in their place.
func idBeside(table, column string) string {
	return fmt.Sprintf("(CASE WHEN %[1]s.%[2]s IS NOT NULL THEN %[1]s.id END)", table, column)
}

// read returns some columns of the page's requests.
func read[Row any](ctx context.Context, r *Reports, p page, columns string) (rows []Row, err error) {
	err = r.store.AlongIndexes(ctx, func(tx *gorm.DB) error {
		ids, err := p.ids(tx)
		if err != nil {
			return err
		}
		return tx.Raw(`
			SELECT `+columns+` FROM (?) found,
				LATERAL (SELECT * FROM parking_lot WHERE id = found.id OFFSET 0) l,
				LATERAL (SELECT * FROM parking_lot_payload WHERE id = found.id OFFSET 0) p
			ORDER BY `+p.order("l.id"), ids).Scan(&rows).Error
	})
	return rows, err
}

// ids chooses the index that leads most directly to the matches.
func (p page) ids(tx *gorm.DB) (*gorm.DB, error) {
	const smallBatch = 10_000
	f := p.filter
	anywhere := f.shelves() == nil && f.Destination == "" && p.viewer.Confined() == nil && p.viewer.Role != lot.Client && p.viewer.Role != lot.Business
	switch {
	case f.Reference != "":
		return p.walk(tx, idBeside("p", "reference"), p.limit), nil
	case f.Batch.IsZero() && anywhere:
		return p.walk(tx, "l.id", p.limit), nil
	case f.Batch.IsZero():
		return p.fromShelves(tx), nil
	}
	var large bool
	err := tx.Raw(`SELECT EXISTS (SELECT FROM parking_lot_payload WHERE batch = ? OFFSET ?)`, f.Batch, smallBatch).Scan(&large).Error
	if large && !anywhere {
		return p.fromShelves(tx), err
	}
	return p.walk(tx, idBeside("p", "batch"), p.limit), err
}

func (p page) matching(tx *gorm.DB, id string) *gorm.DB {
	return p.bound(p.filter.narrow(visible(tx, p.viewer)), id).Select("l.id")
}

func (p page) walk(tx *gorm.DB, id string, limit int) *gorm.DB {
	return p.matching(tx, id).Order(p.order(id)).Limit(limit)
}

// fromShelves merges the shelves that the tally says can hold matches, so that the cost
// does not depend on how many other requests lie between them.
func (p page) fromShelves(tx *gorm.DB) *gorm.DB {
	shelves := p.tallied(tx, p.filter.shelves(), "destination, client, status")
	id, onShelf := idBeside("l", "shelf"), "l.shelf = g.status AND l.destination = g.destination AND l.client = g.client"
	if p.viewer.Role == lot.Business {
		shelves = tx.Raw("SELECT DISTINCT held.status, own.queue FROM (?) held, json_array_elements_text(?::json) AS own (queue)", shelves, string(api.Encode(p.viewer.Queues)))
		onShelf = "l.shelf = g.status AND l.last_queue = g.queue"
	}
	resting := func(limit int) *gorm.DB {
		db := p.walk(tx, id, limit).Where(onShelf)
		if batch := p.filter.Batch; !batch.IsZero() {
			end := "(SELECT id FROM parking_lot_payload b WHERE batch = ? ORDER BY " + idBeside("b", "batch")
			return db.Where(id+" BETWEEN "+end+" LIMIT 1) AND "+end+" DESC LIMIT 1)", batch, batch)
		}
		return db
	}
	// The tally counts a running request under the status that it waited in.
	busy := p.tallied(tx, []lot.Status{lot.New, lot.ErrorRetry}, "destination")
	running := p.matching(tx, idBeside("l", "lease_until")).Where("l.destination = g.destination AND l.lease_until IS NOT NULL")
	// A page of n requests comes from the n shelves with the foremost heads.
	return tx.Raw(`
		SELECT hit.id FROM (SELECT g.* FROM (?) g, LATERAL (?) head ORDER BY `+p.order("head.id")+` LIMIT ?) g, LATERAL (?) hit
		UNION ALL
		SELECT hit.id FROM (?) g, LATERAL (? OFFSET 0) hit
		ORDER BY `+p.order("id")+` LIMIT ?`, shelves, resting(1), p.limit, resting(p.limit), busy, running, p.limit)
}

// tallied lists the groups that hold any request of these statuses.
func (p page) tallied(tx *gorm.DB, statuses []lot.Status, group string) *gorm.DB {
	db := confine(tx.Table("parking_lot_tally l"), p.viewer)
	return Filter{Destination: p.filter.Destination, Statuses: statuses}.narrow(db).Select(group).Group(group).Having("sum(requests) > 0")
}

// bound also repeats the filter's times in terms that an index knows. An ID's time
// is that of its parking or, in a very fast batch, a moment later.
func (p page) bound(db *gorm.DB, id string) *gorm.DB {
	if since := p.filter.Since; !since.IsZero() {
		db = db.Where(id+" >= ?", lot.FirstID(lot.Later(since, time.UnixMilli(1))))
	}
	if until := p.filter.Until; !until.IsZero() {
		db = db.Where(id+" < ?", lot.FirstID(until.Add(time.Second)))
	}
	switch {
	case p.from.IsZero():
		return db
	case p.newestFirst:
		return db.Where(id+" < ?", p.from)
	}
	return db.Where(id+" > ?", p.from)
}

func (p page) order(id string) string {
	if p.newestFirst {
		return id + " DESC"
	}
	return id
}
