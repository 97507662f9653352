package store

import (
	"cmp"
	"time"
)

// A journalCensus picks out the versions that undoing a whole session goes back
// to: a path's first, the last that someone other than the agent made, and any
// that was moved in from a place with no snapshot. The others are spare.
type journalCensus struct {
	*census
	paths   map[Text]*pathHistory
	spans   map[int]*spanResult
	actions map[int]uint64  // by step
	mayMove map[uint64]bool // the actions that may have moved a file in from another file system
}

type pathHistory struct {
	latest   State
	at       time.Time
	hasFirst bool // a version has been kept as the first
	edited   mark
}

type spanResult struct {
	path    *pathHistory
	step    int
	object  mark
	movedIn bool
}

func (s *Store) countJournal(c *census, session string) error {
	j := journalCensus{
		census: c, paths: map[Text]*pathHistory{}, spans: map[int]*spanResult{},
		actions: map[int]uint64{}, mayMove: map[uint64]bool{},
	}
	_, err := scan(s, session, "journal", j.add)
	for _, path := range j.paths {
		c.keep(path.edited)
		c.addSpare(path.latest, path.at.Add(time.Nanosecond))
	}
	for _, span := range j.spans {
		if span.movedIn || j.mayMove[j.actions[span.step]] {
			c.keep(span.object)
		}
	}
	return err
}

func (j journalCensus) add(r record) bool {
	switch {
	case r.Step != nil:
		j.actions[r.Step.Number] = r.Step.Action
	case r.Source != nil:
		j.mayMove[r.Source.Action] = true
	case r.Span != nil:
		j.addSpan(r.Span)
	case r.Result != nil && j.spans[r.Result.Span] != nil:
		span := j.spans[r.Result.Span]
		span.path.latest = r.Result.State
		span.object, span.movedIn = markOf(r.Result.State.Hash), r.Result.MovedFrom != ""
	}
	return true
}

func (j journalCensus) addSpan(span *Span) {
	path := j.paths[span.Path]
	if path == nil {
		path = &pathHistory{}
		j.paths[span.Path] = path
	}
	if !path.hasFirst {
		j.keepState(span.Before)
		path.hasFirst = span.Before.Omitted == 0
	} else if !span.Before.SameContent(path.latest) {
		path.edited = cmp.Or(markOf(span.Before.Hash), path.edited)
	}
	j.addSpare(span.Before, span.Time)
	path.latest, path.at = *cmp.Or(span.After, &span.Before), span.Time
	j.spans[span.Number] = &spanResult{path: path, step: span.Step}
}
