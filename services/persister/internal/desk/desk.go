// Package desk is everything but intake that a caller can ask of the persister.
// Each method that takes a caller checks its role, so no way in can forget to.
package desk

import (
	"context"
	"crypto/subtle"

	"github.com/parkinglot-dev/parkinglot/pkg/lot"
	"github.com/parkinglot-dev/parkinglot/pkg/service"
	"github.com/parkinglot-dev/parkinglot/pkg/store/catalog"
	"github.com/parkinglot-dev/parkinglot/pkg/store/reports"
	"github.com/parkinglot-dev/parkinglot/services/persister/internal/waiting"
)

// Desk is safe for concurrent use.
type Desk struct {
	env       *service.Env
	reports   *reports.Reports
	room      *waiting.Room
	adminHash [32]byte
	exports   chan struct{} // those under way, each of which holds a page of bodies
}

// New returns a Desk.
func New(env *service.Env, room *waiting.Room) *Desk {
	return &Desk{env: env, room: room, reports: reports.New(env.Store), adminHash: catalog.HashKey(env.AdminKey), exports: make(chan struct{}, 4)}
}

var errUnknownKey = lot.Errorf(lot.Unauthenticated, "this API key is unknown or revoked")

// Authenticate returns who an API key stands for.
func (d *Desk) Authenticate(ctx context.Context, key string) (lot.Principal, error) {
	if len(key) < catalog.MinKeyLength {
		return lot.Principal{}, errUnknownKey
	}
	return d.keyHolder(ctx, catalog.HashKey(key))
}

func (d *Desk) keyHolder(ctx context.Context, hash [32]byte) (lot.Principal, error) {
	if subtle.ConstantTimeCompare(hash[:], d.adminHash[:]) == 1 {
		return lot.Principal{Name: "admin", Role: lot.Admin}, nil
	}
	if principal, ok := d.env.Catalog.Principal(hash); ok {
		return principal, nil
	}
	// Another replica may have made it a moment ago.
	if d.env.DatabaseUp() {
		if err := d.env.Catalog.Refresh(ctx); err != nil {
			return lot.Principal{}, err
		}
	}
	if principal, ok := d.env.Catalog.Principal(hash); ok {
		return principal, nil
	}
	return lot.Principal{}, errUnknownKey
}

func checkNote(note string) error {
	// A note may have several lines.
	return lot.CheckText("the note", lineBreaks.Replace(note), 2000)
}

func author(caller lot.Principal, note string) (catalog.Author, error) {
	if err := require(caller, "change destinations, policies or keys"); err != nil {
		return catalog.Author{}, err
	}
	return catalog.Author{Actor: caller.Name, Note: note}, checkNote(note)
}
