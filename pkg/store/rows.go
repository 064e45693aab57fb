package store

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/parkinglot-dev/parkinglot/pkg/lot"
)

// field is one column of a batch of rows on its way to PostgreSQL. Most are the
// same in every row, if only because no row uses them. Such a field travels as one
// value, and any other as an array.
type field[Row any] struct {
	name, sqlType string
	parameters    func(rows []*Row, alwaysArray bool) (array, shared any) // one is nil
}

func newField[Row, Value any](name, sqlType string, read func(*Row) Value, equal func(a, b Value) bool) field[Row] {
	return field[Row]{name, sqlType, func(rows []*Row, alwaysArray bool) (array, shared any) {
		first, alike := read(rows[0]), 1
		for alike < len(rows) && equal(first, read(rows[alike])) {
			alike++
		}
		if alike == len(rows) && !alwaysArray {
			return nil, first
		}
		values := make(pgtype.FlatArray[Value], len(rows))
		for i, row := range rows {
			if values[i] = first; i >= alike {
				values[i] = read(row)
			}
		}
		return values, nil
	}}
}

func same[Value comparable](a, b Value) bool { return a == b }

func textField[Row any, Text ~string](name string, read func(*Row) Text) field[Row] {
	return newField(name, "text", func(row *Row) string { return string(read(row)) }, same)
}

// optionalTextField is NULL for "".
func optionalTextField[Row any](name string, read func(*Row) string) field[Row] {
	return newField(name, "text", func(row *Row) pgtype.Text {
		text := read(row)
		return pgtype.Text{String: text, Valid: text != ""}
	}, same)
}

func numberField[Row any, Number ~int | ~int16 | ~int32 | ~int64](name string, read func(*Row) Number) field[Row] {
	return newField(name, "bigint", func(row *Row) int64 { return int64(read(row)) }, same)
}

func flagField[Row any](name string, read func(*Row) bool) field[Row] {
	return newField(name, "boolean", read, same)
}

func idField[Row any](name string, read func(*Row) lot.ID) field[Row] {
	return newField(name, "uuid", func(row *Row) pgtype.UUID { return uuid(read(row)) }, same)
}

func timeField[Row any](name string, read func(*Row) time.Time) field[Row] {
	return newField(name, "timestamptz", func(row *Row) pgtype.Timestamptz { return stamp(read(row)) }, same)
}

func bytesField[Row any](name string, read func(*Row) []byte) field[Row] {
	return newField(name, "bytea", func(row *Row) []byte { return notNull(read(row)) }, bytes.Equal)
}

func headerField[Row any](name string, read func(*Row) http.Header) field[Row] {
	return newField(name, "bytea", func(row *Row) []byte { return encodeHeader(read(row)) }, bytes.Equal)
}

// overRows is a statement that reads a batch of rows as a table.
type overRows[Row any] struct {
	sql    string
	fields []field[Row]
}

// newOverRows puts the table in the place of {rows} in the statement, its columns' names in
// that of {names}, and one more parameter in that of {extra}.
func newOverRows[Row any](statement string, fields ...field[Row]) overRows[Row] {
	var names, arrays, merged []string
	for i, f := range fields {
		names = append(names, f.name)
		// In FROM, unnest would first copy each array into a table of its own.
		arrays = append(arrays, fmt.Sprintf("unnest($%d::%s[]) AS %s", 2*i+1, f.sqlType, f.name))
		merged = append(merged, fmt.Sprintf("coalesce(%s, $%d::%s) AS %[1]s", f.name, 2*i+2, f.sqlType))
	}
	table := "(SELECT " + strings.Join(merged, ", ") + " FROM (SELECT " + strings.Join(arrays, ", ") + ") arrays)"
	places := strings.NewReplacer("{rows}", table, "{names}", strings.Join(names, ", "), "{extra}", fmt.Sprint("$", 2*len(fields)+1))
	return overRows[Row]{places.Replace(statement), fields}
}

// queue adds the statement to the batch. There must be a row.
func (s overRows[Row]) queue(batch *pgx.Batch, rows []*Row, extra ...any) *pgx.QueuedQuery {
	parameters := make([]any, 0, 2*len(s.fields)+len(extra))
	for i, f := range s.fields {
		array, shared := f.parameters(rows, i == 0) // the first says how many rows there are
		parameters = append(parameters, array, shared)
	}
	return batch.Queue(s.sql, append(parameters, extra...)...)
}

// queueIfAny is queue for rows that may be none, and a statement that returns nothing.
func (s overRows[Row]) queueIfAny(batch *pgx.Batch, rows []*Row) {
	if len(rows) > 0 {
		s.queue(batch, rows)
	}
}

func pointers[Row any](rows []Row) []*Row {
	all := make([]*Row, len(rows))
	for i := range rows {
		all[i] = &rows[i]
	}
	return all
}
