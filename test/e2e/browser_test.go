//go:build browser

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/parkinglot-dev/parkinglot/pkg/api"
	"github.com/parkinglot-dev/parkinglot/pkg/client"
	"github.com/parkinglot-dev/parkinglot/test/harness"
)

// tab is a page in a headless Chromium of its own.
type tab struct {
	t    *testing.T
	ctx  context.Context
	base string
}

// signInWith opens a browser, and signs it in by keyboard.
func signInWith(t *testing.T, lot *harness.Lot, key string) tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(harness.Patience))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1280, 900)); err != nil {
		t.Fatalf("the browser tests need Chromium or Chrome on PATH: %v", err)
	}
	b := tab{t, ctx, lot.URL + "/console"}
	b.open("")
	b.fill("key", key+kb.Enter)
	b.sees("Sign out")
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
	defer cancel()
	harness.Check(b.t, chromedp.Do(ctx, steps...))
}

func (b tab) open(path string) { b.do(chromedp.Navigate(b.base + path)) }

// until waits for a script to give true, through any navigation.
func (b tab) until(script string) {
	b.t.Helper()
	harness.Eventually(b.t, func() error {
		if done, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && (`+script+`)`)); err != nil || !done {
			return fmt.Errorf("%s is not true (%w) of the page:\n%.1500s", script, cmp.Or(err, errors.New("false")), b.text())
		}
		return nil
	})
}

func (b tab) text() string {
	text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
	return text
}

func (b tab) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf("document.body.innerText.includes(%s)", api.Encode(text)))
	}
}

// focus goes to the first match that is in sight, within the open dialog if there is one.
func (b tab) focus(selector, label string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`[...(document.querySelector(":popover-open") ?? document).querySelectorAll(%s)]
		.some(e => e.checkVisibility() && e.textContent.includes(%s) && (e.focus(), e.select?.(), document.activeElement === e))`, api.Encode(selector), api.Encode(label)))
}

func (b tab) press(label string) {
	b.t.Helper()
	b.focus("main a, main button", label)
	b.do(chromedp.KeyEvent(kb.Enter))
}

func (b tab) fill(name, keys string) {
	b.t.Helper()
	b.focus(fmt.Sprintf("[name=%q]", name), "")
	b.do(chromedp.KeyEvent(keys))
}

const markup = `<img src=x onerror="document.title='run'"><b id=planted>`

func TestABusinessUserFixesARejectedAccount(t *testing.T) {
	t.Parallel()
	f := setUp(t, `
schema: {properties: {vat: {type: integer, title: VAT rate}, kind: {enum: [shop, bank, other]}}}
faults: [{match: {http_status: 422}, message: response.text, queue: business}]`, func(w http.ResponseWriter, call harness.Call) {
		if strings.Contains(call.Body, `"XX"`) {
			harness.Answer(422, "no such country "+markup)(w, call)
		}
	})
	body := `{ "id": 123456789012345678, "zip":"007", "price": 1.50, "name": "</textarea>\u00e9", "memo": "\nfirst\r\nsecond", "nul": "\u0000",` + "\n" +
		`"open": true, "none": null, "kind": "bank", "address": {"country": "XX"} }`
	id := f.await(f.parkCall(client.Call{Reference: "ACC-7", Body: []byte(body)}), api.Errored).ID
	_, key := f.key(api.KeyInput{Name: "finance-" + f.name, Role: "business", Queues: []string{"business"}})

	b := signInWith(t, f.lot, key)
	b.sees("Inbox", "no such country "+markup)
	lacks(t, b.text(), "Overview", "Keys")
	b.press("Open")
	b.press("ACC-7")
	b.sees("Attempt 1", "by rule")
	b.until(`!document.getElementById("planted")`)
	lacks(t, b.text(), "Look up", "Erase") // they do not apply
	b.press("Correct")
	b.fill("field:vat", "high")
	b.sees(`"high" is not a number`)
	b.fill("field:vat", "19")
	b.fill("field:address.country", "FR"+kb.Enter)
	b.until(`document.querySelector("ins")?.textContent.includes('"country": "FR"') === true`)
	equal(t, "the body's version before it is saved", f.get(id).BodyVersion, 1)
	b.press("Save and retry")
	b.sees("Body corrected by finance-"+f.name, "Processed", "Attempt 2")
	equal(t, "what arrived", f.down.Bodies(), []string{body, strings.Replace(body, `"XX"}`, `"FR"},"vat":19`, 1)})
}

func TestAnOperatorThrottlesAndRetriesAGroup(t *testing.T) {
	t.Parallel()
	f := setUp(t, "faults: [{match: {http_status: [404, 500]}, message: '\"closed today\"', queue: operator}]", func(w http.ResponseWriter, call harness.Call) {
		if call.Repeat == 0 {
			w.WriteHeader(map[bool]int{true: 500, false: 404}[call.Body == "0"])
		}
	})
	ids := f.parkMany(31)
	f.awaitCount(api.Errored, 31)
	_, key := f.key(api.KeyInput{Role: "operator"})

	b := signInWith(t, f.lot, key)
	b.press("Throttle")
	b.fill("rate", "50/s"+kb.Enter)
	b.sees("is throttled", "50/s, 8 at once")
	equal(t, "the throttle", f.stats().Throttle.Rate, "50/s")
	b.press("Pause")
	b.sees("somebody paused it")

	b.open("/inbox")
	b.press("Retry all")
	b.sees("Retry: 30 requests")
	f.steer("resume")
	late := f.await(f.park("after the count"), api.Errored).ID
	b.press("Retry")
	b.sees("30 requests put back in line")
	f.awaitCount(api.Processed, 30)
	equal(t, "the one that failed after the count", f.get(late).Status, api.Errored)

	b.open("/requests/" + ids[0])
	b.sees("It may have been sent")
	b.press("Retry")
	b.fill("include_maybe_sent", " ")
	b.press("Retry")
	b.sees("1 request put back in line", "Processed")

	// The overview follows the lot without being loaded again.
	b.open("/overview")
	f.steer("pause")
	b.sees("somebody paused it")
	b.until(`[...document.querySelector("polyline").points].some(point => point.y < 39)`)
}

func TestCorrectionsGoBackThroughTheBrowser(t *testing.T) {
	t.Parallel()
	f := setUp(t, "schema: {properties: {country: {const: FR}}}\non_invalid: park", nil)
	f.await(f.park(`{"zip": "007", "country": "XX"}`), api.Errored)
	_, key := f.key(api.KeyInput{Role: "business", Queues: []string{"business"}})
	file := tempFile(t, strings.Replace(visitor(t, f.lot, key).get("/failures.csv").body, ",XX", ",FR", 1))

	b := signInWith(t, f.lot, key)
	b.press("Upload corrections")
	b.sees("Corrected file")
	b.do(chromedp.SetUploadFiles(`input[type="file"]`, []string{file}))
	b.sees("1 request would be retried, 1 with a corrected body")
	b.press("Retry 1 request")
	b.sees("1 request put back in line")
	equal(t, "what arrived", f.down.Await(t, 1)[0].Body, `{"zip": "007", "country": "FR"}`)
}

func TestAnOperatorSeesAFlowThroughAndErasesIt(t *testing.T) {
	t.Parallel()
	hook := harness.StartDownstream(t, nil)
	callbacks, _ := allowing(t, hook.URL)
	lot := startLot(t, harness.Options{Env: []string{"PARKINGLOT_TRACE_URL=https://traces.example/{trace_id}"}})
	f := setUpIn(t, lot, "", rejecting("/b", "/d")).setUpFlow(threeStages + callbacks + `schedule: {cron: "0 0 29 2 *"}`)
	id := f.parkCall(client.Call{CallbackURL: hook.URL})
	b := signInWith(t, lot, harness.AdminKey)
	confirm := func(label, news string) {
		b.press(label)
		b.sees(news)
	}

	b.open("/destinations/" + f.name)
	confirm("Run now", "has begun")
	b.open("/requests/" + f.step(id, "b", api.Errored))
	b.press("Give the answer")
	b.fill("answer", "7")
	confirm("Give the answer", "The step has its answer")
	f.step(id, "d", api.Errored)

	b.open("/requests/" + id)
	b.until(`document.querySelector('a[href="https://traces.example/` + f.get(id).TraceID + `"]') !== null`)
	b.press("Restart")
	b.fill("stage", "3")
	confirm("Restart", "The flow runs again")
	f.steer("run")
	f.awaitCallback(f.await(id, api.Processed).ID, delivered)
	equal(t, "calls", fmt.Sprint(f.uris(), f.down.Bodies()[4:]), "/a /b /c /d /d[[7,1]]")

	b.open("/requests/" + id)
	b.press("Send again")
	confirm("Send again", "The callback is sent again")
	hook.Await(t, 2)
	f.awaitCallback(id, delivered)
	b.open("/requests/" + id)
	b.press("Erase")
	confirm("Erase", "The request is erased")
	refused(t, second(f.api.Request(t.Context(), id)), 404, "no request")
}

func TestThePagesFollowTheColourScheme(t *testing.T) {
	t.Parallel()
	b := signInWith(t, shared, harness.AdminKey)
	const red = `(colour => Number(colour.match(/\d+/)[0]))`
	for scheme, comparison := range map[string]string{"dark": "> 150", "light": "< -150"} {
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
		harness.Check(t, second(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media)))
		b.until(red + `(getComputedStyle(document.body).color) - ` + red + `(getComputedStyle(document.body).backgroundColor) ` + comparison)
	}
}

func TestEveryPageFitsAPhone(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("W", 200)
	f := setUp(t, "faults: [{message: response.text}]", harness.Answer(422, long))
	id := f.await(f.parkCall(client.Call{Path: "/" + long, Reference: long, Body: []byte(`{"` + long + `": "` + long + `"}`)}), api.Errored).ID
	b := signInWith(t, f.lot, harness.AdminKey)
	b.do(chromedp.EmulateViewport(360, 740))
	for _, path := range consolePages(f.name, id) {
		b.open(path)
		b.until(`document.querySelector("h1") !== null && document.documentElement.scrollWidth <= 360`)
	}
}
