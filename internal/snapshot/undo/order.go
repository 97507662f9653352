package undo

import (
	"slices"
	"time"

	"agentwatch/internal/snapshot/store"
)

// steadyRewrites is how many spans on one file show it to be running output, such as a server's log.
const steadyRewrites = 3

// effectTime returns when spans last changed something. Running output counts
// from its first change, or a server would always be the next thing to undo.
func effectTime(spans []*store.Span) time.Time {
	var latest time.Time
	for _, onPath := range byPath(spans) {
		if !netChange(onPath).matters() {
			continue
		}
		onPath = slices.DeleteFunc(onPath, func(span *store.Span) bool { return !matters(span) })
		if isRunningOutput(onPath) {
			onPath = onPath[:1]
		}
		for _, span := range onPath {
			if span.Time.After(latest) {
				latest = span.Time
			}
		}
	}
	if latest.IsZero() {
		return spans[0].Time
	}
	return latest
}

func isRunningOutput(onPath []*store.Span) bool {
	if len(onPath) < steadyRewrites {
		return false
	}
	result := onPath[len(onPath)-1].After
	return result == nil || result.Exists()
}

// nextToUndo returns the last of a session's entries. If commands overlapped,
// another may have changed one of its files afterwards, and then goes first.
func nextToUndo(entries []*Entry) *Entry {
	lastChange := map[store.Text]*store.Span{}
	byStep := map[int]*Entry{}
	for _, entry := range entries {
		byStep[entry.Number] = entry
		for _, span := range entry.spans {
			known := lastChange[span.Path]
			if matters(span) && (known == nil || span.Number > known.Number) {
				lastChange[span.Path] = span
			}
		}
	}
	overwriterOf := func(entry *Entry) *Entry {
		for _, change := range entry.Changes() {
			if span := lastChange[store.Text(change.Path)]; span != nil && span.Step != entry.Number {
				return byStep[span.Step]
			}
		}
		return nil
	}

	last := entries[len(entries)-1]
	next := last
	for range entries {
		overwriter := overwriterOf(next)
		if overwriter == nil {
			return next
		}
		next = overwriter
	}
	return last // each has overwritten another, so no order is clean
}
