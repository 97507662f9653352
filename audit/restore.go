package audit

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// restoreInterval keeps an agent that deletes the log in a loop from making
// the Writer do nothing but copy it.
const restoreInterval = time.Second

// restore is restoreNow, except that it only looks until nextRestore has come.
func (w *Writer) restore() bool {
	if time.Now().Before(w.nextRestore) {
		return w.inPlace()
	}
	return w.restoreNow()
}

func (w *Writer) inPlace() bool {
	missing := func(s *segment) bool { return s.file != nil && !w.dir.holds(s.name, s.file) }
	return !missing(w.active) && !slices.ContainsFunc(w.rotated, missing)
}

// restoreNow puts back any file of the log that was deleted or moved, from the
// Writer's open descriptors. If its place is gone or taken, the whole log moves
// to the default directory. It reports whether the log is now in place.
func (w *Writer) restoreNow() bool {
	if w.inPlace() {
		return true
	}
	lost := w.path()
	dir, err := openFolder(w.dir.path)
	if err == nil {
		err = w.copyTo(dir, w.name)
	}
	if err != nil {
		var name string
		dir, name, err = w.defaultPlace()
		if err == nil {
			err = w.copyTo(dir, name)
		}
	}
	if err != nil {
		w.nextRestore = time.Now().Add(warningInterval)
		w.options.Warn(fmt.Errorf("the log %s was deleted or moved, and cannot be restored: %w", lost, err))
		return false
	}
	w.nextRestore = time.Now().Add(restoreInterval)
	w.options.Warn(fmt.Errorf("the log %s was deleted or moved; all of it has been restored to %s", lost, w.path()))
	return true
}

// copyTo makes name in dir the log, copying the files that are not there
// already. It takes over dir, and changes nothing unless it succeeds.
func (w *Writer) copyTo(dir folder, name string) (err error) {
	copies := map[*segment]*segment{}
	defer func() {
		if err != nil {
			for _, duplicate := range copies {
				duplicate.release()
				_ = dir.remove(duplicate.name)
			}
			dir.close()
		}
	}()
	for _, s := range append(slices.Clip(w.rotated), w.active) {
		final := name + strings.TrimPrefix(s.name, w.name)
		if s.file == nil || dir.holds(final, s.file) {
			continue
		}
		duplicate := &segment{name: temporaryName()}
		duplicate.file, err = dir.create(duplicate.name, w.options.Reader)
		if err != nil {
			return err
		}
		copies[s] = duplicate
		if _, err := io.Copy(duplicate.file, s.contents()); err != nil {
			return err
		}
		// Only now, so that a reader never finds it unlocked or half copied.
		if err := unix.Renameat2(dir.fd, duplicate.name, dir.fd, final, unix.RENAME_NOREPLACE); err != nil {
			return err
		}
		duplicate.name = final
	}
	for s, duplicate := range copies {
		s.release()
		s.name, s.file = duplicate.name, duplicate.file
	}
	w.dir.close()
	w.dir, w.name = dir, name
	w.space = space{}
	return nil
}
