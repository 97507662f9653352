package snapshot

import (
	"slices"
	"time"

	"agentwatch/internal/snapshot/database"
	"agentwatch/internal/snapshot/store"
)

// A copiedDatabase is a database with a file that has been copied since the baseline.
type copiedDatabase struct {
	database.Database
	// at is when the last copy went into the index. By then inotify had reported
	// every write that came before the end of that copy.
	at time.Time
	// removed has the first unread event on each file that was then found gone. Its
	// copy comes back into the index if the removal turns out to be the tree's.
	removed map[string]time.Time
}

// databaseOf returns the database that path is part of. A journal comes and goes,
// so a file is remembered as a database's once it has had one.
func (t *tracker) databaseOf(path string) (copiedDatabase, bool) {
	if known, found := t.databases[path]; found {
		return known, true
	}
	beside := parent(path)
	db, found := database.Of(path, func(dir, name string) bool {
		if t.index.dirs[dir][name] != nil {
			return true
		}
		return dir == beside && !t.dirty[dir+"/"+name].First.IsZero()
	})
	copied := t.databases[db.Path]
	copied.Database = db
	return copied, found
}

// noteCopy is told of each reading that goes into the index.
func (t *tracker) noteCopy(r reading) {
	db, found := t.databaseOf(r.path)
	if !found {
		return
	}
	if db.removed == nil {
		db.removed = map[string]time.Time{}
	}
	if r.entry.Exists() {
		db.at = time.Now()
		delete(db.removed, r.path)
	} else {
		db.at = later(db.at, r.activity.Closed)
		db.removed[r.path] = r.activity.First
	}
	t.databases[db.Path] = db
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// noteDatabase records, when a step first changes a file of a database, what the
// copies of the others are. Undo needs those that the step leaves alone, too.
func (t *tracker) noteDatabase(s *step, at time.Time, path string) {
	db, found := t.databaseOf(path)
	if !found || s.databases[db.Path] {
		return
	}
	if s.databases == nil {
		s.databases = map[string]bool{}
	}
	s.databases[db.Path] = true

	record := store.Database{Step: t.number(s), Time: at, Path: store.Text(db.Path), Mixed: t.mixed(s, db)}
	record.Files = map[store.Text]store.State{}
	for _, file := range db.Files {
		record.Files[store.Text(file)] = t.index.get(file).State
	}
	t.journal.Database(record)
}

// mixed reports whether a database's copies may be from different moments: some
// file had a write that its copy lacks, by the time that the last was copied.
func (t *tracker) mixed(s *step, db copiedDatabase) bool {
	copied := db.at
	if copied.IsZero() { // the copies are the baseline's
		copied = later(t.began, s.ready)
	}
	files := db.Files
	if files == nil {
		files = t.index.below(db.Path)
	}
	overtaken := func(event time.Time) bool { return !event.IsZero() && event.Before(copied) }
	unsaved := map[string]bool{}
	for _, r := range t.readings {
		if overtaken(r.activity.First) {
			unsaved[r.path] = true
		}
	}
	return slices.ContainsFunc(files, func(file string) bool {
		known := t.index.get(file)
		switch {
		case known.IsDir() || !db.HoldsData(file):
			return false
		case known.Exists() && overtaken(db.removed[file]):
			return true
		}
		return unsaved[file] || overtaken(t.dirty[file].First) || t.blind(s, file)
	})
}
