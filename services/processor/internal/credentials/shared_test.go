package credentials

import (
	"errors"
	"testing"
	"time"
)

func TestOneFailureStandsForAllCallsTakenOnBeforeIt(t *testing.T) {
	var token shared[string]
	get := func(takenOn time.Time) (*string, func(*string), error) {
		return token.get(t.Context(), takenOn, func(*string) bool { return true })
	}
	before := time.Now().Add(-time.Second)
	_, put, _ := get(before)
	put(nil)
	if _, put, err := get(before); put != nil || !errors.Is(err, ErrYield) {
		t.Fatalf("a call that came late tried again: %v", err)
	}
	_, put, err := get(time.Now())
	if put == nil {
		t.Fatalf("a new call may not try: %v", err)
	}
	put(new("t"))
	if value, _, err := get(before); value == nil {
		t.Errorf("a call that came later still has no token: %v", err)
	}
}
