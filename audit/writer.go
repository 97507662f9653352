package audit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	bufferSize = 128 << 10
	flushDelay = 100 * time.Millisecond
)

// A Writer appends one session to a log. It is safe for concurrent use.
//
// Trouble with the disk is not an error of Write: it goes to Options.Warn, and
// what it costs is counted in a gap record. A Writer never waits for space to be
// freed, but it writes on the caller's goroutine, so a disk that hangs stops the caller.
type Writer struct {
	options Options
	session string

	mu      sync.Mutex
	dir     folder
	name    string
	active  *segment
	rotated []*segment // oldest first
	setup   *Setup
	closed  bool

	encoder Encoder
	ids     idSource
	head    Hash   // of the last record in buffer or on disk
	buffer  []byte // whole lines
	timer   *time.Timer
	armed   bool

	space space
	loss  loss

	nextRestore  time.Time
	nextRotation time.Time

	compressor  sync.WaitGroup
	compressing bool
	flooded     atomic.Bool // a buffer has filled since the compressor last looked
}

// Session returns the session's ID.
func (w *Writer) Session() string { return w.session }

// Path returns where the log is now.
func (w *Writer) Path() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.path()
}

func (w *Writer) path() string { return w.dir.join(w.name) }

// Head returns the Chain of the last record.
func (w *Writer) Head() Hash {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.head
}

// Lost returns how many records were shed or dropped for want of disk space.
func (w *Writer) Lost() uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.loss.total
}

// Write redacts r, fills in its V, ID, Session and Chain, and logs it. Start
// and stop records are in the file when Write returns, and others within
// 200 ms. It does not keep r.
func (w *Writer) Write(r *Record) {
	if !w.options.KeepSecrets {
		r.Redact()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.closed:
		w.loss.total++
	case r.Type == Session:
		w.writeBoundary(r)
	default:
		if w.rotationDue() {
			w.rotate()
		}
		if w.loss.pending() {
			w.reportLossIfDue()
		}
		w.put(r)
	}
}

func (w *Writer) writeBoundary(r *Record) {
	w.flush()
	w.reportFinalLoss()
	if r.Operation == Stop {
		w.prune()
	}
	w.put(r)
	w.flush()
	if r.Operation == Start {
		if r.Setup != nil {
			w.setup = new(*r.Setup)
		}
		w.prune()
	}
}

// put buffers r if there is room for it on the disk, and else counts it as lost.
func (w *Writer) put(r *Record) {
	r.stamp(w.ids.peek(), w.session)
	start := len(w.buffer)
	w.buffer = w.encoder.appendSealed(w.buffer, r, w.head)
	if w.hasRoom(r) {
		w.head = r.Chain
		w.ids.advance()
		w.active.count(r)
	} else {
		w.buffer = w.buffer[:start]
		w.loss.add(r)
	}
	if len(w.buffer) >= bufferSize {
		w.flooded.Store(true)
		w.flush()
	}
	w.arm(flushDelay)
}

func (r *Record) stamp(id, session string) {
	r.V = Version
	r.ID, r.Session = id, session
	if r.Timestamp.IsZero() {
		r.Timestamp = time.Now()
	}
	if r.Level == "" {
		r.Level = Safe
	}
	if r.Status == "" {
		r.Status = Allowed
	}
}

func (w *Writer) arm(delay time.Duration) {
	if !w.armed {
		w.armed = true
		w.timer.Reset(delay)
	}
}

func (w *Writer) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	w.reportLossIfDue()
	w.flush()
	displaced := !w.restore()
	w.armed = false
	if displaced || w.loss.pending() {
		w.arm(flushDelay)
	}
}

// Flush writes what is buffered to the file.
func (w *Writer) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flush()
}

func (w *Writer) flush() {
	if len(w.buffer) == 0 {
		return
	}
	n, err := w.active.file.Write(w.buffer)
	if err != nil {
		w.recoverFrom(cause(err), n)
	} else {
		w.active.size += int64(n)
		w.active.last = w.head
	}
	w.buffer = w.buffer[:0]
	if cap(w.buffer) > 8*bufferSize {
		w.buffer = nil // a huge command line need not stay resident
	}
}

// recoverFrom follows a write that stopped after n bytes. It cuts the file back
// to its last whole line, rewinds the chain to it, and counts the rest as lost.
func (w *Writer) recoverFrom(cause error, n int) {
	whole := bytes.LastIndexByte(w.buffer[:n], '\n') + 1
	if whole > 0 {
		w.active.last, _ = chainOf(w.buffer[:whole-1])
		w.active.size += int64(whole)
	}
	if whole < n {
		cause = errors.Join(cause, w.active.file.Truncate(w.active.size))
		w.space.allocated = 0
	}
	w.head = w.active.last
	for line := range bytes.Lines(w.buffer[whole:]) {
		var r Record
		_ = decode(line, &r) // whatever it was, it counts
		w.active.uncount(&r)
		w.loss.add(&r)
	}
	w.warnOfLoss(cause)
	w.arm(flushDelay)
}

// Close flushes the log, and waits for its rotated segments to be compressed.
// It removes a log that was never given a record, and returns an error if some
// loss could not be recorded in the log itself.
func (w *Writer) Close() error {
	w.mu.Lock()
	if w.closed {
		w.mu.Unlock()
		return os.ErrClosed
	}
	w.flush()
	w.reportFinalLoss()
	w.flush()
	w.closed = true
	w.timer.Stop()
	w.restoreNow()
	w.mu.Unlock()

	w.compressor.Wait()
	defer w.dir.close()
	for _, s := range w.rotated {
		s.release()
	}
	w.freeReserve()
	if w.head == (Hash{}) && w.active.size == 0 && !w.loss.pending() {
		_ = w.dir.remove(w.name) // it would pass for the newest session
	}
	err := w.active.file.Close()
	if w.loss.pending() {
		return fmt.Errorf("%d records could not be written to %s: %w", w.loss.unreported, w.path(), w.loss.cause)
	}
	return err
}
