package forward

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	queueLength  = 256
	firstBackoff = 100 * time.Millisecond
	lastBackoff  = 30 * time.Second
)

// A destination takes messages, from one goroutine.
type destination interface {
	// deliver sends the first of messages and perhaps more, and returns how many.
	// It mentions that dropped others will never come.
	deliver(ctx context.Context, messages []message, dropped int) (int, error)
}

// A refusal is a failure that the destination explained.
type refusal struct {
	error
	final      bool // the same message would fail again
	retryAfter time.Duration
}

// A queue holds messages for one destination, and retries until they arrive.
type queue struct {
	name     string
	to       destination
	warn     func(error)
	optional bool // give up at the first failure
	wake     chan struct{}
	finished chan struct{}

	mu          sync.Mutex
	waiting     []message
	lost        int
	unmentioned int // of lost
}

func newQueue(name string, to destination, warn func(error)) *queue {
	return &queue{name: name, to: to, warn: warn, wake: make(chan struct{}, 1), finished: make(chan struct{})}
}

// add queues m. In a full queue it displaces a less harmful message, so that a
// flood of warnings cannot crowd out what matters.
func (q *queue) add(m message) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, m)
	q.trim()
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *queue) trim() {
	for len(q.waiting) > queueLength {
		least := 0
		for i := range q.waiting {
			if q.waiting[i].rank() <= q.waiting[least].rank() {
				least = i
			}
		}
		q.waiting = slices.Delete(q.waiting, least, least+1)
		q.lost++
		q.unmentioned++
	}
}

func (m *message) isHead() bool { return m.Head != [16]byte{} }

func (m *message) rank() int {
	if m.isHead() {
		return queueLength
	}
	return m.Level.Rank()
}

func (q *queue) finish() { close(q.finished) }

func (q *queue) run(ctx context.Context) {
	finished, backoff := q.finished, time.Duration(0)
	for ctx.Err() == nil {
		idle, err := q.attempt(ctx)
		wake, retry := q.wake, (<-chan time.Time)(nil)
		switch {
		case idle && finished == nil:
			return
		case idle:
		case err == nil:
			backoff = 0
			continue
		default:
			if backoff == 0 {
				q.warn(fmt.Errorf("cannot send alerts to %s: %w", q.name, err))
			}
			backoff = min(max(2*backoff, firstBackoff), lastBackoff)
			if finished == nil {
				backoff = min(backoff, closeTimeout/6)
			}
			refused, _ := errors.AsType[refusal](err)
			if refused.final || q.optional {
				continue
			}
			wake, retry = nil, time.After(max(backoff, refused.retryAfter))
		}
		select {
		case <-wake:
		case <-retry:
		case <-finished:
			finished = nil
		case <-ctx.Done():
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lost += len(q.waiting)
}

// attempt makes one delivery, and puts back what is still to be sent.
func (q *queue) attempt(ctx context.Context) (idle bool, err error) {
	q.mu.Lock()
	batch, dropped := q.waiting, q.unmentioned
	q.waiting = nil
	q.mu.Unlock()
	if len(batch) == 0 {
		return true, nil
	}
	n, err := q.to.deliver(ctx, batch, dropped)

	q.mu.Lock()
	defer q.mu.Unlock()
	switch refused, _ := errors.AsType[refusal](err); {
	case err == nil:
		q.unmentioned -= dropped
	case refused.final || q.optional:
		q.lost += n
		q.unmentioned += n
	default:
		n = 0
	}
	q.waiting = append(batch[n:], q.waiting...)
	q.trim()
	return false, err
}
