package audit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

const (
	extension     = ".jsonl"
	gzipExtension = ".gz"
	numberDigits  = 6
)

// A segment is one file of a log. The active one has the log's name; rotated
// ones add a number that counts up from the oldest, and .gz once compressed.
type segment struct {
	name   string
	number int
	file   *os.File

	size    int64
	changed time.Time
	entries int64
	history uint64 // entries, with each trace counted as the records it replaced
	last    Hash
	session string // of the last record, if measured
}

func segmentName(log string, number int) string {
	return fmt.Sprintf("%s.%0*d", log, numberDigits, number)
}

// splitSegmentName is the inverse of segmentName, for compressed segments too.
func splitSegmentName(name string) (log string, number int, ok bool) {
	name = strings.TrimSuffix(name, gzipExtension)
	dot := strings.LastIndexByte(name, '.')
	number, err := strconv.Atoi(name[dot+1:])
	// A date, as logrotate would add, has eight digits.
	if dot < 0 || err != nil || number <= 0 || number >= 1e7 || segmentName(name[:dot], number) != name {
		return "", 0, false
	}
	return name[:dot], number, true
}

// segmentsAmong picks out the rotated segments of log, oldest first. Of one
// that is being compressed, it picks the original.
func segmentsAmong(names []string, log string) (segments []*segment) {
	for _, name := range names {
		if owner, number, ok := splitSegmentName(name); ok && owner == log {
			segments = append(segments, &segment{name: name, number: number})
		}
	}
	slices.SortFunc(segments, func(a, b *segment) int { return cmp.Or(a.number-b.number, cmp.Compare(a.name, b.name)) })
	return slices.CompactFunc(segments, func(a, b *segment) bool { return a.number == b.number })
}

func (s *segment) compressed() bool { return strings.HasSuffix(s.name, gzipExtension) }

func (s *segment) count(r *Record) {
	s.entries, s.history = s.entries+1, s.history+r.weight()
}

func (s *segment) uncount(r *Record) {
	s.entries, s.history = s.entries-1, s.history-r.weight()
}

// isTrace reports whether r stands for records that were removed from its own log.
func (r *Record) isTrace() bool { return r.Operation == Removed && r.Anchor != Hash{} }

func (r *Record) weight() uint64 {
	if r.isTrace() {
		return r.Count
	}
	return 1
}

// contents reads the file as it is stored, from its start.
func (s *segment) contents() io.Reader { return io.NewSectionReader(s.file, 0, math.MaxInt64) }

// measure learns the size and age of a segment from an earlier session and, if
// thorough, what a cap must know to remove it.
func (s *segment) measure(thorough bool) error {
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	s.size, s.changed = info.Size(), info.ModTime()
	if !thorough {
		return nil
	}
	lines, err := newLineReader(s.contents())
	for err == nil {
		var line []byte
		var r Record
		if line, err = lines.next(true); err == nil && decode(line, &r) == nil {
			s.count(&r)
			s.last, s.session = r.Chain, r.Session
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (s *segment) release() {
	if s.file != nil {
		_ = s.file.Close() // it was only being held
		s.file = nil
	}
}

// heldSegments bounds how many rotated segments stay open, to be restored if deleted.
const heldSegments = 256

func (w *Writer) keep(s *segment) {
	w.rotated = append(w.rotated, s)
	if extra := len(w.rotated) - heldSegments; extra > 0 {
		w.rotated[extra-1].release()
	}
}

func (w *Writer) rotationDue() bool {
	limits, size := &w.options.Limits, w.active.size+int64(len(w.buffer))
	due := size >= limits.segmentSize() ||
		limits.MaxEntries > 0 && w.active.entries >= limits.segmentEntries() ||
		limits.MaxAge > 0 && size > 0 && time.Since(w.active.changed) > limits.MaxAge/segmentsPerCap
	// On a full disk, the reserve belongs to the active file.
	return due && !w.space.low && time.Now().After(w.nextRotation)
}

// rotate gives the active file a number, and starts another in its place.
func (w *Writer) rotate() {
	w.flush()
	if !w.restore(false) {
		w.nextRotation = w.nextRestore
		return
	}
	old, temporary := w.active, temporaryName()
	name := segmentName(w.name, old.number)
	file, err := w.dir.create(temporary, w.options.Reader)
	if err == nil {
		if err = w.dir.rename(w.name, name); err == nil {
			err = w.dir.rename(temporary, w.name)
		}
		if err != nil {
			_, _ = file.Close(), w.dir.remove(temporary)
		}
	}
	if err != nil {
		w.nextRotation = time.Now().Add(warningInterval)
		w.options.Warn(fmt.Errorf("cannot rotate %s, which goes on growing: %w", w.path(), err))
		return
	}
	w.freeReserve()
	old.name, old.changed = name, time.Now()
	w.keep(old)
	w.active = &segment{name: w.name, number: old.number + 1, file: file, changed: old.changed, last: w.head}
	w.prune()
	if !w.compressing {
		w.compressing = true
		w.compressor.Go(w.compressAll)
	}
}

func temporaryName() string { return ".agentwatch-" + randomName() }

// compressAll compresses rotated segments until none is left or one fails. It
// holds the lock except while it copies.
func (w *Writer) compressAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer func() { w.compressing = false }()
	zipper, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	for {
		i := slices.IndexFunc(w.rotated, func(s *segment) bool { return s.file != nil && !s.compressed() })
		if i < 0 {
			return
		}
		s := w.rotated[i]
		if err := w.compress(s, zipper); err != nil {
			w.options.Warn(fmt.Errorf("%s stays uncompressed: %w", w.dir.join(s.name), err))
			return
		}
	}
}

func (w *Writer) compress(s *segment, zipper *gzip.Writer) error {
	original, source, temporary := s.file, s.contents(), temporaryName()
	file, err := w.dir.create(temporary, w.options.Reader)
	if err != nil {
		return err
	}
	w.mu.Unlock()
	zipper.Reset(file)
	for err == nil {
		w.yieldToFlood()
		_, err = io.CopyN(zipper, source, 1<<20)
	}
	if errors.Is(err, io.EOF) {
		err = errors.Join(zipper.Close(), file.Sync())
	}
	w.mu.Lock()

	superseded := s.file != original // by a cap, or by a restored copy
	if err == nil && !superseded {
		err = w.dir.rename(temporary, s.name+gzipExtension)
	}
	if err != nil || superseded {
		_, _ = file.Close(), w.dir.remove(temporary)
		if superseded {
			return nil
		}
		return err
	}
	_ = w.dir.remove(s.name) // readers cope with finding both
	s.release()
	s.name, s.file = s.name+gzipExtension, file
	return s.measure(false)
}

// yieldToFlood waits while records arrive so fast that logging them may need
// every core, unless the disk needs the space.
func (w *Writer) yieldToFlood() {
	for w.flooded.Swap(false) {
		w.mu.Lock()
		urgent := w.closed || w.space.low
		w.mu.Unlock()
		if urgent {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}
