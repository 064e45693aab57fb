package intake_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parkinglot-dev/parkinglot/pkg/lot"
	"github.com/parkinglot-dev/parkinglot/services/persister/internal/intake"
)

func TestAnItemKeepsItsBodyOrSaysWhatIsWrong(t *testing.T) {
	for _, c := range []struct{ item, body, mistake string }{
		{item: `{"body": { "a":1,  "a": 1.0e2, "b": "\ud800<\u00e9" }}`, body: `{ "a":1,  "a": 1.0e2, "b": "\ud800<\u00e9" }`},
		{item: `{"body": null}`, body: `null`},
		{item: `{"body": "a\nb"}`, body: "a\nb"},
		{item: `{"body_base64": ""}`},
		{item: `{"body_base64": "AP8="}`, body: "\x00\xff"},
		{item: `{"body_base64": "YWJj\r\nZA==\n"}`, body: "abcd"},
		{item: `{"body_base64": "AP8"}`, mistake: "not standard base64"},
		{item: "{\"body\": \"\xff\"}", mistake: "not valid UTF-8"},
		{item: `{"Body": 1}`, mistake: `unknown field "Body"`},
		{item: `{"body": 1, "priority": true}`, mistake: "priority cannot be a JSON boolean"},
		{item: `{"body": 1, "headers": {"A": 1}}`, mistake: "headers/A cannot be a JSON number"},
		{item: `{"body": 1, "headers": "A: b"}`, mistake: "headers is an object"},
		{item: `7`, mistake: "not a JSON number"},
		{item: `null`, mistake: "needs body"},
	} {
		for _, document := range []string{`[{"body": 0},` + c.item + `]`, "{\"body\": 0}\r\n" + c.item + "\r\n"} {
			items, err := intake.ReadItems([]byte(document))
			if err != nil || len(items) != 2 || items[0].Err != nil {
				t.Fatalf("%s gave %+v, %v", document, items, err)
			}
			if got := items[1]; string(got.Call.Body) != c.body || (got.Err == nil) != (c.mistake == "") || !strings.Contains(fmt.Sprint(got.Err), c.mistake) {
				t.Errorf("%s gave %q, %v", document, got.Call.Body, got.Err)
			}
		}
	}
}

func TestABrokenArrayGivesNoItems(t *testing.T) {
	for document, mistake := range map[string]string{
		`[{"body": 1}`: "item 2", `[{"body": 1},]`: "item 2", `[{"body": 1} {"body": 2}]`: "item 2", `[{"body": 1}] 2`: "does not end properly",
	} {
		if items, err := intake.ReadItems([]byte(document)); items != nil || !strings.Contains(fmt.Sprint(err), mistake) {
			t.Errorf("%s gave %d items, %v", document, len(items), err)
		}
	}
}

func FuzzABatchGivesItemsOrAnErrorToShow(f *testing.F) {
	f.Add([]byte(`[{"body": {"a": 1}, "path": "/x?y"}, {"body_base64": "AA==", "headers": {"A": "b"}}]`))
	f.Add([]byte("{\"body\": \"\"}\r\n\n{\"body\": null} 1\n"))
	f.Fuzz(func(t *testing.T, document []byte) {
		items, err := intake.ReadItems(document)
		if lot.CodeOf(err) == lot.Internal || err != nil && items != nil {
			t.Fatalf("%d items and %v", len(items), err)
		}
		for _, item := range items {
			if lot.CodeOf(item.Err) == lot.Internal || item.Err == nil && item.Call.Method == "" {
				t.Fatalf("%+v", item)
			}
		}
	})
}
