package snapshot

import (
	"time"

	"agentwatch/internal/snapshot/database"
	"agentwatch/internal/snapshot/dirwatch"
	"agentwatch/internal/snapshot/store"
)

// noteDatabase records, when a step first changes a file of a database, what the
// copies of the others are. Undo needs those that the step leaves alone, too.
func (t *tracker) noteDatabase(s *step, c Change, path string) {
	db, found := database.Of(path, func(dir, name string) bool { return t.index.dirs[dir][name] != nil })
	if !found || s.databases[db.Path] {
		return
	}
	if s.databases == nil {
		s.databases = map[string]bool{}
	}
	s.databases[db.Path] = true

	record := store.Database{Step: t.number(s), Time: c.Time, Path: store.Text(db.Path), Files: map[store.Text]store.State{}}
	files := db.Files
	for _, file := range files {
		record.Files[store.Text(file)] = t.index.get(file).State
	}
	if files == nil {
		files = t.index.below(db.Path)
	}
	for _, file := range files {
		// What inotify has seen of the step's own calls may precede their reports.
		before := c.Time.Add(-clockSlack)
		if held := t.claims[file]; file == c.Path || file == c.From || (held != nil && held.step == s) {
			before = s.ready
		}
		if db.HoldsData(file) && !t.index.get(file).IsDir() && t.outdatedBy(file, before) {
			record.Mixed = true
		}
	}
	t.journal.Database(record)
}

// outdatedBy reports whether the indexed copy of path was known by then to be out of date.
func (t *tracker) outdatedBy(path string, then time.Time) bool {
	activity := t.beingRead[path].Merge(t.dirty[path])
	return changesContents(activity) && !activity.First.IsZero() && activity.First.Before(then)
}

func changesContents(a dirwatch.Activity) bool { return a.Writing || a.Replaced || !a.Closed.IsZero() }
