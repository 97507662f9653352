package undo

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentwatch/internal/snapshot/database"
	"agentwatch/internal/snapshot/store"
)

const errMixed obstruction = "its database was being written, so the copies are not from one moment"

// groupDatabases makes a group of each database's items, and stops those that
// would not leave the database as it really was at some moment.
func (p *Plan) groupDatabases() {
	for _, db := range p.databases() {
		g := p.newGroup()
		g.files = db.files
		for _, item := range db.items {
			if item.active() {
				g.add(item)
			}
		}
		// This comes first, so that nobody is told to stop a server in vain.
		if len(g.items) > 0 {
			if err := p.checkMoments(db); err != nil {
				g.stop(err)
			}
		}
		if err := p.checkUnused(g.files); err != nil {
			for _, item := range db.items {
				leaveInUse(item, err)
			}
		}
	}
}

// A plannedDatabase is a database that the plan has items for.
type plannedDatabase struct {
	database.Database
	items []*Item
	files []string // that it has now, or that the items name
}

func (p *Plan) databases() (databases []*plannedDatabase) {
	exists := p.existsOrExisted()
	byPath := map[string]*plannedDatabase{}
	for _, item := range p.sorted() {
		found, ok := database.Of(item.Path, exists)
		if !ok || (item.IsDir() && found.Files != nil) {
			continue
		}
		db := byPath[found.Path]
		if db == nil {
			db = &plannedDatabase{Database: found, files: slices.Clone(found.Files)}
			if found.Files == nil {
				db.files = p.filesUnder(found.Path)
			}
			databases = append(databases, db)
			byPath[found.Path] = db
		}
		db.items = append(db.items, item)
		db.files = append(db.files, item.Path)
	}
	for _, db := range databases {
		slices.Sort(db.files)
		db.files = slices.Compact(db.files)
	}
	return databases
}

// existsOrExisted returns a test for the files that are there now, or that the session knew of.
func (p *Plan) existsOrExisted() func(dir, name string) bool {
	known := map[store.Text]bool{}
	for _, span := range p.session().Spans {
		known[span.Path] = true
	}
	for _, record := range p.session().Databases {
		for path := range record.Files {
			known[path] = true
		}
	}
	return func(dir, name string) bool {
		path := filepath.Join(dir, name)
		return known[store.Text(path)] || p.isListed(path)
	}
}

func (p *Plan) filesUnder(dir string) (files []string) {
	for _, name := range p.namesIn(dir) {
		if strings.HasPrefix(name, tempPrefix) { // left by an undo that was killed
			continue
		}
		path := filepath.Join(dir, name)
		files = append(append(files, path), p.filesUnder(path)...)
	}
	return files
}

// checkMoments looks for an entry before which the database was as the plan would leave it.
func (p *Plan) checkMoments(db *plannedDatabase) error {
	planned := map[string]store.State{}
	starts := map[int]*store.Span{} // each step's first span in the database
	for _, file := range db.files {
		state, err := p.plannedState(file)
		if err != nil {
			return err
		}
		if state.IsDir() || !db.HoldsData(file) {
			continue
		}
		planned[file] = state
		for _, span := range p.spans[file] {
			if first := starts[span.Step]; first == nil || span.Number < first.Number {
				starts[span.Step] = span
			}
		}
	}
	var earliest error
	for _, start := range slices.SortedFunc(maps.Values(starts), byNumber) {
		err := p.momentAt(start, db).differsFrom(planned)
		if err == nil {
			return nil
		}
		earliest = cmp.Or(earliest, err)
	}
	return earliest
}

func byNumber(a, b *store.Span) int { return cmp.Compare(a.Number, b.Number) }

// plannedState returns what the plan would leave at path.
func (p *Plan) plannedState(path string) (store.State, error) {
	if item := p.items[path]; item != nil && item.active() {
		return item.want, nil
	}
	now, err := p.observe(path, store.Entry{}, store.Digest)
	return now.State, err
}

// A moment is what is known of a database's files just before a step changed one.
type moment struct {
	at    time.Time
	mixed bool
	// recorded is how files were then. Later is how they were when next seen.
	recorded, later map[string]store.State
}

func (p *Plan) momentAt(start *store.Span, db *plannedDatabase) moment {
	m := moment{at: start.Time, recorded: map[string]store.State{}, later: map[string]store.State{}}
	// A later record means that the file was alone at the start.
	vouched := false
	for _, record := range p.session().Databases {
		if record.Step == start.Step && string(record.Path) == db.Path && !record.Time.After(start.Time) {
			m.mixed, vouched = record.Mixed, true
			for path, state := range record.Files {
				m.recorded[string(path)] = state
			}
		}
	}
	m.recorded[string(start.Path)] = start.Before

	// Sound copies that lack the last writes are better than no database, but not than one that has them.
	staleWillDo := vouched && !slices.ContainsFunc(db.items, func(it *Item) bool { return it.now.Size > 0 })
	for _, file := range db.files {
		i := slices.IndexFunc(p.spans[file], func(span *store.Span) bool { return span.Number >= start.Number })
		if i >= 0 && db.HoldsData(file) {
			m.later[file] = p.spans[file][i].Before
			m.mixed = m.mixed || (p.spans[file][i].Stale && !staleWillDo)
		}
	}
	return m
}

func (m moment) differsFrom(planned map[string]store.State) error {
	if m.mixed {
		return errMixed
	}
	for _, file := range slices.Sorted(maps.Keys(planned)) {
		if !m.had(file, planned[file]) {
			return goesWith(file)
		}
	}
	return nil
}

// had reports whether a file held this at the moment. An empty log is as good as none.
func (m moment) had(file string, state store.State) bool {
	then, recorded := m.recorded[file]
	if !recorded {
		then = state
		if later, seen := m.later[file]; seen {
			then = later
		}
		if then.Size > 0 && time.Unix(0, then.ModTime).After(m.at) {
			return false
		}
	}
	bothEmpty := then.Size == 0 && then.Omitted == 0 && state.Size == 0
	return bothEmpty || then.SameContent(state)
}
