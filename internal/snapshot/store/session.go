package store

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Session is a journal as read back.
type Session struct {
	ID string
	Header
	Steps   map[int]Step
	Spans   []*Span // in the order of their changes
	Ended   bool    // it ran to its end
	CutOff  bool    // its writer was killed, or ran out of room
	Damaged int     // how many lines could not be read

	Databases []Database
	Sources   []Source
}

// SessionIDs lists the sessions in the store.
func (s *Store) SessionIDs() ([]string, error) {
	entries, err := fs.ReadDir(s.root.FS(), "sessions")
	ids := make([]string, len(entries))
	for i, entry := range entries {
		ids[i] = entry.Name()
	}
	return ids, err
}

// ReadSession reads a journal, which may still be growing.
func (s *Store) ReadSession(id string) (*Session, error) {
	session := &Session{ID: id, Steps: map[int]Step{}}
	spans := map[int]*Span{}
	running := s.summarize(id).running
	var err error
	session.Damaged, err = scan(s, id, "journal", func(r record) bool {
		switch {
		case r.Header != nil:
			session.Header = *r.Header
		case r.Step != nil:
			session.Steps[r.Step.Number] = *r.Step
		case r.Span != nil:
			session.Spans, spans[r.Span.Number] = append(session.Spans, r.Span), r.Span
		case r.Result != nil && spans[r.Result.Span] != nil:
			span := spans[r.Result.Span]
			span.After, span.MovedFrom = &r.Result.State, r.Result.MovedFrom
		case r.Database != nil:
			session.Databases = append(session.Databases, *r.Database)
		case r.Source != nil:
			session.Sources = append(session.Sources, *r.Source)
		case r.End:
			session.Ended = true
		case r.Full:
			running = false
		}
		return true
	})
	session.CutOff = !session.Ended && !running
	switch {
	case err != nil:
		return nil, fmt.Errorf("session %s: %w", id, err)
	case session.Version == 0:
		return nil, fmt.Errorf("session %s: its journal is damaged", id)
	case session.Version > formatVersion:
		return nil, fmt.Errorf("session %s: it was written by a newer agentwatch", id)
	}
	return session, nil
}

func scan[T any](s *Store, session, name string, visit func(T) bool) (damaged int, err error) {
	file, err := s.root.Open(sessionPath(session, name))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return readLines(file, visit)
}

// summary is what can be learnt of a session without reading all of it.
type summary struct {
	id string
	Header
	running  bool
	written  time.Time // when the journal last grew
	manifest time.Time // when the manifest was written; zero if there is none
}

// summaries returns the sessions, newest first.
func (s *Store) summaries() ([]summary, error) {
	ids, err := s.SessionIDs()
	sessions := make([]summary, len(ids))
	for i, id := range ids {
		sessions[i] = s.summarize(id)
	}
	slices.SortFunc(sessions, func(a, b summary) int { return b.written.Compare(a.written) })
	return sessions, err
}

// summarize leaves blank what it cannot read.
func (s *Store) summarize(id string) summary {
	session := summary{id: id, written: s.modTime(sessionPath(id, "journal")), manifest: s.modTime(sessionPath(id, "manifest"))}
	file, err := s.root.Open(sessionPath(id, "journal"))
	if err != nil {
		return session
	}
	defer file.Close()
	session.running = flock(file, unix.LOCK_SH|unix.LOCK_NB) != nil
	_, _ = readLines(file, func(r record) bool {
		if r.Header != nil {
			session.Header = *r.Header
		}
		return false
	})
	return session
}

func (s *Store) modTime(name string) time.Time {
	info, err := s.root.Stat(name)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// samePlace reports whether two sessions cover the same files with the same rights.
func (h Header) samePlace(other Header) bool {
	return h.Version == other.Version && h.User.UID == other.User.UID && slices.Equal(h.Workspaces, other.Workspaces)
}

type manifestLine struct {
	Path Text `json:"path"`
	Entry
}

// WriteManifest records every covered file. That keeps their objects from being
// swept, and spares the next session from reading the files again.
func (j *Journal) WriteManifest(entries iter.Seq2[string, Entry]) error {
	root, temp := j.store.root, sessionPath(j.session, "manifest.new")
	file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer root.Remove(temp) //nolint:errcheck // it is gone unless something failed
	defer file.Close()
	out := bufio.NewWriter(file)
	for path, entry := range entries {
		if entry.Hash == (Hash{}) {
			continue
		}
		n, err := writeLine(out, manifestLine{Text(path), entry})
		if err := errors.Join(err, j.store.space.add(int64(n))); err != nil {
			return err
		}
		if j.store.space.starved {
			return ErrFull
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return root.Rename(temp, sessionPath(j.session, "manifest"))
}

// Inherit passes on what the latest session in the same workspaces knew of its
// files. This only saves work, so whatever cannot be read is left out.
func (s *Store) Inherit(header Header, visit func(path string, entry Entry)) {
	header.Version = formatVersion
	sessions, _ := s.summaries()
	i := slices.IndexFunc(sessions, func(old summary) bool { return !old.manifest.IsZero() && old.samePlace(header) })
	if i < 0 {
		return
	}
	_, _ = scan(s, sessions[i].id, "manifest", func(line manifestLine) bool {
		if s.Has(line.Hash, line.Size) && (line.Xattrs == Hash{} || s.size(line.Xattrs) > 0) {
			visit(string(line.Path), line.Entry)
		}
		return true
	})
}
