package store

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Retention is how long a session is kept after its end.
	Retention = 14 * 24 * time.Hour
	// grace is how long it is kept even when the store is crowded.
	grace = 24 * time.Hour
	// sweepInterval spaces out the sweeps of a store that has room.
	sweepInterval = 24 * time.Hour
)

// Collect deletes what has expired. If the store is more than half full it goes
// on to delete other workspaces' manifests, then sessions that ended over a day
// ago, the oldest first. While any process has a Hold it does nothing.
func (s *Store) Collect(current Header) error {
	if flock(s.objects, unix.LOCK_EX|unix.LOCK_NB) != nil {
		return nil // busy; the next session will collect
	}
	defer func() { _ = flock(s.objects, unix.LOCK_UN) }()
	current.Version = formatVersion
	sessions, err := s.summaries()
	if err := errors.Join(err, s.space.settle()); err != nil {
		return err
	}
	var outdated, elsewhere, old []string
	due := s.space.crowded() || time.Since(s.modTime("swept")) > sweepInterval
	for i, session := range sessions {
		superseded := slices.ContainsFunc(sessions[:i], func(newer summary) bool {
			return !newer.manifest.IsZero() && newer.samePlace(session.Header)
		})
		age, manifest := time.Since(session.written), sessionPath(session.id, "manifest")
		switch {
		case session.running:
			continue
		case age > Retention:
			outdated, due = append(outdated, sessionPath(session.id, "")), true
			continue
		case superseded:
			outdated = append(outdated, manifest)
		case !session.manifest.IsZero() && !session.samePlace(current):
			elsewhere = append(elsewhere, manifest)
		}
		if age > grace {
			old = append(old, sessionPath(session.id, ""))
		}
	}
	if err := s.remove(outdated); err != nil || !due {
		return err
	}
	if err := s.sweep(); err != nil {
		return err
	}
	for _, batch := range [][]string{elsewhere, old[len(old)/2:], old[:len(old)/2]} {
		if len(batch) > 0 && s.space.crowded() {
			if err := errors.Join(s.remove(batch), s.sweep()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) remove(names []string) error {
	for _, name := range names {
		if err := s.root.RemoveAll(name); err != nil {
			return err
		}
	}
	return nil
}

// marks is a set of hashes, by their first bytes. A collision only keeps an object too long.
type marks map[uint64]struct{}

func markOf(hash Hash) uint64 { return binary.LittleEndian.Uint64(hash[:]) }

func (m marks) add(state State) {
	for _, hash := range state.Objects() {
		m[markOf(hash)] = struct{}{}
	}
}

func (m marks) has(objectName string) bool {
	var hash Hash
	if hash.UnmarshalText([]byte(objectName)) != nil {
		return false
	}
	_, ok := m[markOf(hash)]
	return ok
}

// sweep deletes the objects that nothing refers to, and counts what is left.
func (s *Store) sweep() error {
	sessions, err := s.summaries()
	if err != nil {
		return err
	}
	needed, cutoff, used := marks{}, time.Now().Add(time.Hour), int64(0)
	for _, session := range sessions {
		if session.Version > formatVersion {
			return nil // there is no telling what it refers to
		}
		// A running session also needs whatever it has stored since its manifest.
		if session.running && session.manifest.Before(cutoff) {
			cutoff = session.manifest
		}
		size, err := s.mark(session.id, needed)
		if err != nil {
			return err
		}
		used += size
	}
	dir, err := s.root.Open("objects")
	if err != nil {
		return err
	}
	defer dir.Close()
	for {
		names, err := dir.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		for _, name := range names {
			var stat unix.Stat_t
			if unix.Fstatat(s.objectsFD(), name, &stat, 0) != nil {
				continue
			}
			keep := needed.has(name) || !time.Unix(stat.Mtim.Unix()).Before(cutoff)
			if keep || unix.Unlinkat(s.objectsFD(), name, 0) != nil {
				used += onDisk(stat.Size)
			}
		}
	}
	return errors.Join(s.space.update(func(int64) int64 { return used }), s.root.WriteFile("swept", []byte{'\n'}, 0o600))
}

// mark adds what a session refers to, and returns the size of its own files.
func (s *Store) mark(session string, needed marks) (size int64, err error) {
	_, journalErr := scan(s, session, "journal", func(r record) bool {
		if r.Span != nil {
			needed.add(r.Span.Before)
		}
		if r.Span != nil && r.Span.After != nil {
			needed.add(*r.Span.After)
		}
		return true
	})
	_, manifestErr := scan(s, session, "manifest", func(line manifestLine) bool {
		needed.add(line.State)
		return true
	})
	for name, err := range map[string]error{"journal": journalErr, "manifest": manifestErr} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
		if info, err := s.root.Stat(sessionPath(session, name)); err == nil {
			size += onDisk(info.Size())
		}
	}
	return size, nil
}
