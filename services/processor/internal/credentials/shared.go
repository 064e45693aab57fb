package credentials

import (
	"context"
	"sync"
	"time"
)

// shared is a value that one call obtains while the others wait.
type shared[T any] struct {
	mu        sync.Mutex
	value     *T
	obtaining chan struct{} // closed when the attempt has ended
	failedAt  time.Time
}

// get returns the value if it is there and usable. Otherwise the first caller gets put,
// which it must call, with nil if it fails. The others wait for that, and then have
// the value or ErrYield. So does a call that was taken on before an attempt failed,
// however much later it asks.
func (s *shared[T]) get(ctx context.Context, takenOn time.Time, usable func(*T) bool) (value *T, put func(*T), err error) {
	s.mu.Lock()
	value, attempt := s.value, s.obtaining
	if value != nil && usable(value) {
		s.mu.Unlock()
		return value, nil, nil
	}
	if attempt == nil && takenOn.Before(s.failedAt) {
		s.mu.Unlock()
		return nil, nil, ErrYield
	}
	if attempt == nil {
		s.value, s.obtaining = nil, make(chan struct{})
		put = s.putter(s.obtaining)
		s.mu.Unlock()
		return nil, put, nil
	}
	s.mu.Unlock()

	select {
	case <-attempt:
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.value == nil {
		return nil, nil, ErrYield
	}
	return s.value, nil, nil
}

// Only the first call of the result counts.
func (s *shared[T]) putter(attempt chan struct{}) func(*T) {
	return func(value *T) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.obtaining == attempt {
			if s.value, s.obtaining = value, nil; value == nil {
				s.failedAt = time.Now()
			}
			close(attempt)
		}
	}
}

// drop forgets the value, and reports false if another call has done so already.
func (s *shared[T]) drop(value *T) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if value == nil || s.value != value {
		return false
	}
	s.value = nil
	return true
}
