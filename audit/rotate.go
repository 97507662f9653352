package audit

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"
)

// heldSegments bounds how many rotated segments stay open, to be restored if deleted.
const heldSegments = 256

func (w *Writer) keep(s *segment) {
	w.rotated = append(w.rotated, s)
	if extra := len(w.rotated) - heldSegments; extra > 0 {
		w.rotated[extra-1].release()
	}
}

func (w *Writer) rotationDue() bool {
	limits := &w.options.Limits
	size := w.active.size + int64(len(w.buffer))
	tooMany := limits.MaxEntries > 0 && w.active.entries >= limits.segmentEntries()
	tooOld := limits.MaxAge > 0 && size > 0 && time.Since(w.active.changed) > limits.MaxAge/segmentsPerCap
	due := size >= limits.segmentSize() || tooMany || tooOld
	// On a full disk, the reserve belongs to the active file.
	return due && !w.space.low && time.Now().After(w.nextRotation)
}

// rotate gives the active file a number, and starts another in its place.
func (w *Writer) rotate() {
	w.flush()
	inPlace := w.restore()
	if !inPlace {
		w.nextRotation = w.nextRestore
		return
	}
	old, temporary := w.active, temporaryName()
	name := segmentName(w.name, old.number)
	file, err := w.dir.create(temporary, w.options.Reader)
	if err == nil {
		err = w.exchange(temporary, name)
		if err != nil {
			w.discard(file, temporary)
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

// exchange puts next in place of the active file, and renames that to retired.
func (w *Writer) exchange(next, retired string) error {
	if err := w.dir.rename(w.name, retired); err != nil {
		return err
	}
	err := w.dir.rename(next, w.name)
	if err != nil {
		// Left there, it would be read both as a segment and as the restored active file.
		_ = w.dir.rename(retired, w.name)
	}
	return err
}

func temporaryName() string { return ".agentwatch-" + randomName() }

// discard removes a temporary file that came to nothing.
func (w *Writer) discard(file *os.File, name string) {
	_ = file.Close()
	_ = w.dir.remove(name)
}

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
	original, source := s.file, s.contents()
	temporary := temporaryName()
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
		w.discard(file, temporary)
		if superseded {
			return nil
		}
		return err
	}
	_ = w.dir.remove(s.name) // readers cope with finding both
	s.release()
	s.name, s.file = s.name+gzipExtension, file
	return s.stat()
}

// yieldToFlood waits while records arrive so fast that logging them may need
// every core, unless the disk needs the space.
func (w *Writer) yieldToFlood() {
	for w.flooded.Load() {
		w.flooded.Store(false)
		w.mu.Lock()
		urgent := w.closed || w.space.low
		w.mu.Unlock()
		if urgent {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}
