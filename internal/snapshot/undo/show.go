package undo

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentwatch/internal/snapshot/store"
	"agentwatch/internal/term"
)

// How many lines an entry gets in the list, and a plan that is not shown in full.
const (
	listedChanges = 10
	shownItems    = 30
)

// List writes the entries, oldest first, each with the files that it changed.
func List(w io.Writer, entries []*Entry, full bool) {
	var session *store.Session
	for _, entry := range entries {
		if session == nil || !slices.Equal(entry.Session.Workspaces, session.Workspaces) {
			session = entry.Session
			fmt.Fprintln(w, where(session))
		}
		fmt.Fprintln(w, entry.title())
		changes := entry.Changes()
		slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(rank(a.Path), rank(b.Path)) })
		for i, change := range changes {
			if i == listedChanges && !full {
				fmt.Fprintf(w, "    and %d more; see agentwatch undo --list %s\n", len(changes)-i, entry.ID)
				break
			}
			isDir := change.Before.IsDir() || change.After != nil && change.After.IsDir()
			fmt.Fprintf(w, "    %-8s %s\n", change.verb(), display(session, change.Path, isDir))
		}
	}
}

// rank puts a person's files before git's own.
func rank(path string) int { return strings.Count(path+"/", "/.git/") }

func where(session *store.Session) string {
	dirs := make([]string, len(session.Workspaces))
	for i, dir := range session.Workspaces {
		dirs[i] = term.Escape(string(dir))
	}
	return "In " + strings.Join(dirs, ", ") + ":"
}

func (e *Entry) title() string {
	what := term.Escape(term.Shorten(string(e.Command), 160))
	if e.IsUndo() {
		what = "undo of " + term.Shorten(strings.Join(e.Session.Reverts, ", "), 60)
	} else if what == "" {
		what = "the agent's own edit"
	}
	switch {
	case e.Undone:
		what += "  [undone]"
	case e.IsUndo() && !e.Session.Ended:
		what += "  [unfinished]"
	case e.CutOff:
		what += "  [recording stopped here: later changes are missing]"
	case e.Incomplete:
		what += "  [events were lost: some changes may be missing]"
	}
	return fmt.Sprintf("%s  %s  %s", e.ID, e.Time.Local().Format(time.DateTime), what)
}

func (c Change) verb() string {
	switch {
	case c.After == nil:
		return "touched"
	case !c.Before.Exists():
		return "created"
	case !c.After.Exists():
		return "deleted"
	}
	return "changed"
}

// display shortens a path in the session's only workspace.
func display(session *store.Session, path string, isDir bool) string {
	if len(session.Workspaces) == 1 {
		if rel, err := filepath.Rel(string(session.Workspaces[0]), path); err == nil && filepath.IsLocal(rel) {
			path = rel
		}
	}
	if isDir {
		path += "/"
	}
	return term.Escape(path)
}

// Show writes the plan. Unless full, it cuts short the items that need no comment.
func (p *Plan) Show(w io.Writer, full bool) {
	fmt.Fprintln(w, where(p.Entries[0].Session))
	for _, entry := range p.Entries {
		fmt.Fprintln(w, entry.title())
	}
	items := p.Items()
	slices.SortStableFunc(items, func(a, b *Item) int { return cmp.Compare(rank(a.Path), rank(b.Path)) })
	hidden := 0
	for i, item := range items {
		if full || i < shownItems || item.Note != "" {
			p.showItem(w, item)
		} else {
			hidden++
		}
	}
	if hidden > 0 {
		fmt.Fprintf(w, "    and %d more; --dry-run shows all\n", hidden)
	}
}

func (p *Plan) showItem(w io.Writer, item *Item) {
	line := fmt.Sprintf("    %-8s %s", item.Action, display(p.Entries[0].Session, item.Path, item.IsDir()))
	if item.Note != "" {
		line += "  (" + term.Escape(item.Note) + ")"
	}
	fmt.Fprintln(w, line)
}
