package undo

import (
	"maps"
	"math"
	"path/filepath"
	"slices"

	"agentwatch/internal/snapshot/database"
	"agentwatch/internal/snapshot/store"
)

// mineSuffix is what a person adds to the name of their version, to make way for the earlier one.
const mineSuffix = ".mine"

// adoptHarmlessChanges counts as the entries' own work two later changes that can be
// reversed with no loss: SQLite has checkpointed a database, or a person has moved their version aside.
func (p *Plan) adoptHarmlessChanges() {
	exists, seen := p.existsOrExisted(), map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(p.spans)) {
		db, found := database.Of(path, exists)
		if !found {
			db = database.Database{Path: path, Files: []string{path}}
		}
		if db.Files == nil || seen[db.Path] || !p.changes(path) {
			continue
		}
		seen[db.Path] = true
		if p.movedAside(db.Files) {
			p.adopt(p.changesSince(db.Files))
		} else if log, isSQLite := db.Log(); isSQLite {
			p.adoptCheckpoint(db, log)
		}
	}
}

// changes reports whether the entries, taken together, changed path.
func (p *Plan) changes(path string) bool {
	return len(p.spans[path]) > 0 && netChange(p.spans[path]).matters()
}

func (p *Plan) adopt(changes map[string]*store.Span) {
	for path, change := range changes {
		if matters(change) {
			p.spans[path] = append(p.spans[path], change)
		}
	}
}

// movedAside reports whether files that go together have all gone, and one is there as NAME.mine.
func (p *Plan) movedAside(files []string) bool {
	hasMine := func(path string) bool { return p.isListed(path + mineSuffix) }
	return slices.ContainsFunc(files, hasMine) && !slices.ContainsFunc(files, p.isListed)
}

// fileToMoveAside returns the name of a file that is in the way of an earlier version, or "".
func (p *Plan) fileToMoveAside() string {
	exists := p.existsOrExisted()
	for _, item := range p.sorted() {
		if !item.changedSince || !item.wantsFile() || item.want.Omitted != 0 || rank(item.Path) > 0 {
			continue
		}
		files := []string{item.Path}
		if db, found := database.Of(item.Path, exists); found {
			files = db.Files
		}
		if i := slices.IndexFunc(files, p.isListed); i >= 0 {
			return filepath.Base(files[i])
		}
	}
	return ""
}

// lastSpanOn returns the entries' last span on any of paths.
func (p *Plan) lastSpanOn(paths ...string) *store.Span {
	var spans []*store.Span
	for _, path := range paths {
		spans = append(spans, p.spans[path]...)
	}
	return slices.MaxFunc(spans, byNumber)
}

// changesSince returns, for each of paths, a span from how the entries left it to how it is now.
// It returns nil unless all of that is known.
func (p *Plan) changesSince(paths []string) map[string]*store.Span {
	last := p.lastSpanOn(paths...)
	changes := map[string]*store.Span{}
	for _, path := range paths {
		left, known := p.leftAt(path, last)
		now, err := p.observe(path, store.Entry{}, store.Digest)
		if !known || err != nil {
			return nil
		}
		changes[path] = &store.Span{
			Number: math.MaxInt, Step: last.Step, Time: last.Time,
			Path: store.Text(path), Before: left, After: &now.State,
		}
	}
	return changes
}

// leftAt returns what the entries left at path. last is their last span on it, or on its database.
func (p *Plan) leftAt(path string, last *store.Span) (left store.State, known bool) {
	if len(p.spans[path]) > 0 {
		if after := p.lastSpanOn(path).After; after != nil {
			return *after, true
		}
		return store.State{}, false
	}
	for _, record := range p.session().Databases {
		if state, found := record.Files[store.Text(path)]; found && record.Step == last.Step {
			return state, true
		}
	}
	return store.State{}, true // it was no database yet, or this is an undo's entry
}
