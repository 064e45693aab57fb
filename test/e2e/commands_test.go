package e2e

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parkinglot-dev/parkinglot/pkg/api"
	"github.com/parkinglot-dev/parkinglot/pkg/client"
	"github.com/parkinglot-dev/parkinglot/test/harness"
)

func stringReader(text string) io.Reader { return strings.NewReader(text) }

// run runs a binary to its end, checks its exit code, and returns what it wrote.
func run(t *testing.T, code int, env []string, program string, args ...string) string {
	t.Helper()
	process := harness.Spawn(t, filepath.Join(binaries, program), append([]string{"PARKINGLOT_DATA=" + t.TempDir()}, env...), args...)
	equal(t, "exit code", process.Wait(t), code)
	return process.Log()
}

func (f *fixture) command(code int, args ...string) string {
	f.t.Helper()
	return run(f.t, code, []string{"PARKINGLOT_URL=" + f.lot.URL, "PARKINGLOT_API_KEY=" + harness.AdminKey}, "parkinglot", args...)
}

func tempFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	harness.Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestServicesRefuseASchemaThatTheyCannotUse(t *testing.T) {
	t.Parallel()
	url := postgres.EmptyDatabase(t)
	env := []string{"PARKINGLOT_DATABASE_URL=" + url, "PARKINGLOT_NATS_URL=" + shared.NATS.URL, "PARKINGLOT_OPS_LISTEN=127.0.0.1:0"}
	for _, service := range []string{"persister", "dispatcher", "processor"} {
		contains(t, run(t, 1, env, "parkinglot-"+service), "run `parkinglot migrate`")
	}
	contains(t, run(t, 0, env, "parkinglot", "migrate"), "up to date")
	contains(t, run(t, 0, env, "parkinglot", "migrate"), " 0 migrations")
	harness.Check(t, second(harness.Connect(t, url).Exec(t.Context(), `INSERT INTO parking_lot_migration (version_id, is_applied) VALUES (9999, true)`)))
	contains(t, run(t, 1, env, "parkinglot-processor"), "version 9999", "upgrade parkinglot")

	contains(t, run(t, 1, env[1:], "parkinglot-processor"), "PARKINGLOT_DATABASE_URL is not set")
	contains(t, run(t, 1, append(env, "PARKINGLOT_LEASE=15"), "parkinglot-processor"), "PARKINGLOT_LEASE", "like 250ms")
	contains(t, run(t, 1, append(env, "PARKINGLOT_ADMIN_KEY=short"), "parkinglot-persister"), "at least 32")
	lacks(t, run(t, 1, append(env, "PARKINGLOT_DATABASE_URL=postgres://a:hunter2@[/"), "parkinglot-persister"), "hunter2")
}

func TestMigrateCanWaitForItsDatabase(t *testing.T) {
	t.Parallel()
	proxy := harness.StartProxy(t, postgres.EmptyDatabase(t))
	env := []string{"PARKINGLOT_DATABASE_URL=" + proxy.URL}
	proxy.LoseStatement("SELECT")
	run(t, 1, env, "parkinglot", "migrate")
	proxy.LoseStatement("SELECT")
	contains(t, run(t, 0, env, "parkinglot", "migrate", "--wait", "1m"), "up to date")
	equal(t, "cuts", proxy.Cuts(), 2)
}

func TestApplyCanWaitForItsParkinglot(t *testing.T) {
	t.Parallel()
	notYet := harness.Answer(503, "", "Retry-After", "3") // longer than a command usually waits
	starting := harness.StartDownstream(t, harness.InTurn(notYet, notYet, harness.Answer(200, `{"changes": [{"action": "delete", "subject": "policy", "name": "p"}]}`)))
	env, manifest := []string{"PARKINGLOT_URL=" + starting.URL, "PARKINGLOT_API_KEY=" + harness.AdminKey}, tempFile(t, "{}")
	run(t, 1, env, "parkinglot", "apply", "-f", manifest)
	contains(t, run(t, 0, env, "parkinglot", "apply", "-f", manifest, "--wait", "1m"), "- policy p")
}

func TestTheProgramIsAServiceUnderThatName(t *testing.T) {
	t.Parallel()
	link := filepath.Join(t.TempDir(), "parkinglot-dispatcher")
	harness.Check(t, os.Symlink(filepath.Join(binaries, "parkinglot"), link))
	process := harness.Spawn(t, link, []string{"PARKINGLOT_OPS_LISTEN=127.0.0.1:0"})
	equal(t, "exit code", process.Wait(t), 1)
	contains(t, process.Log(), "parkinglot-dispatcher: PARKINGLOT_DATABASE_URL is not set")
}

func TestApply(t *testing.T) {
	t.Parallel()
	f := setUpIn(t, startLot(t, harness.Options{}), "parking_time: 1h", nil)
	secret := strings.Repeat("s", 32)
	writeSecret(t, "apply-shop", secret)
	manifest := "destinations:\n  erp:\n    endpoints: [{url: " + f.down.URL + "}]\n    rate: 5/s\n" +
		"api_keys:\n  shop: {role: client, destinations: [erp], key: {secret: apply-shop}}\n"
	file := tempFile(t, manifest)

	contains(t, f.command(0, "apply", "-f", file, "--dry-run"), "+ destination erp", `+ rate: "5/s"`, "+ api key shop", "dry run")
	refused(t, second(f.api.Destination(t.Context(), "erp")), 404, "erp")
	lacks(t, f.command(0, "apply", "-f", file), secret, "dry run")
	contains(t, f.command(0, "apply", "-f", tempFile(t, "\uFEFF"+strings.ReplaceAll(manifest, "\n", "\r\n"))), "Nothing to change")
	harness.Check(t, second(client.New(f.lot.URL, secret).Park(t.Context(), client.Call{Destination: "erp"})))
	contains(t, f.command(0, "apply", "-f", tempFile(t, strings.Replace(manifest, "5/s", "9/s", 1))), `~ rate: "5/s" -> "9/s"`)

	contains(t, f.command(1, "apply", "-f", tempFile(t, strings.Replace(manifest, "rate", "rat", 1))), "line 4: destinations.erp.rat: unknown key")
	contains(t, f.command(1, "apply", "-f", tempFile(t, strings.Replace(manifest, "apply-shop", "absent", 1))), "PARKINGLOT_SECRET_ABSENT")
	contains(t, f.command(2, "apply"), "required flag")
	contains(t, f.raw("GET", "/v1/destinations/erp", "").body, "9/s") // a failed apply changes nothing

	waiting := f.park("a")
	contains(t, f.command(1, "apply", "-f", file, "--prune"), f.name+" has 1 unfinished")
	f.raw("DELETE", "/v1/destinations/NAME", "").isProblem(t, 409, "unfinished")
	f.act(waiting, "abort")
	contains(t, f.command(0, "apply", "-f", file, "--prune"), "- destination "+f.name)
	f.raw("POST", "/v1/park/NAME", "").isProblem(t, 404, "no destination")
	refused(t, second(f.api.Act(t.Context(), waiting, "retry", api.ActionInput{})), 409, "deleted")
	equal(t, "destinations", len(decoded[api.DestinationList](t, f.raw("GET", "/v1/destinations", ""), 200).Items), 1)

	f.define("")
	f.act(waiting, "retry")
	f.await(waiting, api.Processed)
	equal(t, "delete", f.raw("DELETE", "/v1/destinations/NAME", "").status, 204)
}
