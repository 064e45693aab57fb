package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/parkinglot-dev/parkinglot/pkg/destination"
	"github.com/parkinglot-dev/parkinglot/pkg/lot"
	"github.com/parkinglot-dev/parkinglot/pkg/store"
)

// Author is who changes the catalog, and why.
type Author struct {
	Actor, Note string
}

// Change is one difference between the catalog and what was asked for.
type Change struct {
	Subject store.Subject
	Name    string
	Before  json.RawMessage // nil if it is created
	After   json.RawMessage // nil if it is deleted
}

// Action returns create, update or delete.
func (c Change) Action() string {
	switch {
	case c.Before == nil:
		return "create"
	case c.After == nil:
		return "delete"
	}
	return "update"
}

// Plan is a set of changes that succeed or fail together.
type Plan struct {
	Author
	destination.Manifest
	Remove string // a destination to delete
	Prune  bool   // delete what the manifest does not have
	DryRun bool
	// Replaces, if set, is the revision that its one destination must still have; zero if that must not exist.
	Replaces *int64
}

// Apply carries out the plan and returns what differed.
func (c *Catalog) Apply(ctx context.Context, plan Plan) ([]Change, error) {
	return c.edit(ctx, plan.Author, plan.DryRun, func(e *editor) error {
		if err := e.checkRevision(plan); err != nil {
			return err
		}
		changedPolicies, err := e.applyPolicies(plan)
		if err != nil {
			return err
		}
		if err := e.applyDestinations(plan, changedPolicies); err != nil {
			return err
		}
		return e.applyKeys(plan)
	})
}

// editor changes the catalog inside a transaction.
type editor struct {
	contents
	tx      *gorm.DB
	now     time.Time
	changes []Change
}

var errNothingToCommit = errors.New("nothing to commit")

func (c *Catalog) edit(ctx context.Context, author Author, dryRun bool, work func(*editor) error) ([]Change, error) {
	e := &editor{now: c.store.Now()}
	err := c.store.ORM.WithContext(ctx).Transaction(func(tx *gorm.DB) (err error) {
		e.tx = tx
		if err := tx.Exec(`UPDATE parking_lot_catalog SET version = version + 1`).Error; err != nil {
			return err
		}
		if e.contents, err = read(tx); err != nil {
			return err
		}
		if err := work(e); err != nil {
			return err
		}
		if dryRun || len(e.changes) == 0 {
			return errNothingToCommit
		}
		events := make([]store.Event, len(e.changes))
		for i, change := range e.changes {
			events[i] = store.Event{
				Subject: change.Subject, Name: change.Name, Action: change.Action(),
				Actor: author.Actor, Note: author.Note, Detail: string(change.After),
			}
		}
		return tx.CreateInBatches(events, 500).Error
	})
	if err != nil && !errors.Is(err, errNothingToCommit) {
		return nil, err
	}
	_ = c.Refresh(ctx) // the change stands either way, and the next poll fetches it
	return e.changes, nil
}

// differ records a change unless before and after are the same. Nil means absent.
func differ[T any](e *editor, subject store.Subject, name string, before, after *T) bool {
	encode := func(value *T) (encoded json.RawMessage) {
		if value != nil {
			encoded, _ = json.Marshal(value) // it was decoded from JSON or YAML
		}
		return encoded
	}
	change := Change{Subject: subject, Name: name, Before: encode(before), After: encode(after)}
	if bytes.Equal(change.Before, change.After) {
		return false
	}
	e.changes = append(e.changes, change)
	return true
}

func lookUp[T any](all map[string]T, name string) *T {
	if value, ok := all[name]; ok {
		return &value
	}
	return nil
}

func sortedUnion[A, B any](a map[string]A, b map[string]B) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

func (e *editor) checkRevision(plan Plan) error {
	for name := range plan.Destinations {
		switch {
		case plan.Replaces == nil || e.destinations[name].Revision == *plan.Replaces:
		case *plan.Replaces == 0:
			return lot.Errorf(lot.Conflict, "there is a destination %s already; choose another name", name)
		default:
			return lot.Errorf(lot.Conflict, "somebody has changed %s meanwhile; copy your text, and open its settings again", name)
		}
	}
	return nil
}

func (e *editor) applyPolicies(plan Plan) (changed []string, err error) {
	for _, name := range sortedUnion(e.policies, plan.Policies) {
		wanted := lookUp(plan.Policies, name)
		if wanted == nil && !plan.Prune || !differ(e, store.OfPolicy, name, lookUp(e.policies, name), wanted) {
			continue
		}
		changed = append(changed, name)
		if wanted == nil {
			delete(e.policies, name)
			err = e.tx.Delete(&policyRow{Name: name}).Error
		} else if err = destination.CheckPolicy(name, *wanted); err == nil {
			e.policies[name] = *wanted
			err = e.tx.Save(&policyRow{Name: name, Rules: append([]destination.Rule{}, *wanted...)}).Error
		}
		if err != nil {
			return nil, err
		}
	}
	return changed, nil
}

func (e *editor) applyDestinations(plan Plan, changedPolicies []string) error {
	if _, exists := e.destinations[plan.Remove]; plan.Remove != "" && !exists {
		return Unknown(plan.Remove)
	}
	var mistakes []error
	var removed []string
	for _, name := range sortedUnion(e.destinations, plan.Destinations) {
		var before *destination.Settings
		if row, exists := e.destinations[name]; exists {
			before = &row.Settings
		}
		after := lookUp(plan.Destinations, name)
		if after == nil && !plan.Prune && name != plan.Remove {
			after = before
		}
		var err error
		switch changed := differ(e, store.OfDestination, name, before, after); {
		case after == nil:
			removed, err = append(removed, name), e.removeDestination(name)
		case changed || slices.Contains(changedPolicies, after.Policy):
			err = e.saveDestination(name, *after)
		}
		if lot.CodeOf(err) == lot.Invalid {
			mistakes = append(mistakes, err)
		} else if err != nil {
			return err
		}
	}
	if len(mistakes) > 0 {
		return lot.Errorf(lot.Invalid, "%v", errors.Join(mistakes[:min(len(mistakes), 20)]...))
	}
	return e.checkFlows(removed)
}

func (e *editor) saveDestination(name string, settings destination.Settings) error {
	if _, err := destination.Compile(destination.Source{Name: name, Settings: settings, Policies: e.policies}); err != nil {
		return err
	}
	row := destinationRow{Name: name, Settings: settings, Revision: e.version, ChangedAt: e.now}
	e.destinations[name] = row
	if err := e.tx.Save(&row).Error; err != nil {
		return err
	}
	return e.tx.Exec(`INSERT INTO parking_lot_gate AS gate (destination) VALUES (?)
		ON CONFLICT (destination) DO UPDATE SET revision = gate.revision + 1`, name).Error
}

func (e *editor) removeDestination(name string) error {
	// Deleting first waits for intake that is under way, and stops any more.
	if err := e.tx.Delete(&destinationRow{Name: name}).Error; err != nil {
		return err
	}
	delete(e.destinations, name)
	var unfinished int
	if err := e.tx.Raw(`SELECT coalesce(sum(requests), 0)::bigint FROM parking_lot_tally
		WHERE destination = ? AND status IN ('NEW', 'ERROR_RETRY', 'ERRORED', 'PROCESSING')`, name).Scan(&unfinished).Error; err != nil {
		return err
	}
	if unfinished > 0 {
		return lot.Errorf(lot.Conflict, "destination %s has %d unfinished requests; let them finish, or cancel them", name, unfinished)
	}
	// The row stays, so that its revision never repeats.
	return e.tx.Exec(`UPDATE parking_lot_gate SET revision = revision + 1, term = term + 1, paused = false, held_until = NULL, run_at = NULL,
		throttle = '{}', ledger = '{}' WHERE destination = ?`, name).Error
}
