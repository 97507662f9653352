package review

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"agentwatch/audit"
	"agentwatch/internal/units"
)

const (
	// A row waits this long, by the log's clock, for records that would amend it.
	patience    = 2 * time.Second
	longestWait = 2000 // rows

	// Past this many rows of one kind in a burst, the rest are counted in one row.
	burstRows = 12

	briefLength = 60
)

// A Story tells a session briefly: each command once, as the model wrote it,
// with the files it changed, its connections and what was flagged. It leaves
// out reads, the agent's wrappers and its housekeeping.
type Story struct {
	// Tell is given each row, in order.
	Tell func(Row)

	setup   *audit.Setup
	now     time.Time
	waiting []*draft
	actions recent[int, *action]
	told    recent[uint64, *draft] // by action and file
	current int                    // the action of the last command told
}

// A draft is a row that may still be amended or withdrawn.
type draft struct {
	Row
	touched   time.Time
	withdrawn bool
	done      bool

	// In a row that stands for many records: how many, of what, and where.
	count     int
	noun, dir string
}

// An action is one top-level command, or a stretch of the agent's own work.
type action struct {
	id           uint64
	pid          int
	headline     *draft
	brief        string // enough of the command to know it again
	hasLine      bool
	housekeeping bool
	ended        bool
	active       time.Time
	worst        audit.Level
	rules        []string

	changes, bulkDirs, flags, connections int // rows so far
}

// Add takes the next record.
func (s *Story) Add(r *audit.Record) {
	s.now = r.Timestamp
	switch {
	case r.Type == audit.Session || r.Type == audit.Gap:
		if r.Setup != nil {
			s.setup = r.Setup
		}
		if r.Operation == audit.Start {
			s.actions, s.told = recent[int, *action]{}, recent[uint64, *draft]{}
		}
		s.queue(RowOf(r))
	case r.Operation == audit.Exec:
		s.exec(r)
	case r.Operation == audit.Exit:
		s.exit(r)
	case r.Flagged():
		s.flag(s.actionOf(r), r)
	case r.Changes() && r.Error == "" && !isRoutine(r, s.setup):
		s.change(s.actionOf(r), r)
	case isRemote(r):
		s.connect(s.actionOf(r), r)
	}
	// A held action's record comes late with an early time, so now can go back.
	for len(s.waiting) > longestWait || len(s.waiting) > 0 && s.now.Sub(s.waiting[0].touched) > patience {
		s.release()
	}
}

// Flush tells the rows that began before a time, without waiting any longer to amend them.
func (s *Story) Flush(before time.Time) {
	for len(s.waiting) > 0 && s.waiting[0].Time.Before(before) {
		s.release()
	}
}

// Close tells all that is left.
func (s *Story) Close() {
	for len(s.waiting) > 0 {
		s.release()
	}
}

func (s *Story) queue(row Row) *draft {
	d := &draft{Row: row, touched: s.now}
	s.waiting = append(s.waiting, d)
	return d
}

func (s *Story) release() {
	d := s.waiting[0]
	s.waiting[0], s.waiting = nil, s.waiting[1:]
	if d.count > 0 {
		d.Text = units.Count(d.count, d.noun)
	}
	if d.dir != "" {
		d.Text += " under " + printable(d.dir, longestText)
	}
	row, withdrawn := d.Row, d.withdrawn
	*d = draft{done: true}
	switch {
	case withdrawn:
		return
	case row.Operation == audit.Exec && !row.Nested:
		s.current = row.Action
	case row.Nested && row.Action != s.current && row.Note == "":
		row.Note = "by " + row.Program // commands overlap, so the indent would mislead
	}
	s.Tell(row)
}

func (s *Story) actionOf(r *audit.Record) *action {
	a, found := s.actions.get(r.Action)
	if !found || r.Action == 0 && s.now.Sub(a.active) > patience {
		a = &action{id: rand.Uint64()}
		s.actions.put(r.Action, a)
	}
	a.active = s.now
	return a
}

func (s *Story) exec(r *audit.Record) {
	if r.Error != "" && !r.Flagged() {
		return
	}
	if r.Action == 0 {
		if !r.Housekeeping || r.Flagged() {
			s.queue(RowOf(r))
		}
		return
	}
	a := s.actionOf(r)
	switch {
	case a.headline == nil:
		a.pid, a.hasLine, a.housekeeping = r.PID, r.Line != "", r.Housekeeping && r.Line == ""
		a.headline = s.queue(RowOf(r))
		a.headline.withdrawn = a.housekeeping && !r.Flagged()
		a.brief = printable(cmp.Or(r.Line, r.Target), briefLength)
		a.isNews(r)
		s.actions.forget(0)
	case r.Line != "" && !a.hasLine:
		// What came before was the agent's wrapper.
		a.hasLine, a.housekeeping, a.brief = true, false, printable(r.Line, briefLength)
		if a.headline.done || a.headline.Flagged && r.Flagged() && a.headline.Rule != r.Rule {
			a.headline = s.queue(RowOf(r))
		} else if a.headline.withdrawn = false; a.headline.Flagged && !r.Flagged() {
			a.headline.Text = RowOf(r).Text
		} else {
			a.headline.Row = RowOf(r)
		}
		a.isNews(r)
	case r.Flagged():
		if a.isNews(r) {
			s.nest(RowOf(r))
		}
	case r.Housekeeping && r.PID == a.pid && !a.hasLine && !a.headline.Flagged:
		a.housekeeping, a.headline.withdrawn = true, true
	}
}

// isNews reports whether the flag on r differs from those told so far, and notes it as told.
func (a *action) isNews(r *audit.Record) bool {
	if !r.Flagged() {
		return false
	}
	verdict := r.Rule + " " + string(r.Status)
	news := r.Alert || r.Level.Rank() > a.worst.Rank()
	if !slices.Contains(a.rules, verdict) && len(a.rules) < burstRows {
		news, a.rules = true, append(a.rules, verdict)
	}
	if r.Level.Rank() > a.worst.Rank() {
		a.worst = audit.Levels[r.Level.Rank()]
	}
	return news
}

func (s *Story) exit(r *audit.Record) {
	a, found := s.actions.get(r.Action)
	if !found || r.Action == 0 || r.PID != a.pid || a.ended {
		return
	}
	a.ended = true
	switch {
	case a.housekeeping || r.ExitCode == nil || *r.ExitCode == 0:
	case !a.headline.done:
		a.headline.Note = label(noteOf(r))
	default:
		row := RowOf(r)
		row.Verb, row.Text = "ended", a.brief
		s.nest(row)
	}
}

func (s *Story) nest(row Row) *draft {
	row.Nested = row.Action != 0
	return s.queue(row)
}

func (s *Story) key(a *action, kind, target string) uint64 { return a.id + fingerprint(kind, target) }

// once reports whether this is the first time that an action has come across key.
func (s *Story) once(key uint64) bool {
	_, told := s.told.get(key)
	if !told {
		s.told.put(key, nil)
	}
	return !told
}

func (s *Story) flag(a *action, r *audit.Record) {
	news, first := a.isNews(r), s.once(s.key(a, string(r.Operation)+string(r.Status), r.Target))
	switch {
	case news || first && a.flags < burstRows:
		a.flags++
		s.nest(RowOf(r))
	case first:
		s.fold(s.key(a, "flags", r.Rule+string(r.Status)), r, "more flagged operation")
	}
}

func (s *Story) connect(a *action, r *audit.Record) {
	switch {
	case r.Action == 0 && !s.once(fingerprint("connect", r.Target)): // the agent calls its model all day
	case !s.once(s.key(a, "connect", r.Target)):
	case a.connections < 4*burstRows:
		a.connections++
		row := RowOf(r)
		if r.Error == "EINPROGRESS" {
			row.Note = ""
		}
		s.nest(row)
	default:
		s.fold(s.key(a, "connections", ""), r, "more connection")
	}
}

func (s *Story) change(a *action, r *audit.Record) {
	if a.housekeeping {
		return
	}
	if dir := bulkDir(r.Target); dir != "" || a.changes >= burstRows {
		if _, known := s.told.get(s.key(a, "fold", dir)); !known && dir != "" {
			if a.bulkDirs++; a.bulkDirs > burstRows/3 {
				dir = ""
			}
		}
		if d := s.fold(s.key(a, "fold", dir), r, string(r.Operation)); d.noun != string(r.Operation) {
			d.noun = "change"
		}
		return
	}
	row := RowOf(r)
	switch {
	case r.Operation == audit.Rename && s.withdraw(a, r.From):
		// Saving by way of a temporary file is one write.
		row.Verb, row.Text = "write", printable(r.Target, longestText)
	case r.Operation == audit.Delete && s.withdraw(a, r.Target):
		return
	case r.Operation == audit.Write || r.Operation == audit.Chmod || r.Operation == audit.Chown || r.Operation == audit.Truncate:
		d, told := s.told.get(s.key(a, "write", r.Target))
		if told && (r.Operation == audit.Write || !d.done && d.Verb == "create" && r.Action == 0) {
			return
		}
	}
	a.changes++
	d := s.nest(row)
	switch r.Operation {
	case audit.Write, audit.Mkdir:
		s.told.put(s.key(a, "write", r.Target), d)
	case audit.Delete:
		s.told.forget(s.key(a, "write", r.Target))
	}
}

// withdraw takes back the row that told of a file's creation, if it has not been told yet.
func (s *Story) withdraw(a *action, file string) bool {
	key := s.key(a, "write", file)
	d, found := s.told.get(key)
	if !found || d.Verb != "create" && d.Verb != string(audit.Mkdir) {
		return false
	}
	s.told.forget(key)
	d.withdrawn = true
	a.changes--
	return true
}

// fold counts r in the row that stands for the rest of a burst.
func (s *Story) fold(key uint64, r *audit.Record, noun string) *draft {
	d, found := s.told.get(key)
	if !found || d.done {
		d = s.nest(RowOf(r))
		d.Verb, d.Note, d.noun = "and", "", label(noun)
		s.told.put(key, d)
	}
	d.count, d.touched = d.count+1, s.now
	if r.Type == audit.File {
		d.dir = commonDir(d.dir, r.Target)
	}
	return d
}
