package e2e

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/parkinglot-dev/parkinglot/pkg/api"
	"github.com/parkinglot-dev/parkinglot/pkg/client"
	"github.com/parkinglot-dev/parkinglot/test/harness"
)

func TestALoadCanBeInterruptedAndRunAgain(t *testing.T) {
	t.Parallel()
	const rows = 2500
	f := setUp(t, "max_backlog: 1000\nconcurrency: 50\nschema: {properties: {n: {minimum: 1}}}", nil)
	f.steer("pause")
	var file strings.Builder
	for n := range rows {
		fmt.Fprintf(&file, "{\"n\": %d}\n", n)
	}
	args := []string{"load", tempFile(t, file.String()), "-d", f.name, "--reference", "n", "--json"}
	first := harness.Spawn(t, filepath.Join(binaries, "parkinglot"), []string{"PARKINGLOT_URL=" + f.lot.URL, "PARKINGLOT_API_KEY=" + harness.AdminKey}, args...)
	f.awaitStats("full backlog", func(s api.Stats) bool { return s.Backlog >= 1000 })
	first.Signal(syscall.SIGINT)
	equal(t, "exit code", first.Wait(t), 1)
	contains(t, first.Log(), "run the same command again")

	f.define("concurrency: 50\nschema: {properties: {n: {minimum: 1}}}")
	f.steer("resume")
	result := parsed[struct {
		Batch    string
		Problems []api.RowProblem
	}](t, f.shell(3, "parkinglot "+strings.Join(args, " ")))
	holds(t, len(result.Problems) == 1 && result.Problems[0].Line == 1, "%+v", result)
	f.awaitCount(api.Processed, rows-1)
	equal(t, "distinct calls", len(slices.Compact(slices.Sorted(slices.Values(f.down.Bodies())))), len(f.down.Calls()))
	holds(t, !slices.ContainsFunc(f.all(), func(r api.Request) bool { return r.Batch != result.Batch }), "the two runs made two batches")

	contains(t, f.command(1, "load", tempFile(t, "{\"n\": 9000}\n{broken\n"), "-d", f.name), "line 2", "nothing was parked")
	equal(t, "backlog", f.stats().Backlog+len(f.down.Calls()), rows-1)
}

func TestFailuresAreCorrectedInASpreadsheet(t *testing.T) {
	t.Parallel()
	f := setUp(t, "faults: [{match: {http_status: 422}, message: response.text, queue: business}]", func(w http.ResponseWriter, call harness.Call) {
		if strings.Contains(call.Body, "doubt") {
			w.WriteHeader(http.StatusInternalServerError)
		} else if strings.Contains(call.Body, "XX") {
			harness.Answer(422, "=cmd|' /C calc'!A0")(w, call)
		}
	})
	file := tempFile(t, "Accounts\r\nID;Name;Country\r\n007;@fine;DE\r\n008;\"=1;=2\";XX\r\n123456789012345678;B;XX\r\n010;left;XX\r\n011;doubt;DE\r\n")
	loaded := f.shell(0, "parkinglot load "+file+` -d NAME --reference id --template '{"id": "{{id}}", "at": {"name": "{{name}}", "country": "{{country}}"}, "n": 1.50}'`)
	f.awaitCount(api.Errored, 4)
	exportLine := loaded[strings.Index(loaded, "parkinglot export"):strings.Index(loaded, " -o")]
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(f.shell(0, exportLine), "\uFEFF"))).ReadAll()
	harness.Check(t, err)
	equal(t, "header", strings.Join(rows[0], " "), "lot_id lot_version reference queue reason maybe_sent body.id body.at.name body.at.country body.n")
	equal(t, "a row", rows[1][2:], []string{"'008", "business", "'=cmd|' /C calc'!A0", "no", "'008", "'=1;'=2", "XX", "'1.50"})

	// Saved with semicolons and capitals, with one row deleted.
	rows[1][8], rows[2][8], rows[0][8] = "FR", "'01", "BODY.AT.COUNTRY"
	for i := range rows {
		rows[i] = append(rows[i], "remark")
	}
	var saved bytes.Buffer
	writer := csv.NewWriter(&saved)
	writer.Comma, writer.UseCRLF = ';', true
	harness.Check(t, writer.WriteAll(slices.Delete(rows, 3, 4)))
	corrected := tempFile(t, saved.String())
	f.shell(2, "parkinglot load -d NAME "+corrected)
	contains(t, f.shell(1, "parkinglot load 2>&1 "+corrected), "Retry 2 requests, 2 of them with a corrected body, and skip 1?", "do not start with body.: remark")
	contains(t, f.shell(3, "parkinglot load --yes "+corrected), "line 4: it may have been sent", "Retried 2 requests")
	f.awaitCount(api.Processed, 3)
	contains(t, f.shell(3, "parkinglot load --yes "+corrected), "line 2: the request has changed", "Retried 0 requests")
	equal(t, "the second calls", slices.Sorted(slices.Values(f.down.Bodies()[5:])), []string{
		`{"id":"008","at":{"name":"=1;=2","country":"FR"},"n":1.50}`, `{"id":"123456789012345678","at":{"name":"B","country":"01"},"n":1.50}`,
	})

	outsider, _ := f.key(api.KeyInput{Role: "business", Queues: []string{"other"}})
	var seen bytes.Buffer
	harness.Check(t, outsider.ExportFailures(t.Context(), api.Filter{Destination: f.name}, &seen))
	equal(t, "lines that an outsider exports", strings.Count(seen.String(), "\n"), 1)
	result, err := outsider.Correct(t.Context(), saved.Bytes(), client.CorrectOptions{IncludeMaybeSent: true})
	holds(t, err == nil && result.Skipped == 3, "%+v, %v", result, err)
}
